// Field values as people type them, and as JSON lines hold them, turned into what the encoder takes.
import { type Field, type Fields, type MessageType, type Protocol, RAW, type Value } from "../schema/model.js";

/** Text or JSON values, by field name. A list's elements may be given by their index. */
export type Typed = Readonly<Record<string, unknown>>;

const INTEGER = /^([+-]?)(0x[\da-f]+|0b[01]+|\d+)$/i;
const MAX_INDEX = 0xffff;

/** The item of that name. Case matters only where two names differ in nothing else. */
export function named<Item extends { readonly name: string }>(items: readonly Item[], name: string): Item | undefined {
  return (
    items.find((item) => item.name === name) ?? items.find((item) => item.name.toLowerCase() === name.toLowerCase())
  );
}

export const isRecord = (value: unknown): value is Typed => typeof value === "object" && value !== null;

/** Reads words such as `state=waiting` and `players[0].x=3`. */
export function parseAssignments(words: readonly string[]): Typed {
  const root: Record<string, unknown> = Object.create(null);
  for (const word of words) {
    const [, path, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    const keys = path?.split(/[.[\]\s]+/).filter(Boolean) ?? [];
    const last = keys.pop();
    if (last === undefined) throw new RangeError(`write FIELD=VALUE, not ${JSON.stringify(word)}`);
    let owner = root;
    for (const key of keys) {
      owner[key] ??= Object.create(null);
      if (!isRecord(owner[key])) throw new RangeError(`${key} is given twice`);
      owner = owner[key] as Record<string, unknown>;
    }
    if (last in owner) throw new RangeError(`${path} is given twice`);
    owner[last] = value;
  }
  return root;
}

export function bytesOfHex(text: unknown, what: string): Uint8Array {
  const digits = typeof text === "string" ? text.replace(/^0x|[\s:]/gi, "") : "?";
  if (digits.length % 2 || /[^\da-f]/i.test(digits)) throw wrong(what, "bytes in hex, two digits each", text);
  return new Uint8Array(Buffer.from(digits, "hex"));
}

function wrong(what: string, wanted: string, given: unknown): RangeError {
  const shown = JSON.stringify(given) ?? "nothing";
  return new RangeError(`${what} takes ${wanted}, not ${shown.length > 40 ? `${shown.slice(0, 40)}...` : shown}`);
}

function wholeNumber(given: unknown): bigint | undefined {
  if (typeof given === "number") return Number.isSafeInteger(given) ? BigInt(given) : undefined;
  const [, sign, digits] = (typeof given === "string" && INTEGER.exec(given.trim())) || [];
  return digits === undefined ? undefined : BigInt(digits) * (sign === "-" ? -1n : 1n);
}

/** A number, one of the field's enum names, or its flags' names joined by `+`. */
function integerOf(field: Field, given: unknown): bigint {
  const names = [
    ...Object.entries(field.enum ?? {}).map(([value, name]) => ({ name, value: BigInt(value) })),
    ...Object.entries(field.schema.flags ?? {}).map(([bit, name]) => ({ name, value: 1n << BigInt(bit) })),
  ];
  const parts = typeof given === "string" && field.schema.flags ? given.split(/[+|,]/) : [given];
  return parts.reduce((sum: bigint, part) => {
    const value = wholeNumber(part) ?? (typeof part === "string" ? named(names, part.trim())?.value : undefined);
    if (value !== undefined) return sum | value;
    const choices = names.length ? ` or one of ${names.map(({ name }) => name).join(", ")}` : "";
    throw wrong(field.path, `a whole number${choices}`, given);
  }, 0n);
}

/** On a command line, a struct or a list is written as JSON; a list of plain values needs only commas. */
function compoundOf(field: Field, given: unknown, isList: boolean): Typed {
  let value = given;
  try {
    if (typeof given === "string")
      value = isList && !/^\s*\[/.test(given) ? given.split(",").filter(Boolean) : JSON.parse(given);
  } catch {
    // Reported below.
  }
  if (isRecord(value) && (isList || !Array.isArray(value))) return value;
  throw wrong(field.path, isList ? "a list" : "fields of its own", given);
}

function singleOf(field: Field, given: unknown, old: Value): Value {
  switch (field.shape) {
    case "record":
      return parseFields(field.fields, compoundOf(field, given, false), old as Fields | undefined);
    case "bytes":
      return bytesOfHex(given, field.path);
    case "integer":
    case "bigint": {
      const value = integerOf(field, given);
      const [low, high] = field.range;
      if (value < low || value > high) throw wrong(field.path, `a whole number from ${low} to ${high}`, given);
      return field.shape === "bigint" ? value : Number(value);
    }
    case "float":
      if (typeof given === "number" || given === "NaN") return Number(given);
      if (typeof given === "string" && given.trim() && !Number.isNaN(Number(given))) return Number(given);
      throw wrong(field.path, "a number", given);
    case "text":
    case "address":
      if (typeof given === "string" || typeof given === "number") return String(given);
      throw wrong(field.path, "text", given);
  }
}

function listOf(field: Field, given: unknown, old: Value): Value[] {
  const elements = compoundOf(field, given, true);
  const { count } = field.schema;
  const blank = Array.from<Value>({ length: typeof count === "number" ? count : 0 });
  const list = Array.isArray(elements) ? [] : [...((old as Value[] | undefined) ?? blank)];
  for (const [key, element] of Object.entries(elements)) {
    if (!/^\d+$/.test(key) || (Number(key) > MAX_INDEX && !Array.isArray(elements)))
      throw new RangeError(`${field.path} is a list; name an element, as in ${field.path}[0]`);
    list[Number(key)] = singleOf(field, element, list[Number(key)]);
  }
  return [...list];
}

/** The typed values, laid over `old`. Throws a RangeError that names the field. */
export function parseFields(fields: readonly Field[], typed: Typed, old: Fields = {}): Fields {
  const known = fields.filter(({ isHidden }) => !isHidden);
  const values: Fields = {};
  const kept = { ...old };
  for (const [name, given] of Object.entries(typed)) {
    const field = named(known, name);
    if (name === RAW) values[RAW] = bytesOfHex(given, RAW);
    else if (field) values[field.name] = (field.isList ? listOf : singleOf)(field, given, old[field.name]);
    else throw new RangeError(`there is no field ${name}; there are ${known.map((each) => each.name).join(", ")}`);
    // An integer's old bit fields would overrule its new value.
    for (const part of known) if (field && part.whole === field) delete kept[part.name];
  }
  return { ...kept, ...values };
}

export function messageNamed(protocol: Protocol, message: string, messages = protocol.messages): MessageType {
  const type = named(messages, message);
  if (type) return type;
  throw new RangeError(
    `${protocol.name} has no message ${message}; there are ${messages.map((each) => each.name).join(", ")}`,
  );
}
