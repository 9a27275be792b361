import fc from "fast-check";
import { expect, test } from "vitest";
import { Groups } from "../../src/analysis/discover/groups.js";
import { layoutOf } from "../../src/analysis/discover/layouts.js";
import { Audience } from "../../src/analysis/observer.js";
import { decode } from "../support/decode.js";
import { l4Message, POD, Wire } from "../support/l4.js";
import { CLIENT, Match } from "../support/netchan.js";
import { concat, integer } from "../support/packets.js";

type Random = (low: number, high: number) => number;
/** Makes the parts of one field for each message; a part is a true field. */
type Maker = (
  random: Random,
  int: (value: number, size: number) => number[],
  float: (value: number) => number[],
) => (n: number) => ArrayLike<number>[];

const NAMES = ["madcat", "vulture", "thor", "loki", "blackhawk", "Pilot 7", "Frequent Flyer"];
const ranged =
  (size: number, highest: number[]): Maker =>
  (random, int) => {
    const high = highest[random(0, highest.length - 1)];
    return () => [int(random(0, high), size)];
  };

const WORDS: Record<string, Maker> = {
  constant(random, int) {
    const value = [1, 7, 1000, 40000, random(0, 2 ** 31)][random(0, 4)];
    return () => [int(value, 4)];
  },
  enum: ranged(4, [1, 3, 7]),
  unsigned: ranged(4, [100, 5000, 1e6, 2 ** 32 - 1]),
  counter(random, int) {
    const start = [0, 1, random(0, 1e5)][random(0, 2)];
    return (n) => [int(start + n, 4)];
  },
  tick(random, int) {
    let [now, step] = [random(0, 1e7), random(5, 3000)];
    return () => {
      now += step + random(0, step >> 2);
      return [int(now, 4)];
    };
  },
  signed(random, int) {
    const reach = [20, 900, 1e5][random(0, 2)];
    return () => [int(random(-reach, reach), 4)];
  },
  float(random, _, float) {
    let [value, isWalk] = [random(-1000, 1000), random(0, 1)];
    return () => {
      value = (isWalk ? value : 0) + random(-1e6, 1e6) / (isWalk ? 2e5 : 997);
      return [float(value)];
    };
  },
  text(random) {
    const size = [16, 20, 32][random(0, 2)];
    return () => [Buffer.from(NAMES[random(0, NAMES.length - 1)].padEnd(size, "\0"))];
  },
  address: (random) => () => [[200, 0, 0, random(112, 120)]],
  pair(random, int) {
    const [high, isCounter] = [[50, 700, 9000][random(0, 2)], random(0, 1)];
    return (n) => [int(random(0, high), 2), int(isCounter ? n : random(0, 300), 2)];
  },
};
const PACKED: Record<string, Maker> = { ...WORDS, byte: ranged(1, [3, 15, 96]), short: ranged(2, [400, 3000]) };

function measure(
  makers: Record<string, Maker>,
  isLittle: boolean,
  wrap: (bodies: Uint8Array[]) => Uint8Array[],
  seed: number,
) {
  const stream = fc.sample(fc.noBias(fc.infiniteStream(fc.noBias(fc.nat(2 ** 31 - 1)))), { seed, numRuns: 1 })[0];
  const random: Random = (low, high) =>
    low + Math.floor(((stream.next().value as number) / 2 ** 31) * (high - low + 1));
  const int = (value: number, size: number) => integer(value, size, isLittle);
  const float = (value: number) => int(new Uint32Array(Float32Array.of(value).buffer)[0], 4);
  const score = { right: 0, guessed: 0, real: 0, kinds: 0, kindsRight: 0, orders: 0 };
  const layouts = 60;
  for (let round = 0; round < layouts; round++) {
    const names = Array.from(
      { length: random(3, 9) },
      () => Object.keys(makers)[random(0, Object.keys(makers).length - 1)],
    );
    const fields = names.map((name) => makers[name](random, int, float));
    const rows = Array.from({ length: random(40, 150) }, (_, n) => fields.map((field) => field(n)));
    const groups = new Groups();
    decode(wrap(rows.map((row) => concat(...row.flat())))).events.forEach(new Audience([groups]).onEvent);
    const layout = layoutOf([...groups.groups.values()][0]);
    const parts = rows[0].flatMap((field, n) => field.map(({ length }) => ({ length, name: names[n] })));
    const starts = parts.map((_, n) => parts.slice(0, n).reduce((sum, { length }) => sum + length, 0));
    score.right += layout.fields.filter(({ offset }) => offset > 0 && starts.includes(offset)).length;
    score.guessed += layout.fields.length - 1;
    score.real += starts.length - 1;
    score.orders += Number(layout.endian !== (isLittle ? "big" : "little"));
    for (const [n, { name }] of parts.entries()) {
      if (["pair", "byte", "short"].includes(name)) continue;
      score.kinds++;
      score.kindsRight += Number(layout.fields.find(({ offset }) => offset === starts[n])?.kind === name);
    }
  }
  return {
    precision: score.right / score.guessed,
    recall: score.right / score.real,
    kinds: score.kindsRight / score.kinds,
    byteOrder: score.orders / layouts,
  };
}

function onL4(bodies: Uint8Array[]) {
  const wire = new Wire();
  return [...wire.open(), ...bodies.map((body) => wire.segment(POD, l4Message({ clientID: 5, messageID: 40 }, body)))];
}

const onIpx = (bodies: Uint8Array[]) => bodies.map((body) => new Match({ socket: 0x4444 }).raw(CLIENT, body)[0]);

test.each([
  ["L4 words", WORDS, true, onL4],
  ["packed little-endian fields on IPX", PACKED, true, onIpx],
  ["packed big-endian fields on IPX", PACKED, false, onIpx],
])("finds the boundaries, kinds and byte order of random layouts of %s", (name, makers, isLittle, wrap) => {
  const scores = measure(makers, isLittle, wrap, Number(process.env.DISCOVER_SEED ?? 1));
  if (process.env.DISCOVER_SEED) console.log(name, scores);
  expect(Math.min(scores.precision, scores.recall, scores.byteOrder)).toBeGreaterThanOrEqual(0.9);
  expect(scores.kinds).toBeGreaterThanOrEqual(0.8);
});

test("says when there are too few samples, and finds a length", () => {
  const layoutFor = (count: number) => {
    const groups = new Groups();
    const bodies = Array.from({ length: count }, (_, n) =>
      concat(integer(NAMES[n % 5].length, 4, true), Buffer.from(NAMES[n % 5].padEnd(12, "\0"))),
    );
    decode(onL4(bodies)).events.forEach(new Audience([groups]).onEvent);
    return layoutOf([...groups.groups.values()][0]);
  };
  expect(layoutFor(3)).toMatchObject({
    confidence: "too-few-samples",
    endian: null,
    fields: [{ type: "bytes", size: 16 }],
  });
  expect(layoutFor(5000)).toMatchObject({ count: 5000, fields: [{ kind: "length" }, { kind: "text", size: 12 }] });
});
