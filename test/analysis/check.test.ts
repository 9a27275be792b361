import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { alarms, check } from "../support/check.js";
import { samples } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames } from "../support/files.js";

/** At how many places each capture is cut. */
const CUTS = process.env.FUZZ_CASES ? 40 : 10;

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
    for (let cut = 1; cut < frames.length; cut += Math.ceil(frames.length / CUTS)) {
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

test.each([
  ["client-killed", "peer-silent", "127.0.0.1:38744"],
  ["client-frozen", "blackout", "127.0.0.1:34770"],
  ["server-killed", "peer-silent", "127.0.0.1:2342"],
])("a real Chocolate Doom with its %s names the end at fault first", (name, code, text) => {
  const capture = readFileSync(`captures/faults/chocolate-doom-${name}.pcap`);
  const [first, ...others] = check(capture);
  expect(first).toMatchObject({ code, severity: "warning", about: { text } });
  expect(new Set(others.map((entry) => entry.code))).toEqual(new Set(["resend-storm"]));
});

test.each(readdirSync("captures/games").filter((name) => name.endsWith(".pcap")))("games/%s is healthy", (name) => {
  expect(alarms(readFileSync(`captures/games/${name}`))).toEqual([]);
});
