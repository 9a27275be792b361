import fc from "fast-check";
import { codecOf } from "../../src/schema/codec.js";
import { encoderOf } from "../../src/schema/encoder.js";
import { type Field, type Fields, type MessageType, type Value, withBits } from "../../src/schema/model.js";
import { alphabetOf } from "../../src/schema/text.js";
import type { ProtocolSchema } from "../../src/schema/types.js";

/** Uses every part of the language that the built-in protocols do not. */
export const everything: ProtocolSchema = {
  name: "everything",
  endian: "big",
  on: { tcp: [7001] },
  header: [
    { name: "size", type: "u16" },
    { name: "kind", type: "u8", enum: { 1: "numbers", 2: 'it\'s "quoted" ]] \\' } },
  ],
  length: { field: "size", add: 2 },
  messages: [
    {
      name: "Numbers",
      match: { kind: 1 },
      fields: [
        ...(["u8", "u16", "u24", "u32", "i8", "i16", "i32", "u64", "i64", "f32", "f64"] as const).flatMap((type) => [
          { name: type, type },
          { name: `${type}le`, type, endian: "little" as const },
        ]),
        {
          name: "packed",
          type: "u32",
          hex: true,
          flags: { 4: "lit" },
          bits: [
            { name: "low", mask: 0xf },
            { name: "top", mask: 0xffff0000 },
          ],
        },
      ],
      summary: "{kind} {u32} {i16le} {u64} {packed} {top}",
    },
    {
      name: "Shapes",
      match: { kind: 2 },
      fields: [
        { name: "constructor", type: "ipv4" },
        { name: "node", type: "mac" },
        { name: "label", type: "text", size: 8, encoding: "macroman" },
        { name: "n", type: "u8" },
        {
          name: "rows",
          type: "struct",
          count: "n",
          fields: [
            { name: "width", type: "u8" },
            { name: "cells", type: "i16", count: "width" },
          ],
        },
        { name: "mode", type: "u8" },
        { name: "odd", type: "u16", when: "mode % 2 == 1" },
        { name: "even", type: "struct", when: "!(mode % 2 == 1)", fields: [{ name: "blob", type: "bytes", size: 3 }] },
        { name: "tail", type: "u16", count: "rest" },
      ],
      summary: "{kind} {constructor} {node} {label} rows={rows} {rows.width} odd={odd} {even.blob} {tail}",
    },
  ],
};

function singleValue(field: Field): fc.Arbitrary<Value> {
  const lengths = { minLength: field.type === "bytes" ? field.width : 0, maxLength: field.width ?? 40 };
  const bits = 8 * (field.width ?? 0);
  const bytes = (length: number) => fc.array(fc.nat(255), { minLength: length, maxLength: length });
  switch (field.type) {
    case "struct":
      return fieldValues(field.fields);
    case "bytes":
      return fc.uint8Array(lengths);
    case "text":
      return fc.string({
        ...lengths,
        unit: fc.constantFrom(
          ...alphabetOf(field.encoding as "latin1")
            .slice(32)
            .replace("\x7f", ""),
        ),
      });
    case "ipv4":
      return bytes(4).map((parts) => parts.join("."));
    case "mac":
      return bytes(6).map((parts) => parts.map((part) => part.toString(16).padStart(2, "0")).join(":"));
    case "f32":
      return fc.float();
    case "f64":
      return fc.double();
    case "u64":
      return fc.bigInt(0n, 2n ** 64n - 1n);
    case "i64":
      return fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
    default:
      return field.type.startsWith("i")
        ? fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 })
        : fc.nat(2 ** bits - 1);
  }
}

/** Leaves out the fields that measure others, which the encoder fills in. */
function fieldValues(fields: readonly Field[], fixed: string[] = []): fc.Arbitrary<Fields> {
  const measures = fields
    .flatMap(({ size, count }) => [size, count])
    .flatMap((extent) => (extent !== "rest" && extent?.op === "field" ? [extent.field.name] : []));
  const free = fields.filter(({ name }) => ![...measures, ...fixed].includes(name));
  const valueOfField = (field: Field) => {
    if (!field.count) return singleValue(field);
    const length = field.count !== "rest" && field.count.op === "number" ? field.count.value : undefined;
    return fc.array(singleValue(field), { minLength: length, maxLength: length ?? 5 });
  };
  return fc.record(Object.fromEntries(free.map((field) => [field.name, valueOfField(field)])), {
    noNullPrototype: true,
  });
}

/** Random messages of a type, with the values they were made from. `given` pins fields that have constraints. */
export function randomMessages(type: MessageType, given: Fields = {}) {
  const fixed = [
    ...Object.keys(type.schema.match ?? {}),
    ...Object.keys(given),
    type.protocol.schema.length?.field ?? "",
  ];
  return fieldValues(
    withBits(type.fields).filter((field) => !field.mask),
    fixed,
  )
    .map((values) => ({ values, bytes: encoderOf(type)({ ...values, ...given }) }))
    .filter(({ bytes }) => codecOf(type.protocol).identify(bytes, 0, bytes.length) === type);
}
