// What a printed encoder writes to. A length or a checksum comes before what it describes, so a message is written
// over and over, each time with what the last pass has shown of those, until nothing changes.

import { addressBytes } from "../addresses.js";
import type { Checksum } from "../checksums.js";
import type { Range } from "../expression.js";
import { grouped } from "../grouped.js";
import { type Field, type Fields, RAW, type Value } from "../model.js";
import type { Extent, ScalarType, SpanType } from "../steps.js";
import { encodeText } from "../text.js";
import { type FieldNode, type FieldTree, leavesOf } from "../tree.js";
import { ByteSink } from "./byte-sink.js";
import { checksumIn, NO_BYTES, sameBytes } from "./runtime.js";

/** A value that the encoder works out itself. */
export interface Slot {
  value: number;
  /** The last pass that set it. If two fields ask for different values in one pass, the first wins. */
  pass: number;
}

/** The message that the values were decoded from. */
export interface Original {
  readonly bytes: Uint8Array;
  readonly tree: FieldTree;
}

export interface Leaf {
  readonly field: Field;
  readonly value: Value;
}

const MAX_PADDING = 1 << 20;

const describe = (value: unknown): string => (typeof value === "string" ? JSON.stringify(value) : String(value));

export function isSameValue(first: Value, second: Value): boolean {
  return first instanceof Uint8Array && second instanceof Uint8Array
    ? sameBytes(first, second)
    : Object.is(first, second);
}

/** An item for each time that a field is written, as in a list. Every pass goes through them again from the first. */
class Occurrences<Item> {
  private readonly counts = new Map<Field, number>();

  constructor(private readonly items: Map<Field, Item[]> = new Map()) {}

  restart(): void {
    this.counts.clear();
  }

  peek(field: Field): Item | undefined {
    return this.items.get(field)?.[this.counts.get(field) ?? 0];
  }

  next(field: Field, fresh?: Item): Item | undefined {
    const known = this.peek(field);
    this.counts.set(field, (this.counts.get(field) ?? 0) + 1);
    if (!known && fresh && !this.items.get(field)?.push(fresh)) this.items.set(field, [fresh]);
    return known ?? fresh;
  }
}

export class Draft {
  readonly sink = new ByteSink();
  /** The first thing that does not fit. It counts only in the last pass. */
  problem: string | undefined = undefined;
  hasChanged = false;
  /** The values written, if they are to be compared with those read back. */
  leaves: Leaf[] | undefined = undefined;
  private pass = 0;
  private readonly slots = new Occurrences<Slot>();
  private readonly originals: Occurrences<FieldNode> | undefined;
  private checksums: { readonly size: number; readonly settle: () => void }[] = [];

  constructor(
    private readonly original: Original | undefined,
    private readonly isStale: ((field: Field) => boolean) | undefined,
    private readonly keepsLeaves: boolean,
  ) {
    this.originals = original && new Occurrences(grouped(leavesOf(original.tree.nodes), ({ field }) => field));
  }

  beginPass(): void {
    this.pass++;
    this.problem = undefined;
    this.hasChanged = false;
    this.leaves = this.keepsLeaves ? [] : undefined;
    this.sink.restart();
    this.slots.restart();
    this.originals?.restart();
  }

  endPass(): void {
    if (this.checksums.length === 0) return;
    // One checksum can cover another, which then has the smaller range.
    for (const { settle } of this.checksums.sort((a, b) => a.size - b.size)) if (!this.hasChanged) settle();
    this.checksums = [];
  }

  refuse(problem: string): void {
    this.problem ??= problem;
  }

  /** The values of a record. `names` are its members. */
  members(value: Value, path: string, names: ReadonlySet<string>): Fields {
    if (value === undefined) return {};
    if (typeof value !== "object" || value === null || Array.isArray(value) || value instanceof Uint8Array) {
      this.refuse(`${path} must be an object with its fields`);
      return {};
    }
    for (const name in value) {
      if (!names.has(name) && name !== RAW)
        this.refuse(`there is no field ${name}; there are ${[...names].join(", ")}`);
    }
    return value;
  }

  elements(value: Value, { path }: Field, fixedCount: number): readonly Value[] {
    if (Array.isArray(value)) return value;
    if (ArrayBuffer.isView(value)) return [...value];
    if (value !== undefined) this.refuse(`${path} must be a list`);
    return new Array(fixedCount).fill(undefined);
  }

  /** A slot for a derived field, unless the caller's value stands. It starts with that value, or with `inherited`. */
  slot(field: Field, given: Value, inherited = 0): Slot | undefined {
    if (given !== undefined && !this.isStale?.(field)) return undefined;
    return this.slots.next(field, { value: Number(given ?? inherited), pass: 0 });
  }

  settle(slot: Slot, value: number): void {
    if (slot.pass === this.pass) return;
    slot.pass = this.pass;
    this.hasChanged ||= !Object.is(slot.value, value);
    slot.value = value;
  }

  /**
   * Checks the size or count that was written. `solutions` alternates slots with the values that would make `expected`
   * equal `actual`; the first slot not yet set in this pass takes its value.
   */
  measure(path: string, actual: number, expected: number, ...solutions: (Slot | number | undefined)[]): void {
    const index = solutions.findIndex((each) => typeof each === "object" && each.pass !== this.pass);
    const [slot, value] = solutions.slice(index) as [Slot, number];
    if (index >= 0 && (actual === expected || Number.isInteger(value)))
      this.settle(slot, actual === expected ? slot.value : value);
    if (actual !== expected) this.refuse(`${path} has length ${actual}, but the schema asks for ${expected}`);
  }

  /** The checksum was written in the last `size` bytes, and has `count` bits. */
  checksum(
    slot: Slot | undefined,
    path: string,
    checksum: Checksum,
    from: number,
    to: number,
    size: number,
    count: number,
  ): void {
    if (!slot) return;
    const own = this.sink.at - size;
    const settle = (): void => {
      const value = checksumIn(checksum, this.sink.written, from, to, own, size) % 2 ** count;
      if (Number.isNaN(value)) this.refuse(`${path} covers bytes that the message lacks`);
      else this.settle(slot, value);
    };
    this.checksums.push({ size: to - from, settle });
  }

  /** The value in the form in which it is decoded, or 0 if it does not fit. */
  whole(field: Field, [low, high]: Range, given: Value): number | bigint {
    const { path, shape } = field;
    const value =
      shape === "bigint" && typeof given === "string" && /^(-?\d+|0x[\da-f]+)$/i.test(given)
        ? BigInt(given)
        : (given ?? 0);
    const isWhole = typeof value === "bigint" || typeof value === "boolean" || Number.isSafeInteger(value);
    const fits = isWhole && (value as number) >= low && (value as number) <= high;
    if (typeof value === "string") this.refuse(`${path} takes a number, not ${describe(value)}`);
    else if (!fits) this.refuse(`${path} must be a whole number from ${low} to ${high}, not ${describe(value)}`);
    return shape === "bigint" ? BigInt(fits ? (value as number) : 0) : fits ? Number(value) : 0;
  }

  float({ path }: Field, size: number, given: Value): number {
    const exact = Number(given ?? 0);
    const value = size === 4 ? Math.fround(exact) : exact;
    const isNumber = typeof given !== "object" && given !== "" && (!Number.isNaN(exact) || String(given) === "NaN");
    if (!isNumber || Number.isFinite(value) !== Number.isFinite(exact))
      this.refuse(`${path} must be a number that fits ${8 * size} bits, not ${describe(given)}`);
    return value;
  }

  address({ path }: Field, kind: "ipv4" | "mac", given: Value): string {
    const zero = kind === "ipv4" ? "0.0.0.0" : "00:00:00:00:00:00";
    const text = String(given ?? zero);
    if (addressBytes(text)?.length === addressBytes(zero)?.length) return text;
    this.refuse(`${path} must be an ${kind} address, not ${describe(text)}`);
    return zero;
  }

  scalar(field: Field, type: ScalarType, value: number | bigint | string): void {
    const hasSeveralForms = type.kind === "varint" || type.kind === "float";
    // In another case of a switch, the same field may have a type that needs its original.
    if (!hasSeveralForms) this.originals?.next(field);
    if (!hasSeveralForms || !this.keepsOriginal(field, value)) this.sink.scalar(type, value);
    if (field.shape !== "address") this.leaves?.push({ field, value });
  }

  spareBits(field: Field, type: ScalarType): void {
    if (this.sink.spare > 0) this.sink.scalar(type, (this.originals?.next(field)?.value as number) ?? 0);
  }

  /** Writes padding: the original's if it fits `size`, which is undefined where any size does. */
  padding(field: Field, size: number | undefined): void {
    const original = this.originals?.next(field)?.value as Uint8Array | undefined;
    if (original && original.length === (size ?? original.length)) this.sink.bytes(original);
    else this.sink.zeros(Math.max(0, Math.min(size ?? 0, MAX_PADDING)));
  }

  hasOriginal(field: Field): boolean {
    return this.originals?.peek(field) !== undefined;
  }

  /** Returns the value as it is decoded. `width` is the size that the schema fixes, which a shorter value is filled to. */
  span(field: Field, type: SpanType, extent: Extent, width: number | undefined, given: Value): Value {
    const [value, bytes] = this.spanBytes(field, type, width, given);
    const start = this.sink.at;
    if (!this.keepsOriginal(field, value)) {
      this.sink.bytes(bytes);
      if (extent.kind === "until" && !extent.isOmitted) this.sink.bytes(extent.terminator);
      if (width !== undefined && bytes.length < width) this.sink.zeros(width - bytes.length);
    }
    const decoded = type.kind === "bytes" && width !== undefined ? this.sink.written.slice(start) : value;
    this.leaves?.push({ field, value: decoded });
    return decoded;
  }

  /** Writes what the original has in no field. */
  unclaimed(): void {
    if (this.original && !this.original.tree.problem)
      this.sink.bytes(this.original.bytes.subarray(...this.original.tree.unclaimed));
  }

  private spanBytes(field: Field, type: SpanType, width: number | undefined, given: Value): [Value, Uint8Array] {
    const { path } = field;
    if (type.kind === "decimal") {
      const value = Number(this.whole(field, field.range, given));
      const sign = value < 0 ? "-" : "";
      return [value, encodeText(sign + String(Math.abs(value)).padStart((width ?? 0) - sign.length, "0"), "latin1")];
    }
    if (type.kind !== "text") {
      if (given instanceof Uint8Array) return [given, given];
      if (given !== undefined) this.refuse(`${path} must be a Uint8Array`);
      return [NO_BYTES, NO_BYTES];
    }
    const text = String(given ?? "");
    if (typeof given === "object") this.refuse(`${path} must be text`);
    if (type.endsAtNul && text.includes("\0")) this.refuse(`${path} ends at its first NUL, so it cannot hold one`);
    try {
      return [text, encodeText(text, type.charset)];
    } catch (error) {
      this.refuse(`${path}: ${(error as Error).message}`);
      return [text, NO_BYTES];
    }
  }

  /** Writes the original's bytes for a value that has not changed. */
  private keepsOriginal(field: Field, value: Value): boolean {
    const node = this.originals?.next(field);
    if (!node || !this.original || !isSameValue(node.value, value)) return false;
    this.sink.bytes(this.original.bytes.subarray(node.offset, node.offset + node.size));
    return true;
  }
}
