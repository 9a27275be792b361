import fc from "fast-check";
import { expect, test } from "vitest";
import { ACK, PSH } from "../../src/net/packet.js";
import { caseCount } from "../support/cases.js";
import { decode } from "../support/decode.js";
import { sliced, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, Wire } from "../support/l4.js";
import { concat } from "../support/packets.js";

test("under splitting, reordering, duplication, loss and slicing, an egg is exact or absent, and present if captured", () => {
  const fate = fc.record({
    size: fc.oneof(fc.integer({ min: 2, max: 60 }), fc.integer({ min: 200, max: 1460 }), fc.constant(1040)),
    copies: fc.constantFrom(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 0),
    delay: fc.constantFrom(0, 0, 0, 1.5, 4.5, 30),
    kept: fc.oneof({ weight: 20, arbitrary: fc.constant(9999) }, { weight: 1, arbitrary: fc.nat(200) }),
  });
  const plan = fc.record({
    fates: fc.array(fate, { minLength: 40, maxLength: 40 }),
    // Eggs of one size are the ones that could be mixed.
    eggSize: fc.integer({ min: 60, max: 4200 }),
    hasHandshake: fc.boolean(),
    podPort: fc.constantFrom(1501, 51111),
    sequence: fc.constantFrom(5, 2 ** 32 - 3000),
  });
  let written = 0;
  const property = fc.property(plan, ({ fates, eggSize, hasHandshake, podPort, sequence }) => {
    const eggs = [1, 2, 3].map((seed) => makeEgg(eggSize, seed));
    const parts = eggs.flatMap((egg) => [concat(...eggChunks(egg)), query()]);
    const stream = concat(...parts);
    const wire = new Wire({ podPort, sequences: [sequence, 9] });
    const opening = wire.open();
    const captured = new Uint8Array(stream.length);
    const arrivals: { order: number; frame: TestFrame }[] = [];
    for (let at = 0, n = 0; at < stream.length; n++) {
      const { size, copies, delay, kept } = fates[n % fates.length];
      const payload = stream.subarray(at, at + size);
      const frame = sliced(wire.segment(CONSOLE, payload), 54 + Math.min(kept, payload.length));
      for (let copy = 0; copy < copies; copy++) arrivals.push({ order: n + delay + 3 * copy, frame });
      if (copies) captured.fill(1, at, at + Math.min(kept, payload.length));
      if (n % 3 === 0) arrivals.push({ order: n + 0.1, frame: wire.segment(POD) });
      at += size;
    }
    const frames = arrivals.sort((a, b) => a.order - b.order).map(({ frame }) => frame);
    const { files } = decode([...(hasHandshake ? opening : []), ...frames]);
    for (const file of files) expect(eggs).toContainEqual(file);
    eggs.forEach((egg, n) => {
      const start = n * (parts[0].length + parts[1].length);
      if (captured.subarray(start, start + parts[0].length).every(Boolean)) expect(files).toContainEqual(egg);
    });
    written += files.length;
  });
  fc.assert(property, { seed: 5, numRuns: caseCount(1500) });
  expect(written).toBeGreaterThan(caseCount(1500) / 2);
});

/** Sends each chunk in a segment of its own, and leaves those at `lost` out of the capture. */
function send(chunks: Uint8Array[], lost: number[] = []) {
  const wire = new Wire();
  return decode([
    ...wire.open(),
    ...chunks.map((chunk) => wire.segment(CONSOLE, chunk)).filter((_, n) => !lost.includes(n)),
    ...wire.close(),
  ]);
}

const [first, second] = [makeEgg(4000, 1), makeEgg(4000, 2)];
const [a, b] = [eggChunks(first), eggChunks(second)];

test("the head of one egg and the tail of the next stay two partial eggs", () => {
  const { transfers } = send([...a, ...b], [2, 3, 4, 5]);
  expect(transfers.map(({ missing }) => missing)).toEqual([[[2000, 4000]], [[0, 2000]]]);
});

test("the tail of one egg is not finished by the head of the next", () => {
  const { files, transfers } = send([...a.slice(2), ...b]);
  expect(files).toEqual([second]);
  expect(transfers[0].missing).toEqual([[0, 2000]]);
});

test("an egg that is broken off and sent anew is one partial and one whole", () => {
  expect(send([a[0], a[1], ...b]).transfers.map(({ complete }) => complete)).toEqual([false, true]);
});

test("a lost poll between chunks, a repeated chunk or two swapped ones leave the egg whole", () => {
  expect(send([a[0], query(), ...a.slice(1)], [1]).files).toEqual([first]);
  expect(send([a[0], a[1], a[1], a[3], a[2]]).files).toEqual([first]);
});

test("an egg is whole when only the padding of its last chunk is missing", () => {
  const wire = new Wire();
  const egg = makeEgg(1100);
  const [head, tail] = eggChunks(egg);
  expect(
    decode([...wire.open(), wire.segment(CONSOLE, head), sliced(wire.segment(CONSOLE, tail, ACK | PSH), 54 + 140)])
      .files,
  ).toEqual([egg]);
});

test("an absurd egg length is refused once", () => {
  expect(send(eggChunks(first, {}, 2 ** 31 - 1))).toMatchObject({ transfers: [], codes: ["transfer-too-large"] });
});

test("only the first NetworkManager message after a whole egg is inferred to acknowledge it", () => {
  const wire = new Wire();
  const answer = () => wire.segment(POD, l4Message({ clientID: 0, messageID: 99 }));
  const { messages } = decode([...wire.open(), answer(), ...wire.send(CONSOLE, a), answer(), answer()]);
  expect(messages.filter(({ message }) => message === "Unknown").map(({ inferred }) => inferred)).toEqual([
    undefined,
    "AcknowledgeEggFile",
    undefined,
  ]);
});

test("an egg that is given up for want of memory says so", () => {
  const wires = [1, 2, 3].map((consolePort) => new Wire({ consolePort }));
  const [start] = eggChunks(first, {}, 10 << 20);
  const { findings } = decode(wires.flatMap((wire) => [...wire.open(), wire.segment(CONSOLE, start)]));
  expect(findings).toMatchObject([{ code: "transfer-too-large", flow: { src: { port: 1 } } }]);
});
