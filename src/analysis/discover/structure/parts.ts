// What inference finds: a tree that says how to read every sample.
import type { Endian } from "../../../schema/types.js";
import type { FoundChecksum } from "../checksum.js";
import type { Form } from "../fields/reading.js";
import { cutAll, integerAt, type Row } from "../rows.js";

/** As many bytes as a field says, plus a constant. */
export interface Measured {
  readonly length: Leaf;
  readonly plus: number;
}

export interface Leaf {
  readonly part: "leaf";
  readonly form: Form;
  /** Text that is a `word` ends at a space, or with the row. */
  readonly extent: number | Measured | "terminator" | "word" | "rest";
  /** The field is at `offset` in each of these. Unless its extent is a number, it runs to their ends. */
  readonly rows: readonly Row[];
  readonly offset: number;
  readonly endian?: Endian;
  /** The probability of its boundaries. */
  readonly certainty: number;
  readonly checksum?: FoundChecksum;
  /** What the structure uses it for, and what showed that. */
  role?: { readonly kind: "type" | "length" | "count" | "flags"; readonly evidence: string };
}

export interface List {
  readonly part: "list";
  readonly extent: { readonly count: Leaf } | Measured | "rest" | { readonly endTag: number };
  readonly item: readonly Part[];
}

export interface Case {
  readonly value: number | string;
  /** It also takes every greater value. */
  readonly isOrMore?: boolean;
  readonly rows: readonly Row[];
  readonly parts: readonly Part[];
}

/** By `direction`, the value is 1 for the client's messages; by `size`, it is the number of bytes that are left. */
export interface Choice {
  readonly part: "choice";
  readonly on: Leaf | "direction" | "size";
  readonly cases: readonly Case[];
  /** How to step over a case that the samples do not hold. */
  readonly otherwise?: Measured;
}

/** Fields that are there only if a bit is set. */
export interface Optional {
  readonly part: "optional";
  readonly mask: Leaf;
  readonly bit: number;
  readonly parts: readonly Part[];
}

/** Fields that fill as many bytes as a length says. */
export interface Sized {
  readonly part: "sized";
  readonly extent: Measured;
  readonly parts: readonly Part[];
}

export type Part = Leaf | List | Sized | Choice | Optional;

export function spanOf(rows: readonly Row[], form: Form, extent: Leaf["extent"]): Leaf {
  return { part: "leaf", form, extent, rows, offset: 0, certainty: 1 };
}

/** The field's own bytes, wherever it occurs. */
export function cellsOf({ rows, offset, extent }: Leaf): Row[] {
  return cutAll(rows, offset, typeof extent === "number" ? offset + extent : undefined);
}

/** An integer field's value in a row that is lined up with the field's own. */
export function valueIn(row: Row, { offset, extent, endian }: Leaf): number {
  return integerAt(row, offset, extent as number, endian ?? "big");
}

/** These parts, and every list of parts inside them. */
export function partListsOf(parts: readonly Part[]): (readonly Part[])[] {
  const inner = parts.flatMap((part) => {
    if (part.part === "choice") return part.cases.map((each) => each.parts);
    return part.part === "leaf" ? [] : [part.part === "list" ? part.item : part.parts];
  });
  return [parts, ...inner.flatMap(partListsOf)];
}

export const leavesOf = (parts: readonly Part[]): Leaf[] =>
  partListsOf(parts).flatMap((list) => list.filter((part) => part.part === "leaf"));
