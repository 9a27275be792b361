// What a field's `type` means, and which keys go with it.
import { SchemaError, type SchemaPath } from "../errors.js";
import type { Range } from "../expression.js";
import type { Shape } from "../model.js";
import type { ScalarType } from "../steps.js";
import type { FieldSchema, ProtocolSchema } from "../types.js";
import { kindFor, NO_RANGE, rangeOfBits } from "./ranges.js";

const INTEGER = /^([ui])([1-9]|[1-5]\d|6[0-4])$/;
const VARINT = /^(varint|zigzag)(64)?$/;
const SPANS = ["bytes", "text", "decimal", "padding"];
export const TYPE_NAMES = [
  ..."u8 u16 u32 u64 i8 i16 i32 i64 varint varint64 zigzag zigzag64 f32 f64 ipv4 mac".split(" "),
  ...SPANS,
  "struct",
];

export const isBuiltInType = (type: string): boolean => INTEGER.test(type) || TYPE_NAMES.includes(type);

/** The scalar that a type names, if it does. */
export function scalarType(
  { type = "", endian }: FieldSchema,
  isLittleByDefault: boolean,
  isLowFirst: boolean,
  isAligned: boolean,
): ScalarType | undefined {
  const isLittle = endian ? endian === "little" : isLittleByDefault;
  const [, sign, digits] = INTEGER.exec(type) ?? [];
  if (sign) {
    const [count, isSigned] = [Number(digits), sign === "i"];
    return isAligned && count % 8 === 0
      ? { kind: "integer", size: count / 8, isSigned, isLittle }
      : { kind: "bits", count, isSigned, isLittle: isLowFirst };
  }
  const [, varint, wide] = VARINT.exec(type) ?? [];
  if (varint)
    return { kind: "varint", count: wide ? 64 : 32, isZigzag: varint === "zigzag", isLittle: endian !== "big" };
  if (type === "f32" || type === "f64") return { kind: "float", size: type === "f32" ? 4 : 8, isLittle };
  return type === "ipv4" || type === "mac" ? { kind: type } : undefined;
}

export function scalarRange(type: ScalarType): Range {
  switch (type.kind) {
    case "integer":
      return rangeOfBits(8 * type.size, type.isSigned);
    case "bits":
      return rangeOfBits(type.count, type.isSigned);
    case "spareBits":
      return rangeOfBits(7, false);
    case "varint":
      return rangeOfBits(type.count, type.isZigzag);
    case "float":
      return NO_RANGE;
    case "ipv4":
      return rangeOfBits(32, false);
    case "mac":
      return rangeOfBits(48, false);
  }
}

export function scalarShape(type: ScalarType): Shape {
  if (type.kind === "float") return "float";
  if (type.kind === "ipv4" || type.kind === "mac") return "address";
  return kindFor(scalarRange(type)) === "integer" ? "integer" : "bigint";
}

/** A field with the keys of its named type, and the place in the schema where each key was written. */
export interface Expanded {
  readonly schema: FieldSchema;
  pathOf(key: keyof FieldSchema): SchemaPath;
  /** The named types that it lies inside. */
  readonly within: readonly string[];
}

export function expand(
  schema: FieldSchema,
  path: SchemaPath,
  protocol: ProtocolSchema,
  within: readonly string[],
): Expanded {
  const [{ type }, { types = {} }] = [schema, protocol];
  if (type === undefined || isBuiltInType(type)) return { schema, pathOf: (key) => [...path, key], within };
  if (!Object.hasOwn(types, type)) {
    const choice = [...TYPE_NAMES, ...Object.keys(types)].join(", ");
    throw new SchemaError([...path, "type"], `type: ${JSON.stringify(type)} does not fit here; write one of ${choice}`);
  }
  if (within.includes(type))
    throw new SchemaError([...path, "type"], `the type ${type} holds itself; write out as many levels as occur`);
  const named = types[type];
  const base: Expanded = Array.isArray(named)
    ? { schema: { type: "struct", fields: named }, pathOf: () => ["types", type], within: [...within, type] }
    : expand(named as FieldSchema, ["types", type], protocol, [...within, type]);
  if (schema.count !== undefined && base.schema.count !== undefined)
    throw new SchemaError([...path, "count"], `${type} is a list already; put it in a struct to make a list of lists`);
  return {
    schema: { ...base.schema, ...schema, type: base.schema.type },
    pathOf: (key) => (key === "type" || schema[key] === undefined ? base.pathOf(key) : [...path, key]),
    within: base.within,
  };
}

/** Each key must suit the field's type. */
export function checkKeys({ schema, pathOf }: Expanded, path: SchemaPath): void {
  const { type = "", value, count, size, align } = schema;
  const [, sign, digits] = INTEGER.exec(type) ?? [];
  const isWhole = Boolean(sign) || VARINT.test(type) || type === "decimal" || value !== undefined;
  const hasBits = sign === "u" && Number(digits) <= 32 && count === undefined;
  const rules: [keyof FieldSchema, boolean, string][] = [
    ["value", !type, "a field without a type"],
    ["size", SPANS.includes(type) || type === "struct", "bytes, text, decimal, padding and a struct"],
    ["align", type === "padding" && size === undefined, "padding without a size"],
    ["count", type !== "padding" && value === undefined, "a field that holds a value of the message"],
    ["encoding", type === "text", "text"],
    ["fields", type === "struct", "a struct"],
    ["bitOrder", type === "struct", "a struct"],
    ["enum", isWhole, "an integer"],
    ["hex", sign === "u" || type.startsWith("varint") || value !== undefined, "an unsigned integer"],
    ["flags", hasBits, "a single unsigned integer of at most 32 bits"],
    ["bits", hasBits, "a single unsigned integer of at most 32 bits"],
    ["checksum", hasBits, "a single unsigned integer of at most 32 bits"],
    ["cases", false, "a switch"],
  ];
  if (!type && value === undefined) throw new SchemaError(path, "type is missing; add type: ...");
  if (schema.name === undefined && type !== "padding") throw new SchemaError(path, "name is missing; add name: ...");
  for (const [key, isAllowed, owner] of rules) {
    if (schema[key] !== undefined && !isAllowed)
      throw new SchemaError(pathOf(key), `${key} is only for ${owner}; remove it or change the type`);
  }
  if (SPANS.includes(type) && size === undefined && align === undefined)
    throw new SchemaError(
      path,
      `${type} needs a size: a number, an earlier field, rest, { until: 0 } or { prefix: u8 }`,
    );
  if (type === "struct" && !schema.fields?.length) throw new SchemaError(path, "a struct needs a list of fields");
}
