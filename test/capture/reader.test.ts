import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Frame } from "../../src/capture/frame.js";
import { CaptureReader } from "../../src/capture/reader.js";
import { caseCount } from "../support/cases.js";
import { bytesOf, chunksOf, PcapngBlocks, pcapFile, pcapngFile, readFrames } from "../support/files.js";
import { concat, pattern } from "../support/packets.js";

const packets = [pattern(60), pattern(0), pattern(1, 9), pattern(133, 5)];
const little = new PcapngBlocks(true);
const big = new PcapngBlocks(false);

/** Files as their records, each with whether it holds a packet. */
const FILES: Record<string, [record: Uint8Array, isPacket: boolean][]> = {
  pcap: [
    [pcapFile([]), false],
    ...packets.map((packet): [Uint8Array, boolean] => [pcapFile([packet]).subarray(24), true]),
  ],
  pcapng: [
    [little.section(), false],
    [little.interface({ resolution: 9, offsetSeconds: 5n }), false],
    [little.enhanced(packets[0], 77n), true],
    [little.block(0xbad, pattern(50)), false],
    [little.block(99), false],
    [little.simple(packets[1]), true],
    [big.section(), false],
    [big.interface(), false],
    [big.obsolete(packets[2], 78n), true],
    [big.enhanced(packets[3], 79n), true],
    [big.block(5, pattern(12)), false],
  ],
};

function describeFrame(frame: Frame): unknown {
  return [frame.frame, String(frame.time), frame.wireLength, frame.linkType, bytesOf(frame).join()];
}

function outcome(chunks: Uint8Array | Uint8Array[]): unknown {
  const { frames, error } = readFrames(chunks);
  return [frames.map(describeFrame), error?.message];
}

const chunkSizes = fc.array(fc.integer({ min: 1, max: 150 }), { minLength: 1 });

describe.each(Object.entries(FILES))("a %s file", (_, records) => {
  const file = concat(...records.map(([record]) => record));

  it("gives the same frames wherever it is split, and they stay intact", () => {
    expect(readFrames(file).frames.map(bytesOf)).toEqual(packets);
    for (let at = 0; at <= file.length; at++) {
      expect(outcome([file.subarray(0, at), new Uint8Array(0), file.subarray(at)])).toEqual(outcome(file));
    }
  });

  it("can come through one buffer that is overwritten", () => {
    fc.assert(
      fc.property(chunkSizes, (sizes) => {
        const seen: unknown[] = [];
        const reader = new CaptureReader((frame) => seen.push(describeFrame(frame)));
        const buffer = Buffer.alloc(160);
        for (const chunk of chunksOf(file, sizes)) {
          buffer.fill(0xee).set(chunk, 3);
          reader.write(buffer.subarray(3, 3 + chunk.length));
        }
        reader.end();
        expect([seen, undefined]).toEqual(outcome(file));
      }),
      { seed: 2 },
    );
  });

  it("yields everything before a cut, and names the record that was cut", () => {
    let offset = 0;
    let count = 0;
    for (const [record, isPacket] of records) {
      for (let length = Math.max(4, offset); length < offset + record.length; length++) {
        for (const size of [1, length]) {
          const { frames, error } = readFrames(chunksOf(file.subarray(0, length), [size]));
          expect(frames).toHaveLength(count);
          expect(error && [error.problem, error.offset]).toEqual(length === offset ? undefined : ["cut", offset]);
        }
      }
      offset += record.length;
      if (isPacket) count++;
    }
  });

  it("fails only with a CaptureError when bytes are changed, the same however it is split", () => {
    const changes = fc.array(fc.tuple(fc.nat(file.length - 1), fc.nat(255)), { minLength: 1, maxLength: 6 });
    fc.assert(
      fc.property(changes, chunkSizes, (edits, sizes) => {
        const changed = file.slice();
        for (const [at, byte] of edits) changed[at] = byte;
        expect(outcome(chunksOf(changed, sizes))).toEqual(outcome(changed));
      }),
      { seed: 3, numRuns: caseCount(1500) },
    );
  });
});

describe("CaptureReader", () => {
  it.each([
    [new Uint8Array(0), "empty"],
    [Buffer.from("ab"), "too short"],
    [Buffer.from("[mission]\nmap=cavern\n"), "not a pcap or pcapng"],
    [Buffer.from("PK\x03\x04 and so on"), "zip"],
    [Buffer.from("\n\r\r\nonly looks like one"), "byte-order"],
    [Buffer.from("\ufeff\r\n\r\n\r\n", "utf16le"), "PowerShell"],
  ])("names the cause for unreadable input %#", (bytes, cause) => {
    const { error } = readFrames(chunksOf(bytes, [1]));
    expect(error).toMatchObject({ problem: "unreadable", message: expect.stringContaining(cause) });
  });

  it("points into the chunk, as a plain Uint8Array", () => {
    const file = Buffer.from(pcapngFile(packets));
    for (const { bytes } of readFrames(file).frames) {
      expect(bytes.buffer).toBe(file.buffer);
      expect(bytes.constructor).toBe(Uint8Array);
    }
  });

  it("reads a large packet a byte at a time", () => {
    const packet = pattern(300_000);
    const { frames } = readFrames(chunksOf(pcapngFile([packet]), [1]));
    expect(Buffer.compare(bytesOf(frames[0]), packet)).toBe(0);
  });

  const samples = new URL("../../captures/l4/", import.meta.url);
  it.each(readdirSync(samples).filter((name) => name.endsWith(".pcapng")))("reads the sample %s", (name) => {
    const { frames, error } = readFrames(readFileSync(new URL(name, samples)));
    expect(frames.length).toBeGreaterThan(0);
    expect(error?.problem).toBe(name === "killed.pcapng" ? "cut" : undefined);
  });
});
