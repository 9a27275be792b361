// Lowers numbers and addresses, with their bit fields and checksums.
import { checksumNamed } from "../checksums.js";
import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import type { Range } from "../expression.js";
import type { Field } from "../model.js";
import type { Part, ScalarType } from "../steps.js";
import type { ChecksumSchema, EnumSchema, FieldSchema } from "../types.js";
import { bitsOf, type Cursor } from "./cursor.js";
import type { Expanded } from "./field-types.js";
import { scalarSize } from "./layout.js";
import { arithmetic, asInteger, constant } from "./operations.js";
import { parseExpression } from "./parse-expression.js";
import { rangeOfBits } from "./ranges.js";
import type { FieldFacts } from "./scope.js";

export type Declare = (facts: FieldFacts) => Field;

export function enumOf(
  cursor: Cursor,
  schema: FieldSchema,
  [low, high]: Range,
  path: SchemaPath,
): EnumSchema | undefined {
  const names = cursor.setting.scope.owner.enumOf(schema.enum, path);
  const stray = Object.keys(names ?? {}).find((value) => BigInt(value) < low || BigInt(value) > high);
  if (stray && schema.type)
    throw new SchemaError([...path, stray], `${schema.name} is ${schema.type}; name values from ${low} to ${high}`);
  return names;
}

function lowerParts(cursor: Cursor, whole: Field, facts: FieldFacts, bitCount: number, path: SchemaPath): Part[] {
  const { scope } = cursor.setting;
  return (facts.schema.bits ?? []).map((part, index) => {
    const { name, mask } = part;
    const shift = 31 - Math.clz32(mask & -mask);
    const digits = (mask >>> shift).toString(2);
    if (mask >= 2 ** bitCount || !/^1+$/.test(digits))
      throw new SchemaError(
        [...path, index, "mask"],
        `write one run of bits within the ${facts.schema.type}, such as 0x0f`,
      );
    cursor.countField([...path, index]);
    const count = digits.length;
    const own: FieldFacts = {
      ...facts,
      range: rangeOfBits(count, false),
      enum: scope.owner.enumOf(part.enum, [...path, index, "enum"]),
      place: facts.place && bitsOf(facts.place, shift, count),
      whole,
      schema: { ...part, type: facts.schema.type, volatile: facts.schema.volatile },
    };
    return { field: scope.declare(name, own, [...path, index]), shift, count };
  });
}

function lowerChecksum(
  cursor: Cursor,
  { field, count }: Pick<Part, "field" | "count">,
  type: ScalarType,
  { algorithm, from = 0, to = "here", seed, none }: ChecksumSchema,
  path: SchemaPath,
): void {
  if (type.kind !== "integer")
    throw new SchemaError(path, "a checksum must lie in whole bytes; use bits for a part of them");
  const { scope } = cursor.setting;
  const here = arithmetic("-", cursor.here, constant(type.size));
  cursor.steps.push({
    op: "verify",
    field,
    checksum: checksumNamed(algorithm, type.isLittle, seed),
    size: type.size,
    count,
    from: parseExpression(from, scope, [...path, "from"], here, asInteger),
    to: parseExpression(to, scope, [...path, "to"], here, asInteger),
    none,
  });
}

export function lowerScalar(cursor: Cursor, type: ScalarType, { schema, pathOf }: Expanded, declare: Declare): void {
  const facts = cursor.factsOf(type, schema);
  const field = declare({ ...facts, enum: enumOf(cursor, schema, facts.range as Range, pathOf("enum")) });
  const [count] = scalarSize(type);
  for (const [bit, name] of Object.entries(schema.flags ?? {})) {
    checkName(name, [...pathOf("flags"), bit]);
    if (!(Number(bit) >= 0 && Number(bit) < count))
      throw new SchemaError([...pathOf("flags"), bit], `write a bit number from 0 to ${count - 1}`);
  }
  const parts = lowerParts(cursor, field, facts, count, pathOf("bits"));
  cursor.addScalar(field, type, parts);
  if (schema.checksum) lowerChecksum(cursor, { field, count }, type, schema.checksum, pathOf("checksum"));
  for (const [index, { checksum }] of (schema.bits ?? []).entries()) {
    if (checksum) lowerChecksum(cursor, parts[index], type, checksum, [...pathOf("bits"), index, "checksum"]);
  }
}
