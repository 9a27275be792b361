import { expect, test } from "vitest";
import { HeldPieces } from "../../src/reassembly/held-pieces.js";
import { StreamMemory } from "../../src/reassembly/stream-buffer.js";

test("a long queue of pieces is taken in order, and in linear time", { timeout: 10_000 }, () => {
  const count = 400_000;
  const memory = new StreamMemory();
  const held = new HeldPieces(memory);
  const [bytes, moment, arrival] = [new Uint8Array(2), { frame: 1, time: null }, { frame: 1, seconds: 0 }];
  for (let n = 0; n < count; n++) held.add(3 * n, { bytes, start: 0, end: 2 }, false, moment, arrival);
  let taken = 0;
  for (; held.first?.offset === 3 * taken; taken++) held.takeFirst();
  expect([taken, held.first, memory.used]).toEqual([count, undefined, 0]);
});
