// What a schema is lowered to. The decoder, the encoder and the Wireshark plugin are all printed from these steps.
//
// Steps move a place through the message, and never past the end of the innermost record that has a size (at first,
// the start of the trailer or terminator). Reading bits takes whole bytes and keeps the spare bits for the next `bits`
// or `spareBits` step; no other step comes while bits are spare. Each field has one variable, which is absent until its
// step runs, and again at the start of each element of a list around it.
import type { Checksum } from "./checksums.js";
import type { Expression } from "./expression.js";
import type { Field } from "./model.js";
import type { Charset } from "./text.js";

/** Past this many values in its lists, a message is malformed. It bounds the memory that one message can take. */
export const MAX_VALUES = 300_000;

export interface IntegerType {
  readonly kind: "integer";
  /** In bytes, from 1 to 8. */
  readonly size: number;
  readonly isSigned: boolean;
  readonly isLittle: boolean;
}

/** A value whose first bytes show where it ends. */
export type ScalarType =
  | IntegerType
  /** With `isLittle`, each byte is read from its lowest bit, and the first bit read is the value's lowest. */
  | { readonly kind: "bits"; readonly count: number; readonly isSigned: boolean; readonly isLittle: boolean }
  /** The bits that are left in the current byte, as an unsigned number. */
  | { readonly kind: "spareBits"; readonly isLittle: boolean }
  /** Seven bits to a byte, whose top bit says that another follows. More bytes or bits than fit are malformed. */
  | { readonly kind: "varint"; readonly count: 32 | 64; readonly isZigzag: boolean; readonly isLittle: boolean }
  | { readonly kind: "float"; readonly size: 4 | 8; readonly isLittle: boolean }
  | { readonly kind: "ipv4" | "mac" };

/** A value that takes as many bytes as its extent says. */
export type SpanType =
  | { readonly kind: "bytes" | "padding" }
  | { readonly kind: "text"; readonly charset: Charset; readonly endsAtNul: boolean }
  /** ASCII digits, perhaps after a minus sign, from -(2^31) to 2^32 - 1. Anything else is malformed. */
  | { readonly kind: "decimal" };

export type Extent =
  /** A negative size is malformed. */
  | { readonly kind: "size"; readonly size: Expression }
  /**
   * The terminator is looked for every `stride` bytes, and is taken but is no part of the value. With `orEnd` it may
   * be missing, and then `isOmitted` says whether the encoder leaves it out.
   */
  | {
      readonly kind: "until";
      readonly terminator: Uint8Array;
      readonly stride: number;
      readonly orEnd: boolean;
      readonly isOmitted?: boolean;
    };

export type Repeat =
  /** A negative count is 0. */
  | { readonly kind: "count"; readonly count: Expression }
  /** While at least `bits` bits are left, not counting the last `leaves` bytes. */
  | { readonly kind: "fill"; readonly leaves: Expression; readonly bits: number }
  /** Until these bytes come in place of an element. They are taken. */
  | { readonly kind: "until"; readonly terminator: Uint8Array }
  /** Until this holds after an element. */
  | { readonly kind: "last"; readonly condition: Expression };

/** A bit field of an unsigned integer of at most 32 bits. */
export interface Part {
  readonly field: Field;
  readonly shift: number;
  readonly count: number;
}

export interface Branch {
  readonly condition: Expression;
  readonly steps: readonly Step[];
}

export type Step =
  | { readonly op: "scalar"; readonly field: Field; readonly type: ScalarType; readonly parts: readonly Part[] }
  | { readonly op: "span"; readonly field: Field; readonly type: SpanType; readonly extent: Extent }
  | { readonly op: "compute"; readonly field: Field; readonly value: Expression }
  /** With a size, its steps take exactly that many bytes. */
  | { readonly op: "record"; readonly field: Field; readonly steps: readonly Step[]; readonly size?: Expression }
  /** One of an element's steps has the list's own field. An element counts as `cost` of MAX_VALUES. */
  | {
      readonly op: "list";
      readonly field: Field;
      readonly steps: readonly Step[];
      readonly repeat: Repeat;
      readonly cost: number;
    }
  /** Runs the first branch whose condition holds. If none does and there is a `problem`, the message is malformed. */
  | { readonly op: "choice"; readonly branches: readonly Branch[]; readonly problem?: string }
  /**
   * The field, in the `size` bytes just read, is the checksum of the bytes between two offsets, cut to `count` bits.
   * Its own bytes count as zeros. A wrong one does not stop the reading, and that of a cut message is not checked.
   */
  | {
      readonly op: "verify";
      readonly field: Field;
      readonly checksum: Checksum;
      readonly size: number;
      readonly count: number;
      readonly from: Expression;
      readonly to: Expression;
      readonly none?: number;
    };

export type StepOf<Op> = Extract<Step, { op: Op }>;

/**
 * One value of a message, found without decoding it all. It needs `size` bytes, and `steps` to succeed; where the
 * fields are at fixed places, there are no steps and the result peeks at them.
 */
export interface Probe {
  readonly size: number;
  readonly steps: readonly Step[];
  readonly result: Expression;
}

export function innerSteps(step: Step): readonly Step[] {
  if (step.op === "choice") return step.branches.flatMap(({ steps }) => steps);
  return step.op === "record" || step.op === "list" ? step.steps : [];
}

/** The steps at any depth, in order. */
export function allSteps(steps: readonly Step[]): Step[] {
  return steps.flatMap((step) => [step, ...allSteps(innerSteps(step))]);
}

/** The fields that steps give a value to, at any depth, hidden ones included. */
export function fieldsSetBy(steps: readonly Step[]): Field[] {
  const fields = allSteps(steps).flatMap((step) => {
    if (step.op === "choice") return [];
    return step.op === "scalar" ? [step.field, ...step.parts.map(({ field }) => field)] : [step.field];
  });
  return [...new Set(fields)];
}

/** The expressions of the step itself, without those of its inner steps. */
export function expressionsOf(step: Step): readonly Expression[] {
  switch (step.op) {
    case "scalar":
      return [];
    case "span":
      return step.extent.kind === "size" ? [step.extent.size] : [];
    case "compute":
      return [step.value];
    case "record":
      return step.size ? [step.size] : [];
    case "list": {
      const { repeat } = step;
      if (repeat.kind === "until") return [];
      return [repeat.kind === "count" ? repeat.count : repeat.kind === "fill" ? repeat.leaves : repeat.condition];
    }
    case "choice":
      return step.branches.map(({ condition }) => condition);
    case "verify":
      return [step.from, step.to];
  }
}
