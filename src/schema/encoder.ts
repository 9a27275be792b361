import { toJavaScript } from "./expression.js";
import { generate, memoize } from "./generate.js";
import {
  type Expression,
  type Field,
  type Fields,
  type MessageType,
  rangeOf,
  shiftOf,
  type TransferType,
  type Value,
  withBits,
} from "./model.js";
import { ACCESSORS } from "./read-code.js";
import { isInteger } from "./resolve-fields.js";
import { encodeText } from "./text.js";

export type Encode = (values?: Fields) => Uint8Array;

/** An integer that is already laid out. One that was not given can still be set by what it measures. */
interface Slot {
  value: number;
  isGiven: boolean;
  readonly bytes: Uint8Array;
}

/** One message while it is being encoded. */
class Draft {
  readonly pieces: Uint8Array[] = [];
  readonly slots = new Map<number, Slot>();

  constructor(readonly defaults: Readonly<Record<string, number>>) {}

  /** Makes an extent, such as a count field, agree with what was really written. */
  measure(extent: Expression | "rest" | undefined, actual: number, field: Field): void {
    if (extent === undefined || extent === "rest") return;
    const slot = extent.op === "field" ? this.slots.get(extent.field.id) : undefined;
    if (extent.op === "field" && slot && !slot.isGiven) setInteger(extent.field, slot, actual);
    const expected = evaluatorOf(extent)(this.slots);
    if (expected !== actual)
      throw new RangeError(`${field.path} has length ${actual}, but the schema asks for ${expected}`);
  }
}

type Write = (draft: Draft, values: Fields) => void;

const evaluatorOf = memoize((expression: Expression) =>
  generate<(slots: Map<number, Slot>) => number | boolean>(
    "slots",
    `return ${toJavaScript(expression, (field) => `(slots.get(${field.id})?.value ?? 0)`)};`,
  ),
);

function setInteger(field: Field, slot: Slot, value: number): void {
  const { bytes } = slot;
  const mask = field.mask ?? 2 ** (8 * bytes.length) - 1;
  const [lowest, highest] = rangeOf(field);
  if (!Number.isInteger(value) || value < lowest || value > highest) {
    throw new RangeError(`${field.path} must be a whole number from ${lowest} to ${highest}, not ${value}`);
  }
  for (let n = 0; n < bytes.length; n++) {
    const at = field.littleEndian ? n : bytes.length - 1 - n;
    bytes[at] = (bytes[at] & ~(mask >>> (8 * n))) | (((value << shiftOf(mask)) & mask) >>> (8 * n));
  }
  slot.value = value;
  slot.isGiven = true;
}

function addressBytes(field: Field, text: string): Uint8Array {
  const [pattern, radix] = field.type === "ipv4" ? [/^\d+(\.\d+){3}$/, 10] : [/^[\da-f]{2}(:[\da-f]{2}){5}$/i, 16];
  const parts = text.split(/[.:]/).map((part) => Number.parseInt(part, radix));
  if (!pattern.test(text) || parts.some((part) => part > 255)) {
    throw new RangeError(`${field.path} must be an ${field.type} address, not ${JSON.stringify(text)}`);
  }
  return Uint8Array.from(parts);
}

/** The bytes of a value that is neither a plain integer nor a struct. */
function valueBytes(field: Field, value: Value): Uint8Array {
  const box = new Uint8Array(field.width ?? 0);
  if (value === undefined) return box;
  if (field.type === "ipv4" || field.type === "mac") return addressBytes(field, String(value));
  if (field.type === "bytes" || field.type === "text") {
    const bytes = field.type === "text" ? encodeText(String(value), field.encoding) : value;
    if (!(bytes instanceof Uint8Array)) throw new RangeError(`${field.path} must be a Uint8Array`);
    if (bytes.length >= box.length) return bytes;
    box.set(bytes);
    return box;
  }
  const number = field.type.startsWith("f") ? Number(value) : BigInt(value as bigint);
  const setter = `set${ACCESSORS[field.type as keyof typeof ACCESSORS]}` as const;
  new DataView(box.buffer)[setter](0, number as never, field.littleEndian);
  return box;
}

function valueIn(draft: Draft, values: Fields, field: Field): Value {
  const given = Object.hasOwn(values, field.name) ? values[field.name] : undefined;
  return given ?? (Object.hasOwn(draft.defaults, field.path) ? draft.defaults[field.path] : undefined);
}

function compileSingle(field: Field): (draft: Draft, value: Value, siblings: Fields) => void {
  if (field.type === "struct") {
    const write = compileFields(field.fields);
    return (draft, value) => write(draft, (value ?? {}) as Fields);
  }
  if (!isInteger(field)) {
    return (draft, value) => {
      const bytes = valueBytes(field, value);
      draft.measure(field.size, bytes.length, field);
      draft.pieces.push(bytes);
    };
  }
  return (draft, value, siblings) => {
    const bytes = new Uint8Array(field.width ?? 0);
    draft.pieces.push(bytes);
    for (const each of [field, ...field.bits]) {
      const given = each === field ? value : valueIn(draft, siblings, each);
      const inherited = each.mask ? (Number(value ?? 0) & each.mask) >>> shiftOf(each.mask) : 0;
      const slot = { value: inherited, isGiven: false, bytes };
      draft.slots.set(each.id, slot);
      if (typeof given === "string") throw new RangeError(`${each.path} takes a number, not "${given}"`);
      if (given !== undefined) setInteger(each, slot, Number(given));
    }
  };
}

function compileField(field: Field): Write {
  const writeSingle = compileSingle(field);
  const { count, when } = field;
  const fixedCount = count !== "rest" && count?.op === "number" ? count.value : 0;
  return (draft, values) => {
    const value = valueIn(draft, values, field);
    if ((when && !evaluatorOf(when)(draft.slots)) || (field.schema.optional && value === undefined)) {
      draft.slots.delete(field.id);
    } else if (count === undefined) {
      writeSingle(draft, value, values);
    } else {
      const items = (value ?? Array.from({ length: fixedCount })) as Value[];
      draft.measure(count, items.length, field);
      for (const item of items) writeSingle(draft, item, values);
    }
  };
}

function compileFields(fields: readonly Field[]): Write {
  const writers = fields.map(compileField);
  const names = withBits(fields).map(({ name }) => name);
  return (draft, values) => {
    const stranger = Object.keys(values).find((name) => !names.includes(name));
    if (stranger) throw new RangeError(`there is no field ${stranger}; there are ${names.join(", ")}`);
    for (const write of writers) write(draft, values);
  };
}

/**
 * A field that is left out takes the value that identifies the message, else the usual or guessed one, else the length
 * it measures, else zero.
 */
export const encoderOf = memoize((type: MessageType): Encode => {
  const write = compileFields(type.fields);
  const defaults = { ...type.schema.guess, ...type.schema.usual, ...type.schema.match };
  const { length } = type.protocol.schema;
  const lengthField = type.fields.find((field) => field.path === length?.field);
  return (values = {}) => {
    const draft = new Draft(defaults);
    write(draft, values);
    const message = new Uint8Array(draft.pieces.reduce((size, piece) => size + piece.length, 0));
    const slot = lengthField && draft.slots.get(lengthField.id);
    if (slot && !slot.isGiven) setInteger(lengthField, slot, message.length - (length?.add ?? 0));
    let at = 0;
    for (const piece of draft.pieces) {
      message.set(piece, at);
      at += piece.length;
    }
    return message;
  };
});

/** The messages that carry a file. `values` go into each of them. */
export function encodeTransfer({ chunk, schema }: TransferType, file: Uint8Array, values: Fields = {}): Uint8Array[] {
  const capacity = chunk.fields.find((field) => field.name === schema.data)?.width ?? schema.chunkSize;
  if (!capacity) throw new RangeError(`the schema does not say how many bytes a chunk of ${schema.name} holds`);
  const total = typeof schema.total === "string" ? { [schema.total]: file.length } : {};
  return Array.from({ length: Math.ceil(file.length / capacity) }, (_, index) => {
    const data = file.subarray(index * capacity, (index + 1) * capacity);
    const offset = (index * capacity) / (schema.offsetUnit ?? 1);
    return encoderOf(chunk)({
      ...values,
      ...total,
      [schema.offset]: offset,
      [schema.length]: data.length,
      [schema.data]: data,
    });
  });
}
