import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { NamingError, withNaming } from "../../viewer/workbench/naming.js";
import { readingsOf } from "../../viewer/workbench/readings.js";

const SIZE = 24;
const home = {
  protocol: { name: "game", endian: "little", on: { udp: [5000] } },
  endian: "little",
  isItem: false,
  message: { name: "Move" },
};
const SIZES = { u8: 1, u16: 2, u32: 4, f32: 4 };

/** The fields of the one message, as they lie in a body of SIZE bytes. */
function layoutOf(text: string) {
  let fieldsEnd = 0;
  const fields = (parse(text).protocols?.[0]?.messages[0].fields ?? []).map(({ name, type, size }) => {
    const from = fieldsEnd;
    fieldsEnd = size === "rest" ? SIZE : from + (SIZES[type] ?? size);
    return { name, from, to: fieldsEnd };
  });
  return { fields, fieldsEnd };
}

const named = (text: string, name: string, type: keyof typeof SIZES, from: number) =>
  withNaming(text, {
    home,
    ...layoutOf(text),
    longest: SIZE,
    span: { from, to: from + SIZES[type] },
    field: { name, type },
  });

const OWN = `# Mine.
version: 1
protocols:
  - name: game # the first release
    messages:
      - name: Move
        match: { kind: 3 }
        fields:
          - { name: kind, type: u8, doc: Tells them apart. }
          # Perhaps a position.
          - { name: blob, type: bytes, size: 8 } # or two
        summary: "kind {kind}"
`;

test("naming bytes inside a field keeps every comment", () => {
  const text = named(OWN, "x", "f32", 3);
  expect(layoutOf(text).fields.map(({ name }) => name)).toEqual(["kind", "unknown_1", "x", "unknown_7"]);
  expect(text.match(/#.*/g)).toEqual(OWN.match(/#.*/g));
});

test("renaming a field changes nothing else, and its match and summary follow", () => {
  expect(named(OWN, "type", "u8", 0)).toBe(
    OWN.replace("kind: 3", "type: 3").replace("name: kind", "name: type").replace("{kind}", "{type}"),
  );
});

test("a list is not cut up", () => {
  expect(() => named(OWN.replace("size: 8", "size: 8, count: 1"), "x", "u8", 2)).toThrow(NamingError);
});

test("after any namings, each field lies where it was last named, and no other has moved", () => {
  const naming = fc.tuple(fc.constantFrom("u8", "u16", "u32"), fc.integer({ min: 0, max: SIZE - 4 }));
  fc.assert(
    fc.property(fc.array(naming, { minLength: 1, maxLength: 8 }), (namings) => {
      let [text, expected] = ["version: 1\nprotocols: []\n", []];
      for (const [n, [type, from]] of namings.entries()) {
        const field = { name: `field${n}`, from, to: from + SIZES[type] };
        text = named(text, field.name, type, from);
        expected = [...expected.filter((other) => other.to <= from || other.from >= field.to), field];
      }
      const { fields, fieldsEnd } = layoutOf(text);
      expect(fields.filter(({ name }) => name.startsWith("field"))).toEqual(expected.sort((a, b) => a.from - b.from));
      expect([fieldsEnd, new Set(fields.map(({ name }) => name)).size]).toEqual([SIZE, fields.length]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("each reading of a number agrees with Node's", () => {
  const sizes = fc.constantFrom(1, 2, 3, 4, 8);
  fc.assert(
    fc.property(
      sizes.chain((size) => fc.uint8Array({ minLength: size, maxLength: size })),
      (bytes) => {
        for (const { type, endian, read } of readingsOf(bytes.length, "little").filter((each) =>
          /^[uif]\d/.test(each.type),
        )) {
          const kind =
            { f32: "Float", f64: "Double", u64: "BigUInt64", i64: "BigInt64" }[type] ??
            (type[0] === "u" ? "UInt" : "Int");
          expect(read(bytes)).toBe(Buffer.from(bytes)[`read${kind}${endian === "big" ? "BE" : "LE"}`](0, bytes.length));
        }
      },
    ),
    { seed: 1 },
  );
});

test("a JSON file stays JSON", () => {
  const [{ fields }] = JSON.parse(named(JSON.stringify(parse(OWN)), "x", "u8", 8)).protocols[0].messages;
  expect(fields.slice(1)).toEqual([
    { name: "unknown_1", type: "bytes", size: 7 },
    { name: "x", type: "u8" },
  ]);
});
