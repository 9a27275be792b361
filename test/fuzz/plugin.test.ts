import { describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { bytesOf, pcapngFile, readFrames, type TimedFrame } from "../support/files.js";
import { column, WIRESHARKS } from "../support/wireshark.js";
import { caseCount, forEachCase, mutantOf, specimens } from "./cases.js";

const CASES = caseCount(250);
/** Wireshark is slow to start, so mutants share a file. */
const BATCH = 250;
/** Reading Wiregasm's trees takes 25 times as long as tshark's, so it gets one mutant of each sample in a batch. */
const WIREGASM_BATCH = specimens.length;
/** Where a link type has its EtherType, and its IP header. */
const LAYOUTS = new Map([
  [1, [12, 14]],
  [113, [14, 16]],
  [276, [0, 20]],
]);

const plugin = generatePlugin(builtInProtocols());
const MESSAGE_FIELDS = builtInProtocols().map(({ name }) => `${name}.message`);

/** Gives a mutant addresses of its own, or Wireshark would withhold its segments as resends of another's. */
function moved(bytes: Uint8Array, [typeAt, ipAt]: number[], seed: number): Uint8Array {
  if (bytes[typeAt] === 8 && bytes[typeAt + 1] === 0) for (const at of [13, 17]) bytes[ipAt + at] ^= seed % BATCH;
  return bytes;
}

function capturesFrom(first: number, count: number): Uint8Array[] {
  const byLinkType = new Map<number, TimedFrame[]>();
  forEachCase(
    count,
    (specimen, random, seed) => {
      for (const frame of readFrames(mutantOf(specimen, random)).frames) {
        const { linkType, wireLength, time } = frame;
        const layout = LAYOUTS.get(linkType);
        // Wireshark stops reading at a length that is out of its bounds.
        if (!layout || wireLength >= 2 ** 31) continue;
        if (!byLinkType.has(linkType)) byLinkType.set(linkType, []);
        byLinkType.get(linkType)?.push({ bytes: moved(bytesOf(frame), layout, seed), wireLength, ...time });
      }
    },
    first,
  );
  return [...byLinkType].map(([linkType, frames]) => pcapngFile(frames, { linkType }));
}

describe.each(Array.from({ length: Math.ceil(CASES / BATCH) }, (_, n) => n * BATCH))("seeds from %d", (first) => {
  test.each(WIRESHARKS)("give no Lua error in %s", async (name, dissect) => {
    const count = Math.min(name === "Wiregasm" ? WIREGASM_BATCH : BATCH, CASES - first);
    let messages = 0;
    for (const capture of capturesFrom(first, count)) {
      // Asking for a protocol's field makes the plugin build its tree. The harness fails on a Lua error.
      const frames = await dissect(plugin, capture, MESSAGE_FIELDS);
      for (const field of MESSAGE_FIELDS) messages += column(frames, field).length;
    }
    expect(messages).toBeGreaterThanOrEqual(count);
  });
});
