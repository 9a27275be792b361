import fc from "fast-check";
import { expect, test } from "vitest";
import { encoderOf } from "../../src/schema/encoder.js";
import { NO_CONTEXT } from "../../src/schema/model.js";
import { decoderOf } from "../../src/schema/reader.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { caseCount } from "../support/cases.js";

const TYPES = {
  a: ["u8", 0n, 255n],
  b: ["i16", -32768n, 32767n],
  c: ["u32", 0n, 2n ** 32n - 1n],
  d: ["i32", -(2n ** 31n), 2n ** 31n - 1n],
} as const;
const floor = (x, y) => (y === 0n ? 0n : x / y - (x % y !== 0n && x < 0n !== y < 0n ? 1n : 0n));
const OPERATORS = {
  "+": (x, y) => x + y,
  "-": (x, y) => x - y,
  "/": floor,
  "%": (x, y) => (y === 0n ? 0n : x - y * floor(x, y)),
  "&": (x, y) => x & y,
  "|": (x, y) => x | y,
  "^": (x, y) => x ^ y,
  "<": (x, y) => BigInt(x < y),
};

const term = (text, value) => ({ text, value });
const { expression } = fc.letrec((tie) => ({
  // Products and shifts only of leaves, so that nothing passes 64 bits, where numbers wrap.
  leaf: fc.oneof(
    fc.constantFrom(...Object.keys(TYPES)).map((name) => term(name, (values) => values[name])),
    fc.constantFrom(0n, 1n, 3n, -2n, 0xffn, 0x80000000n).map((number) => term(`(${number})`, () => number)),
  ),
  expression: fc.oneof(
    { maxDepth: 3 },
    tie("leaf"),
    fc
      .tuple(tie("leaf"), fc.constantFrom("a", "b"))
      .map(([x, y]) => term(`(${x.text} * ${y})`, (v) => x.value(v) * v[y])),
    fc.tuple(tie("leaf"), fc.nat(27)).map(([x, n]) => term(`(${x.text} << ${n})`, (v) => x.value(v) << BigInt(n))),
    tie("expression").map((x) => term(`(${x.text} >> a % 40)`, (v) => x.value(v) >> (v.a % 40n))),
    fc
      .tuple(tie("expression"), fc.constantFrom(...Object.keys(OPERATORS)), tie("expression"))
      .map(([x, op, y]) => term(`(${x.text} ${op} ${y.text})`, (v) => OPERATORS[op](x.value(v), y.value(v)))),
  ),
}));
const values = fc.record(
  Object.fromEntries(Object.entries(TYPES).map(([name, [, min, max]]) => [name, fc.bigInt(min, max)])),
);

test("whole numbers are exact, whatever width an expression is worked out in", () => {
  const property = fc.property(expression, fc.array(values, { minLength: 8 }), ({ text, value }, inputs) => {
    const fields = [
      ...Object.entries(TYPES).map(([name, [type]]) => ({ name, type })),
      { name: "result", value: text },
    ];
    const [type] = resolveProtocol({ name: "x", endian: "big", on: {}, messages: [{ name: "M", fields }] }).messages;
    const [low, high] = type.fields[4].range;
    for (const input of inputs) {
      const bytes = encoderOf(type)(input);
      const result = BigInt(decoderOf(type)(bytes, 0, bytes.length, NO_CONTEXT, 0).result);
      expect([text, result, result >= low && result <= high]).toEqual([text, value(input), true]);
    }
  });
  fc.assert(property, { seed: 11, numRuns: caseCount(500) });
});
