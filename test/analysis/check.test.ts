import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { alarms } from "../support/check.js";
import { samples } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames } from "../support/files.js";

const all = [...samples("l4"), ...samples("netchan")].filter(({ want }) => want.findings);

test.each(all)("$path gives its fault once, and nothing else", ({ path, want }) => {
  const sideEffects = path.includes("swapped-socket") ? ["syn-unanswered"] : [];
  expect(alarms(readFileSync(path))).toEqual([...want.findings, ...sideEffects].sort());
});

test.each(all.filter(({ want }) => want.findings.length === 0))(
  "$path is no fault when it starts late or stops early",
  ({ path }) => {
    const { frames } = readFrames(readFileSync(path));
    const timed = frames.map((frame) => ({ bytes: bytesOf(frame), ...frame.time, interfaceId: frame.interfaceId }));
    for (let cut = 1; cut < frames.length; cut += Math.ceil(frames.length / 40)) {
      for (const part of [timed.slice(cut), timed.slice(0, cut)]) {
        const found = alarms(pcapngFile(part, { linkType: frames[0].linkType }));
        // A capture that starts with a resend cannot be told from one that missed the segments after it.
        const excused = found.includes("egg-incomplete") ? /incomplete|stream-gap/ : /incomplete|no-known-traffic/;
        expect(
          found.filter((code) => !excused.test(code)),
          `cut at ${cut}`,
        ).toEqual([]);
      }
    }
  },
);
