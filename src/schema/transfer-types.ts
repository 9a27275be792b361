// The part of the schema language that describes files sent in chunks.
import type { Described, Encoding } from "./types.js";

export type ContentSchema =
  /** `headline` holds keys of `section` that tell one file from another. */
  | {
      readonly format: "ini";
      readonly encoding: Encoding;
      readonly section: string;
      readonly headline: readonly string[];
    }
  /** One byte per cell, row by row; `colors` are indexed by its value. */
  | { readonly format: "grid"; readonly width: number; readonly colors: readonly string[] };

/** A file that travels in chunks. `length`, `total` and `data` name fields of the chunk message. */
export interface TransferSchema extends Described {
  /** Also the file extension. */
  readonly name: string;
  readonly message: string;
  /**
   * A looser message with the same fields, for senders whose chunks differ from `message`. `offset` is then a chunk's
   * number, and a file is whole once chunks that are numbered from 0 or 1 add up to `total`.
   */
  readonly variant?: string;
  /** An expression. The chunk starts at `offset * offsetUnit`. */
  readonly offset: string;
  readonly offsetUnit?: number;
  /** How many bytes of `data` belong to the file. */
  readonly length: string;
  readonly total: string | number;
  readonly data: string;
  /** The bytes in a full chunk, if `data` has no fixed size. */
  readonly chunkSize?: number;
  readonly content?: ContentSchema;
  /** The receiver's first unknown message with these header values after a whole file is shown as this, inferred. */
  readonly acknowledgement?: {
    readonly name: string;
    readonly match: Readonly<Record<string, number>>;
    readonly guess?: Readonly<Record<string, number>>;
  };
}
