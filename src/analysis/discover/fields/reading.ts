import type { Endian } from "../../../schema/types.js";

export type Form = "integer" | "float" | "address" | "text" | "wide-text" | "digits" | "bytes" | "padding";

/** One way to read some columns of a block. */
export interface Reading {
  readonly form: Form;
  readonly offset: number;
  readonly size: number;
  /** Log2 of how much likelier this makes the values than if each byte stood alone. */
  readonly evidence: number;
  /** Of a number that is wider than a byte. */
  readonly endian?: Endian;
}
