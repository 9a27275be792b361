import { checkName, SchemaError, type SchemaPath } from "./errors.js";
import { parseExpression } from "./expression.js";
import { allFields, type Expression, type Field, findPath, rangeOf, shiftOf, withBits } from "./model.js";
import {
  type EnumSchema,
  type Extent,
  type FieldSchema,
  type FieldType,
  INTEGER_TYPES,
  type ProtocolSchema,
} from "./types.js";

const WIDTHS: Partial<Record<FieldType, number>> = {
  u8: 1,
  i8: 1,
  u16: 2,
  i16: 2,
  u24: 3,
  u32: 4,
  i32: 4,
  f32: 4,
  ipv4: 4,
  mac: 6,
  u64: 8,
  i64: 8,
  f64: 8,
};

export function isInteger({ type }: { readonly type: FieldType }): boolean {
  return (INTEGER_TYPES as readonly string[]).includes(type);
}

/** The bytes that fields take together, if the schema fixes that. */
export function fixedSize(fields: readonly Field[]): number | undefined {
  let total = 0;
  for (const { width, count, when, schema } of fields) {
    const times = count === undefined ? 1 : count !== "rest" && count.op === "number" ? count.value : undefined;
    if (width === undefined || times === undefined || when || schema.optional) return undefined;
    total += width * times;
  }
  return total;
}

function alwaysTakesBytes(field: Field): boolean {
  const isPlain = (each: Field): boolean => !each.when && !each.schema.optional && each.count === undefined;
  return Boolean(field.width) || field.fields.some((member) => isPlain(member) && alwaysTakesBytes(member));
}

export function unknownField(name: string, fields: readonly Field[], path: SchemaPath): SchemaError {
  const names = [...new Set(allFields(fields).map((field) => field.path))];
  const choice = names.length ? `write one of ${names.join(", ")}` : "there is no field before this place";
  return new SchemaError(path, `no field ${JSON.stringify(name)} here; ${choice}`);
}

/** The integer that an expression means by a name. Scopes are searched innermost first. */
export function findInteger(name: string, scopes: readonly (readonly Field[])[], path: SchemaPath): Field {
  const chain = scopes.map((scope) => findPath(scope, name)).find(Boolean);
  if (!chain) throw unknownField(name, scopes.flat(), path);
  const field = chain[chain.length - 1];
  if (!isInteger(field) || chain.some((each) => each.count !== undefined)) {
    throw new SchemaError(path, `${name} must be a single integer of at most 32 bits to be used here`);
  }
  return field;
}

interface Place {
  readonly prefix: string;
  readonly offset: number | undefined;
  readonly scopes: readonly (readonly Field[])[];
  readonly path: SchemaPath;
}

/** Turns one protocol's field lists into fields with places, widths and parsed expressions. */
export class FieldResolver {
  private nextId = 0;

  constructor(private readonly protocol: ProtocolSchema) {}

  /** Resolves the fields that follow `earlier` in a message. */
  after(earlier: readonly Field[], schemas: readonly FieldSchema[], path: SchemaPath): Field[] {
    return this.list(earlier, schemas, { prefix: "", offset: fixedSize(earlier), scopes: [], path });
  }

  private list(earlier: readonly Field[], schemas: readonly FieldSchema[], place: Place): Field[] {
    const fields = [...earlier];
    const names = new Set(withBits(earlier).map((field) => field.name));
    let offset = place.offset;
    schemas.forEach((schema, index) => {
      const path = [...place.path, index];
      const field = this.field(schema, { prefix: place.prefix, offset, scopes: [fields, ...place.scopes], path });
      for (const { name } of withBits([field])) {
        if (names.has(name)) throw new SchemaError([...path, "name"], `there is already a field ${name}; rename one`);
        names.add(name);
      }
      fields.push(field);
      const size = fixedSize([field]);
      offset = offset === undefined || size === undefined ? undefined : offset + size;
    });
    return fields.slice(earlier.length);
  }

  private field(schema: FieldSchema, { prefix, offset, scopes, path }: Place): Field {
    checkName(schema.name, [...path, "name"]);
    checkKeys(schema, path);
    const parse = (text: string, kind: "number" | "condition", key: string): Expression =>
      parseExpression(text, kind, [...path, key], (name) => ({
        op: "field",
        field: findInteger(name, scopes, [...path, key]),
      }));
    const extent = (value: Extent | undefined, key: string): Expression | "rest" | undefined => {
      if (typeof value === "number") return { op: "number", value };
      return value === undefined || value === "rest" ? value : parse(value, "number", key);
    };

    const ownOffset = schema.when || schema.optional || schema.count !== undefined ? undefined : offset;
    const members = { prefix: `${prefix}${schema.name}.`, offset: ownOffset, scopes, path: [...path, "fields"] };
    const fields = this.list([], schema.fields ?? [], members);
    const declaredWidth = typeof schema.size === "number" ? schema.size : WIDTHS[schema.type];
    const bits: Field[] = [];
    const field: Field = {
      id: this.nextId++,
      name: schema.name,
      path: prefix + schema.name,
      type: schema.type,
      littleEndian: (schema.endian ?? this.protocol.endian) === "little",
      width: schema.type === "struct" ? fixedSize(fields) : declaredWidth,
      offset: ownOffset,
      size: extent(schema.size, "size"),
      count: extent(schema.count, "count"),
      when: schema.when ? parse(schema.when, "condition", "when") : undefined,
      enum: this.enum(schema.enum, [...path, "enum"]),
      encoding: schema.encoding ?? "latin1",
      fields,
      bits,
      isSkipped: false,
      schema,
    };
    if (field.count !== undefined && !alwaysTakesBytes(field)) {
      throw new SchemaError([...path, "count"], "each element of an array needs at least one field of fixed size");
    }
    const [lowest, highest] = rangeOf(field);
    const stray = Object.keys(field.enum ?? {}).find((value) => Number(value) < lowest || Number(value) > highest);
    if (stray)
      throw new SchemaError(
        [...path, "enum", stray],
        `${field.name} is ${field.type}; name values from ${lowest} to ${highest}`,
      );
    bits.push(...this.bits(field, prefix, path));
    return field;
  }

  private bits(field: Field, prefix: string, path: SchemaPath): Field[] {
    const bitCount = 8 * (field.width ?? 0);
    for (const [bit, name] of Object.entries(field.schema.flags ?? {})) {
      checkName(name, [...path, "flags", bit]);
      if (!(Number(bit) >= 0 && Number(bit) < bitCount)) {
        throw new SchemaError([...path, "flags", bit], `write a bit number from 0 to ${bitCount - 1}`);
      }
    }
    return (field.schema.bits ?? []).map((part, index) => {
      const { name, mask } = part;
      checkName(name, [...path, "bits", index, "name"]);
      if (!(mask > 0 && mask < 2 ** bitCount && /^1+$/.test((mask >>> shiftOf(mask)).toString(2)))) {
        throw new SchemaError(
          [...path, "bits", index, "mask"],
          `write one run of bits within the ${field.type}, such as 0x0f`,
        );
      }
      const names = this.enum(part.enum, [...path, "bits", index, "enum"]);
      const schema = { ...part, type: field.type };
      return { ...field, id: this.nextId++, name, path: prefix + name, mask, enum: names, bits: [], schema };
    });
  }

  private enum(names: string | EnumSchema | undefined, path: SchemaPath): EnumSchema | undefined {
    if (typeof names !== "string") return names;
    const enums = this.protocol.enums ?? {};
    if (Object.hasOwn(enums, names)) return enums[names];
    const choice = Object.keys(enums).map((name) => ` or write ${name}`);
    throw new SchemaError(path, `no enum ${JSON.stringify(names)}; define it under enums${choice.join("")}`);
  }
}

/** Each key must suit the field's type. */
function checkKeys(schema: FieldSchema, path: SchemaPath): void {
  const isSized = schema.type === "bytes" || schema.type === "text";
  const isSingleUnsigned = isInteger(schema) && schema.type.startsWith("u") && schema.count === undefined;
  const rules: [keyof FieldSchema, boolean, string][] = [
    ["size", isSized, "bytes and text"],
    ["encoding", schema.type === "text", "text"],
    ["fields", schema.type === "struct", "a struct"],
    ["enum", isInteger(schema), "an integer of at most 32 bits"],
    ["hex", isInteger(schema) && schema.type.startsWith("u"), "u8, u16, u24 and u32"],
    ["flags", isSingleUnsigned, "a single u8, u16, u24 or u32"],
    ["bits", isSingleUnsigned, "a single u8, u16, u24 or u32"],
  ];
  for (const [key, isAllowed, owner] of rules) {
    if (schema[key] !== undefined && !isAllowed) {
      throw new SchemaError([...path, key], `${key} is only for ${owner}; remove it or change the type`);
    }
  }
  if (isSized && schema.size === undefined) {
    throw new SchemaError(path, `${schema.type} needs a size: a number, an earlier field, or rest`);
  }
  if (schema.type === "struct" && !schema.fields?.length)
    throw new SchemaError(path, "a struct needs a list of fields");
}
