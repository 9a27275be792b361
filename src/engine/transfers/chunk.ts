import type { TransferType } from "../../schema/model.js";
import type { Message } from "../events.js";

const NO_BYTES = new Uint8Array(0);

/** What a message says of its part of a file. */
export interface Chunk {
  /** Its offset in the file; or its number, in a transfer that has a variant. */
  readonly place: number;
  readonly length: number;
  /** The size of the whole file. */
  readonly total: number;
  /** As much of its `length` bytes as the capture holds. */
  readonly data: Uint8Array;
  /** The size of its data field, with any padding. */
  readonly room: number;
}

/** Returns undefined if the chunk lies outside its file. */
export function readChunk({ schema }: TransferType, { fields, missing }: Message): Chunk | undefined {
  const place = (fields[schema.offset] as number) * (schema.offsetUnit ?? 1);
  const length = fields[schema.length] as number;
  const total = typeof schema.total === "number" ? schema.total : (fields[schema.total] as number);
  // Written so that a field which the message was too short for makes it false.
  if (!(place >= 0 && length > 0 && place + length <= total)) return undefined;
  const data = (fields[schema.data] ?? NO_BYTES) as Uint8Array;
  return {
    place,
    length,
    total,
    room: data.length + missing,
    data: data.length > length ? data.subarray(0, length) : data,
  };
}
