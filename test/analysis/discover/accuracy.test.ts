import { expect, test } from "vitest";
import { cellsOf, leavesOf } from "../../../src/analysis/discover/structure/parts.js";
import { inferStructure } from "../../../src/analysis/discover/structure/structure.js";
import { type Habits, invent, samplesOf, seeded } from "./invented.js";

const PROTOCOLS = Number(process.env.DISCOVER_PROTOCOLS ?? 3);

function scoreOf(habits: Habits, seed: number) {
  const messages = invent(seeded(seed), habits);
  const samples = samplesOf(messages);
  const { parts, trailer, style } = inferStructure(samples, {});
  const guessed = leavesOf([...parts, ...trailer])
    .flatMap(cellsOf)
    .filter(({ start, end }) => start > 0 && end > start);
  const real = messages.map((fields) =>
    fields.slice(1).map((_, n) => fields.slice(0, n + 1).flatMap((field) => Array.from(field)).length),
  );
  const right = guessed.filter(({ sample, start }) => real[sample.id as number].includes(start));
  return {
    f1: (2 * right.length) / (guessed.length + real.flat().length),
    isOrderRight: (style.endian === "little") === habits.isLittle,
  };
}

test.each<[string, Omit<Habits, "isLittle">]>([
  ["packed structs", {}],
  ["aligned structs with stale padding", { isAligned: true }],
  ["counted lists", { tail: "list" }],
  ["NUL-ended text", { tail: "text" }],
  ["tagged runs", { tail: "tagged" }],
  ["tags with lengths", { tail: "tlv" }],
  ["fields behind a mask", { tail: "mask" }],
])("finds the boundaries and byte order of invented protocols with %s", (name, habits) => {
  const first = Number(process.env.DISCOVER_SEED ?? 1);
  const scores = Array.from({ length: PROTOCOLS }, (_, n) => scoreOf({ ...habits, isLittle: n % 2 === 0 }, first + n));
  const f1 = scores.reduce((sum, each) => sum + each.f1, 0) / PROTOCOLS;
  const orders = scores.filter(({ isOrderRight }) => isOrderRight).length / PROTOCOLS;
  if (process.env.DISCOVER_SEED) console.log(name, { f1, orders });
  expect(f1).toBeGreaterThanOrEqual(0.85);
  expect(orders).toBeGreaterThanOrEqual(0.9);
});
