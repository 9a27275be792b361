/** How a field's values behave. */
export type Kind =
  "constant" | "enum" | "counter" | "tick" | "length" | "signed" | "unsigned" | "float" | "text" | "address" | "bytes";

/** What a field is for. */
export type Meaning =
  | "type"
  | "length"
  | "count"
  | "flags"
  | "checksum"
  | "sequence"
  | "ack"
  | "echo"
  | "position"
  | "date"
  | "host"
  | "setting"
  | "padding";

export interface Claim {
  readonly meaning: Meaning;
  readonly evidence: string;
  /** The evidence would also fit something else, or there is little of it. */
  readonly isTentative?: boolean;
}

export const percent = (share: number): string => `${Math.round(100 * share)}%`;
export const rounded = (value: number): number => Number(value.toPrecision(3));
