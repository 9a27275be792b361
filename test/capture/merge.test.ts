import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readInTimeOrder } from "../../src/capture/merge.js";
import type { CaptureFile } from "../../src/capture/open-file.js";
import { readCapture } from "../../src/index.js";
import { caseCount } from "../support/cases.js";
import { bytesOf, chunksOf, PcapngBlocks, pcapFile, pcapngFile, type TimedFrame } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, Wire } from "../support/l4.js";
import { CLIENT, input, Match, unreliable } from "../support/netchan.js";
import { concat, pattern, u16 } from "../support/packets.js";

const at = (seconds: number, id: number, nanos = 0): TimedFrame => ({
  bytes: concat(u16(id), pattern(9)),
  seconds,
  nanos,
});

/** Each chunk is wiped when the next is asked for, as a reused buffer would be. */
function fileOf(bytes: Uint8Array, chunkSize = 70, isLive = false): CaptureFile {
  async function* open() {
    for (const chunk of chunksOf(bytes, [chunkSize])) {
      const lent = new Uint8Array(chunk);
      yield lent;
      lent.fill(0xee);
    }
  }
  return { name: "file", open, isLive };
}

async function merge(files: CaptureFile[]) {
  const result = { ids: [], numbers: [], interfaces: [], faults: [], unreadable: [] };
  const taker = {
    frame(frame) {
      result.ids.push(Buffer.from(bytesOf(frame)).readUint16BE());
      result.numbers.push(frame.frame);
      result.interfaces.push(frame.interfaceId);
    },
    fileEnd: ({ fault }) => fault && result.faults.push(fault.problem),
  };
  for await (const error of readInTimeOrder(files, taker)) if (error) result.unreadable.push(error.message);
  return result;
}

test("any overlapping parts of a capture, in any order and format, give the capture", async () => {
  const part = fc.record({
    from: fc.nat(59),
    length: fc.nat(40),
    isPcap: fc.boolean(),
    chunkSize: fc.integer({ min: 9, max: 900 }),
  });
  const steps = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 60, maxLength: 60 });
  const property = fc.asyncProperty(steps, fc.array(part, { minLength: 1, maxLength: 7 }), async (gaps, parts) => {
    let seconds = 1000;
    const frames = gaps.map((gap, id) => {
      seconds += gap;
      return at(seconds, id, 123_456_789);
    });
    const files = parts.map(({ from, length, isPcap, chunkSize }) =>
      fileOf((isPcap ? pcapFile : pcapngFile)(frames.slice(from, from + length)), chunkSize),
    );
    const wanted = [...frames.keys()].filter((id) =>
      parts.some(({ from, length }) => id >= from && id < from + length),
    );
    const { ids, numbers, interfaces } = await merge(files);
    expect([ids, numbers, interfaces]).toEqual([wanted, wanted.map((_, n) => n + 1), wanted.map(() => 0)]);
  });
  await fc.assert(property, { seed: 11, numRuns: caseCount(200) });
});

test("a frame that one file holds twice stays two, and a clock may step back inside the overlap", async () => {
  const frames = [at(10, 1), at(11, 2), at(11, 2), at(12, 3), at(5, 4), at(6, 5), at(13, 6)];
  const { ids } = await merge([pcapFile(frames.slice(1)), pcapFile(frames.slice(0, -1))].map((bytes) => fileOf(bytes)));
  expect(ids).toEqual([1, 2, 2, 3, 4, 5, 6]);
});

test("files of two taps are interleaved, and each keeps an interface of its own across its ring", async () => {
  const rings = [
    [at(1, 1), at(3, 3)],
    [at(5, 5), at(7, 7)],
    [at(2, 2), at(4, 4), at(6, 6), at(8, 8)],
  ];
  const { ids, interfaces } = await merge(rings.toReversed().map((frames) => fileOf(pcapFile(frames))));
  expect(ids).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  expect(interfaces.map((id) => id / 65_536)).toEqual([0, 1, 0, 1, 0, 1, 0, 1]);
});

test("a cut, empty or foreign file costs the others nothing, and files without times come last", async () => {
  const blocks = new PcapngBlocks();
  const untimed = (id: number) => concat(blocks.section(), blocks.interface(), blocks.simple(at(0, id).bytes));
  const files = [untimed(8), Buffer.from("not a capture"), pcapFile([at(3, 3)]), pcapFile([]), untimed(9)];
  const result = await merge([...files, pcapFile([at(1, 1), at(2, 2)]).subarray(0, -3)].map((bytes) => fileOf(bytes)));
  expect(result).toMatchObject({
    ids: [1, 3, 8, 9],
    faults: ["cut", "unreadable"],
    unreadable: ["file: not a pcap or pcapng capture"],
  });
});

test("a live file keeps its place", async () => {
  const files = [4, 3, 9, 2, 1].map((id) => fileOf(pcapFile([at(id, id)]), 70, id === 9));
  expect((await merge(files)).ids).toEqual([3, 4, 9, 1, 2]);
});

test("more overlapping files than may be open lose no frame", async () => {
  const files = Array.from({ length: 50 }, (_, n) => fileOf(pcapFile([at(n, n), at(100 + n, 100 + n)])));
  expect(new Set((await merge(files)).ids).size).toBe(100);
});

test.each([0, 0.0003, -1.2])(
  "a session seen by two taps, %f s apart and each with losses, is decoded once",
  async (skew) => {
    const [wire, match, egg] = [new Wire(), new Match({ plain: true }), makeEgg(9000)];
    const inputs = Array.from({ length: 30 }, (_, n) => match.data(CLIENT, 0, unreliable(input(n >> 1))));
    const frames = [
      ...wire.open(),
      ...match.open(),
      ...wire.send(CONSOLE, eggChunks(egg)),
      ...wire.poll(),
      ...inputs.flat(),
    ];
    const tap = (offset: number, lost: number) =>
      pcapngFile(
        frames.flatMap((bytes, n) => {
          const time = 1000 + n / 10 + offset;
          return n === lost ? [] : [{ bytes, seconds: Math.floor(time), nanos: Math.floor((time % 1) * 1e9) }];
        }),
      );
    const seen = { Input: 0, StateQuery: 0, eggs: [] };
    for await (const event of readCapture([tap(skew, 8), tap(0, 10)])) {
      if (event.kind === "message" && event.message in seen) seen[event.message]++;
      if (event.kind === "transfer") seen.eggs.push(Buffer.from(event.data).equals(egg));
    }
    expect(seen).toEqual({ Input: 30, StateQuery: 1, eggs: [true] });
  },
);

test("the library throws for an unreadable source after the events of the others", async () => {
  const frames: number[] = [];
  const sources = [Buffer.from("not a capture"), pcapFile([at(1, 1)])];
  const reading = Readable.from(readCapture(sources, { frames: true })).forEach(({ frame }) => void frames.push(frame));
  await expect(reading).rejects.toThrow("not a pcap");
  expect(frames).toEqual([1]);
});
