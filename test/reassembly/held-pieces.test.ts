import { expect, test } from "vitest";
import { StreamMemory } from "../../src/reassembly/stream-buffer.js";
import { HeldPieces } from "../../src/reassembly/tcp/held-pieces.js";

test("a long queue of pieces is taken in order", () => {
  const count = 100_000;
  const memory = new StreamMemory();
  const held = new HeldPieces(memory);
  const [bytes, moment, arrival] = [new Uint8Array(2), { frame: 1, time: null }, { frame: 1, seconds: 0 }];
  for (let n = 0; n < count; n++) held.add({ offset: 3 * n, bytes }, moment, arrival);
  let taken = 0;
  for (; held.first?.offset === 3 * taken; taken++) held.takeFirst();
  expect([taken, held.first, memory.used]).toEqual([count, undefined, 0]);
});
