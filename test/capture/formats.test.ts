import { once } from "node:events";
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { interfaceBlock, packetBlock, sectionBlock } from "../../src/capture/pcapng-writer.js";
import { CaptureReader } from "../../src/capture/reader.js";
import { caseCount } from "../support/cases.js";
import { bytesOf, PcapngBlocks, pcapFile, readFrames, START_SECONDS, sliced } from "../support/files.js";
import { concat, integer, pattern, tcpFrame, u32 } from "../support/packets.js";

const data = pattern(61);

describe.each([true, false])("pcap, little-endian %s", (littleEndian) => {
  it.each([
    ["microsecond", "2106-02-07T06:28:15.123456000Z"],
    ["nanosecond", "2106-02-07T06:28:15.123456789Z"],
    ["modified", "2106-02-07T06:28:15.123456000Z"],
  ] as const)("reads the %s variant", (variant, time) => {
    const last = { bytes: data, seconds: 0xffffffff, nanos: 123_456_789, wireLength: 99 };
    const { frames, error } = readFrames(pcapFile([pattern(3), last], { littleEndian, variant, linkType: 113 }));
    expect(error).toBeUndefined();
    expect(frames.map(bytesOf)).toEqual([pattern(3), data]);
    expect(frames[1]).toMatchObject({ frame: 2, wireLength: 99, linkType: 113, interfaceId: 0 });
    expect(String(frames[1].time)).toBe(time);
  });

  it("subtracts a frame check sequence only where the header declares one", () => {
    const lengthsOf = (linkType: number) =>
      readFrames(
        pcapFile([data, sliced(data, 59), sliced(data, 20), pattern(2)], { littleEndian, linkType }),
      ).frames.map((frame) => [frame.linkType, frame.capturedLength, frame.wireLength].join());
    expect(lengthsOf(0x24000001)).toEqual(["1,57,57", "1,57,57", "1,20,57", "1,0,0"]);
    expect(lengthsOf(0x20000001)).toEqual(["1,61,61", "1,59,61", "1,20,61", "1,2,2"]);
  });

  it("carries a fraction of more than a second", () => {
    const { frames } = readFrames(pcapFile([{ bytes: data, seconds: 5, nanos: 2.5e9 }], { littleEndian }));
    expect(frames[0].time).toEqual({ seconds: 7, nanos: 5e8 });
  });

  it("stops at an absurd length, and at a tail of zeros", () => {
    const good = pcapFile([data], { littleEndian });
    for (const tail of [new Uint8Array(16).fill(0xff), new Uint8Array(64)]) {
      const { frames, error } = readFrames(concat(good, tail));
      expect(frames).toHaveLength(1);
      expect(error).toMatchObject({ problem: "damaged", offset: good.length });
    }
  });

  it("agrees with pcap-parser", async () => {
    const sent = Array.from({ length: 40 }, (_, n) => sliced(tcpFrame({ payload: pattern(n * 7, n) }), 200));
    const file = pcapFile(sent, { littleEndian });
    const parser = createRequire(import.meta.url)("pcap-parser").parse(Readable.from([file]));
    const theirs: unknown[] = [];
    parser.on("packet", ({ header, data }: { header: Record<string, number>; data: Buffer }) => {
      const time = { seconds: header.timestampSeconds, nanos: header.timestampMicroseconds * 1000 };
      theirs.push([time, header.originalLength, new Uint8Array(data)]);
    });
    await once(parser, "end");
    expect(theirs).toHaveLength(sent.length);
    expect(readFrames(file).frames.map((frame) => [frame.time, frame.wireLength, bytesOf(frame)])).toEqual(theirs);
  });
});

describe.each([true, false])("pcapng, little-endian %s", (littleEndian) => {
  const blocks = new PcapngBlocks(littleEndian);
  const head = concat(blocks.section(), blocks.interface());

  function timeOf(ticks: bigint, resolution?: number, offsetSeconds?: bigint): unknown {
    const file = concat(
      blocks.section(),
      blocks.interface({ resolution, offsetSeconds }),
      blocks.enhanced(data, ticks),
    );
    return readFrames(file).frames[0].time;
  }

  it("subtracts a frame check sequence that the interface or the packet declares", () => {
    const withFcs = (length: number) =>
      blocks.block(1, integer(1, 2, littleEndian), pattern(2), u32(0), blocks.option(13, [length]));
    const flags = blocks.option(2, u32(2 << 5, littleEndian));
    const { frames } = readFrames(
      concat(
        ...[head, withFcs(4), withFcs(32)],
        ...[0, 1, 2].map((interfaceId) => blocks.enhanced({ bytes: data, interfaceId })),
        ...[0, 1].map((interfaceId) => blocks.enhanced({ bytes: data, interfaceId }, 0n, flags)),
      ),
    );
    expect(frames.map(({ capturedLength }) => capturedLength)).toEqual([61, 57, 57, 59, 59]);
    expect(frames.map(({ wireLength }) => wireLength)).toEqual([61, 57, 57, 59, 59]);
  });

  it("adds up the recorded drops, and counts none twice", () => {
    const count = (code: number, value: number) => blocks.option(code, integer(value, 8, littleEndian));
    const statistics = (id: number, ...options: Uint8Array[]) =>
      blocks.block(5, u32(id, littleEndian), pattern(8), ...options);
    const droppedIn = (...rest: Uint8Array[]) => {
      const reader = new CaptureReader(() => undefined);
      reader.write(concat(head, blocks.interface(), ...rest));
      return reader.dropped;
    };
    const afterThree = blocks.enhanced(data, 0n, count(4, 3));
    expect(
      droppedIn(statistics(0, count(4, 900), count(5, 0)), statistics(1, count(5, -1)), statistics(9, count(5, 1))),
    ).toBe(0);
    expect(
      droppedIn(statistics(0, count(5, 2)), statistics(0, count(5, 5), count(7, 10)), statistics(1, count(5, 100))),
    ).toBe(115);
    expect(droppedIn(afterThree, afterThree, blocks.obsolete(data))).toBe(13);
    expect(droppedIn(afterThree, statistics(0, count(5, 4)))).toBe(4);
  });

  it("reads enhanced, obsolete and simple packets", () => {
    const { frames, error } = readFrames(
      concat(
        blocks.section(),
        blocks.interface({ snapLength: 10 }),
        blocks.interface({ linkType: 101, resolution: 3 }),
        blocks.enhanced(sliced(data, 9), 1_500_000n, blocks.option(1, pattern(5))),
        blocks.obsolete({ bytes: data, interfaceId: 1 }, 2250n),
        blocks.simple(sliced(data, 10)),
        blocks.simple(pattern(5)),
      ),
    );
    expect(error).toBeUndefined();
    expect(frames.map(bytesOf)).toEqual([pattern(9), data, pattern(10), pattern(5)]);
    expect(frames).toMatchObject([
      { wireLength: 61, linkType: 1, interfaceId: 0, time: { seconds: 1, nanos: 5e8 } },
      { wireLength: 61, linkType: 101, interfaceId: 1, time: { seconds: 2, nanos: 2.5e8 } },
      { wireLength: 61, time: null },
      { wireLength: 5, time: null },
    ]);
  });

  it("starts each section with its own byte order and interfaces", () => {
    const other = new PcapngBlocks(!littleEndian);
    const second = concat(other.section(), other.interface({ linkType: 0 }), other.enhanced(data));
    expect(readFrames(concat(head, blocks.enhanced(data), second)).frames).toMatchObject([
      { frame: 1, linkType: 1 },
      { frame: 2, linkType: 0 },
    ]);
  });

  it.each([9, 0x204, 0x216, 0x221, 0xbad, 0x40000bad])("gives block type %i a number, as Wireshark does", (type) => {
    expect(readFrames(concat(head, blocks.block(type, data), blocks.enhanced(data))).frames).toMatchObject([
      { frame: 2 },
    ]);
  });

  it.each([4, 5, 10, 0x80000001])("skips block type %i, however long", (type) => {
    const file = concat(head, blocks.block(type, new Uint8Array(2e6)), blocks.enhanced(data));
    expect(readFrames(file).frames.map(({ frame }) => frame)).toEqual([1]);
  });

  it("computes times exactly at every resolution", () => {
    const resolutions = fc.oneof(fc.integer({ min: 0, max: 12 }), fc.integer({ min: 0x80, max: 0xa4 }), fc.nat(255));
    const nearWholeSeconds = fc.bigInt(-300n, 300n);
    fc.assert(
      fc.property(
        resolutions,
        fc.bigInt(0n, 2n ** 38n),
        fc.oneof(nearWholeSeconds, fc.bigInt()),
        (resolution, whole, extra) => {
          const perSecond = (resolution & 0x80 ? 2n : 10n) ** BigInt(resolution & 0x7f);
          const ticks = BigInt.asUintN(64, whole * perSecond + extra);
          const seconds = Number(ticks / perSecond);
          const nanos = Number(((ticks % perSecond) * 1_000_000_000n) / perSecond);
          expect(timeOf(ticks, resolution)).toEqual(seconds < Date.UTC(10_000) / 1000 ? { seconds, nanos } : null);
        },
      ),
      { seed: 1, numRuns: caseCount(2000) },
    );
  });

  it("adds if_tsoffset, and gives no time where the sum is absurd", () => {
    expect(timeOf(1_000_001n, undefined, BigInt(START_SECONDS))).toEqual({ seconds: START_SECONDS + 1, nanos: 1000 });
    expect(timeOf(9n, 0, -4n)).toEqual({ seconds: 5, nanos: 0 });
    expect(timeOf(0n, 6, -(2n ** 63n))).toBeNull();
    expect(timeOf(0n, 6, 2n ** 62n)).toBeNull();
  });

  const word = (value: number): number[] => u32(value, littleEndian);
  it.each([
    ["an absurd length", concat(word(6), word(0x7ffffff0), word(0))],
    ["a length of 0", new Uint8Array(12)],
    ["a length that is no multiple of 4", concat(word(5), word(13), word(0))],
    ["a packet block too short for its fields", blocks.block(6, word(0))],
    ["a wrong trailer", concat(blocks.enhanced(data).subarray(0, -4), word(12))],
    ["a wrong trailer on a skipped block", concat(blocks.block(5, data).subarray(0, -4), word(12))],
    ["an unknown interface", blocks.enhanced({ bytes: data, interfaceId: 1 })],
    ["a packet longer than its block", blocks.block(6, word(0), word(0), word(0), word(9), word(9))],
    ["an option longer than its block", blocks.block(1, word(1), word(0), blocks.option(2, data).subarray(0, 8))],
    ["a section of another version", blocks.section(2)],
  ])("stops at %s", (_, bad) => {
    const good = concat(head, blocks.enhanced(data));
    const { frames, error } = readFrames(concat(good, bad, blocks.enhanced(data)));
    expect(frames).toHaveLength(1);
    expect(error).toMatchObject({ problem: "damaged", offset: good.length });
    expect(error?.message).toContain(`byte ${good.length}`);
  });
});

it("reads back exactly the packets that the pcapng writer wrote", () => {
  const time = fc.record({ seconds: fc.integer({ min: 0, max: 2 ** 34 }), nanos: fc.nat(999_999_999) });
  const property = fc.property(time, fc.uint8Array({ maxLength: 9 }), ({ seconds, nanos }, bytes) => {
    const [frame] = readFrames(
      concat(sectionBlock(), interfaceBlock(1), packetBlock(0, { seconds, nanos }, bytes)),
    ).frames;
    expect([{ ...frame.time }, bytesOf(frame), frame.wireLength]).toEqual([{ seconds, nanos }, bytes, bytes.length]);
  });
  fc.assert(property, { seed: 3, numRuns: caseCount(500) });
});
