import { expect, test } from "vitest";
import { decode } from "../support/decode.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, variantChunks, Wire } from "../support/l4.js";
import { concat, u32, udpFrame } from "../support/packets.js";

/** Sends each message in a segment of its own, and leaves those at `lost` out of the capture. */
function send(messages: Uint8Array[], lost: number[] = []) {
  const wire = new Wire();
  const opening = wire.open();
  const segments = messages.map((message) => wire.segment(CONSOLE, message)).filter((_, n) => !lost.includes(n));
  return decode([...opening, ...segments, ...wire.close()]);
}

test.each([
  [{ firstNumber: 1 }, "chunks are numbered from 1"],
  [{ isPadded: false }, "the last chunk is not padded to 1,000 bytes"],
  [{ trailer: 4 }, "each chunk has 4 bytes more after its data"],
  [{ size: 1400 }, "a chunk holds 1,400 bytes, not 1,000 bytes"],
])("an egg sent with %o is whole, and a note says what differed", (variant, difference) => {
  const egg = makeEgg(3399);
  const { transfers, findings } = send(variantChunks(egg, variant));
  expect(transfers).toMatchObject([{ complete: true, data: egg, differences: [difference] }]);
  expect(findings).toMatchObject([
    { code: "transfer-variant", severity: "note", text: expect.stringContaining(difference) },
  ]);
});

test("every mix of differences gives the egg, whatever is left for its last chunk", () => {
  for (const size of [100, 512, 1000, 1024, 4000])
    for (const length of [size - 1, size, size + 1, 3 * size, 3 * size + 70])
      for (const [firstNumber, isPadded, trailer] of [0, 1].flatMap((first) =>
        [true, false].flatMap((padded) => [0, 2].map((more) => [first, padded, more] as const)),
      )) {
        const variant = { size, firstNumber, isPadded, trailer };
        const egg = makeEgg(length);
        expect(send(variantChunks(egg, variant)).files, JSON.stringify({ length, ...variant })).toEqual([egg]);
      }
});

test("the recorded way of sending differs in nothing", () => {
  for (const length of [500, 1000, 7514])
    expect(send(eggChunks(makeEgg(length)))).toMatchObject({ transfers: [{ differences: [] }], codes: [] });
});

test("chunks from 1 up are not a whole egg whose chunk 0 is missing", () => {
  expect(send(eggChunks(makeEgg(3000)), [0]).transfers).toMatchObject([{ missing: [[0, 1000]] }]);
});

test("an incomplete variant has its captured bytes at their offsets", () => {
  const egg = makeEgg(2000);
  const [partial] = send(variantChunks(egg, { size: 480, firstNumber: 1 }), [1]).transfers;
  expect(partial).toMatchObject({ missing: [[480, 960]], data: egg.slice().fill(0, 480, 960) });
});

test("two eggs that are numbered from 1 are not mixed", () => {
  const [first, second] = [1, 2].map((seed) => variantChunks(makeEgg(4000, seed), { firstNumber: 1 }));
  expect(send([...first, ...second], [2, 3, 4, 5]).files).toEqual([]);
  expect(send([...first.slice(2), ...second]).files).toEqual([makeEgg(4000, 2)]);
});

test("a lone message that nearly fits gets a note, and does not break the egg around it", () => {
  const egg = makeEgg(3000);
  const [head, ...tail] = eggChunks(egg);
  const { transfers, findings } = send([head, variantChunks(makeEgg(900), { size: 200 })[2], ...tail]);
  expect(transfers).toMatchObject([{ complete: true, data: egg }]);
  expect(findings).toMatchObject([{ severity: "note", text: expect.stringContaining("frame 5 nearly fits") }]);
});

test("short messages of small numbers stay unknown", () => {
  const bodies = [
    [0, 4, 4, 7],
    [1, 1, 1, 1],
    [1, 500, 4, 0],
  ].map((words) => concat(...words.map((word) => u32(word, true))));
  const { names, codes } = send(bodies.map((body) => l4Message({ clientID: 2, messageID: 17 }, body)));
  expect({ names, codes }).toEqual({ names: ["Unknown", "Unknown", "Unknown"], codes: [] });
});

test("on UDP, chunks may come in any order, and an unfinished egg is reported at the end", () => {
  const egg = makeEgg(3500);
  const frames = eggChunks(egg).map((payload, ipId) => udpFrame({ destinationPort: 1501, ipId, payload }));
  expect(decode([0, 3, 2, 1].map((n) => frames[n])).files).toEqual([egg]);
  expect(decode(frames.slice(0, 2)).transfers).toMatchObject([{ missing: [[2000, 3500]] }]);
});
