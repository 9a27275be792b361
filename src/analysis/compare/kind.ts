import { valuesAt } from "../../schema/field-values.js";
import { memoize } from "../../schema/memoize.js";
import { type Field, type Fields, isComparable, type MessageType, type Value } from "../../schema/model.js";
import { hexText } from "../../schema/text.js";
import type { Readable } from "../../schema/tree.js";

/** Past this, a field has too many values for its set of them to mean anything. */
const MAX_VALUES = 64;
/** Of longer text or bytes, the start is kept with a digest of the whole. */
const MAX_VALUE_LENGTH = 256;
/** About the bytes that a kind, one of its fields and one value take. */
const COST = { kind: 500, field: 250, value: 40 };

export type Compared = number | string;

/** The capture's profile, as its kinds use it: to hash long values, and to keep their memory within one limit. */
export interface Store {
  digest(bytes: Uint8Array): string;
  /** Counts bytes that are kept. It throws past a limit. */
  charge(bytes: number): void;
}

/** The chains of fields that lead to each value worth comparing. */
const comparedFields = memoize((type: MessageType): Field[][] => {
  const { transfers, schema } = type.protocol;
  // A file's chunks are compared as the whole file, and sequence numbers only count messages.
  const ignored = transfers
    .filter(({ chunk, variant }) => type === chunk || type === variant)
    .flatMap(({ schema }) => [schema.offset, schema.length, schema.total, schema.data])
    .concat(schema.sequence?.number ?? []);
  const isCompared = (field: Field): boolean => isComparable(field) && !ignored.includes(field.path);
  const chains = (fields: readonly Field[]): Field[][] =>
    fields
      .filter(isCompared)
      .flatMap((field) =>
        field.shape === "record" ? chains(field.fields).map((chain) => [field, ...chain]) : [[field]],
      );
  return chains(type.fields);
});

/** All the messages of one role and name. For unknown ones, the name includes what identifies them. */
export class Kind {
  count = 0;
  /** By the field's path. */
  readonly values = new Map<string, Set<Compared>>();
  /** Of an unknown type: a few messages, to be read again as some known one. */
  readonly examples: Readable[] = [];
  private readonly chains: readonly (readonly Field[])[];

  constructor(
    readonly role: string,
    readonly type: MessageType,
    readonly name: string,
    readonly frame: number,
    readonly store: Store,
  ) {
    this.chains = comparedFields(type);
    store.charge(COST.kind + COST.field * this.chains.length);
    for (const chain of this.chains) this.values.set(chain[chain.length - 1].path, new Set());
  }

  add(fields: Fields): void {
    this.count++;
    for (const chain of this.chains) {
      const { path } = chain[chain.length - 1];
      if (this.isTooVaried(path)) continue;
      if (chain.length === 1 && !chain[0].isList) this.see(path, fields[path]);
      else for (const value of valuesAt(fields, chain)) if (!this.isTooVaried(path)) this.see(path, value);
    }
  }

  isTooVaried(path: string): boolean {
    return (this.values.get(path)?.size ?? 0) > (this.isOpaque(path) ? 1 : MAX_VALUES);
  }

  /** An unknown body may hold clocks and counters, so only a constant one says anything. */
  isOpaque(path: string): boolean {
    return this.type.isUnknown && path === this.type.body[0]?.path;
  }

  private see(path: string, value: Value): void {
    const seen = this.values.get(path) as Set<Compared>;
    const compared = this.comparedOf(value);
    if (seen.has(compared)) return;
    this.store.charge(COST.value + (typeof compared === "string" ? 2 * compared.length : 0));
    // Text that was built piece by piece takes many times its length. A clone is one piece.
    seen.add(structuredClone(compared));
  }

  private comparedOf(value: Value): Compared {
    // JSON has no number for the others.
    if (Number.isFinite(value) || (typeof value === "bigint" && Number.isSafeInteger(Number(value))))
      return Number(value);
    const text = value instanceof Uint8Array ? hexText(value.subarray(0, MAX_VALUE_LENGTH)) : String(value ?? "absent");
    if ((value instanceof Uint8Array ? value : text).length <= MAX_VALUE_LENGTH) return text;
    const digest = this.store.digest(value instanceof Uint8Array ? value : new TextEncoder().encode(text));
    return `${text.slice(0, 64)}... (SHA-256 ${digest.slice(0, 12)})`;
  }
}
