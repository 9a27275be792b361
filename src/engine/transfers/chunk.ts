import { memoize } from "../../schema/memoize.js";
import { fieldAt, type MessageType, type TransferType } from "../../schema/model.js";
import { compileNumber, compileSelector } from "../../schema/reader.js";
import { SlotCache } from "../../schema/slot-cache.js";
import type { Probe } from "../../schema/steps.js";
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

/** Reads the chunks of one transfer from one type of message. */
export interface ChunkReader {
  readonly transfer: TransferType;
  /** Returns undefined if the chunk lies outside its file. */
  read(message: Message): Chunk | undefined;
}

function compileReader(transfer: TransferType, type: MessageType): ChunkReader {
  const { schema, variant } = transfer;
  const offsetOf = compileNumber(type.protocol, type.chunkOffsets.get(schema) as Probe);
  const names = [schema.length, schema.data, schema.total].filter((name) => typeof name === "string");
  const select = compileSelector(
    type,
    names.map((name) => [fieldAt(type.fields, name)]),
  );
  const unit = variant ? 1 : (schema.offsetUnit ?? 1);
  const read = (message: Message): Chunk | undefined => {
    const { bytes, start, end, context, missing } = message;
    const fields = (missing === 0 && select(bytes, start, end, context, 0)) || message.fields;
    const place = offsetOf(bytes, start, end, context) * unit;
    const length = fields[schema.length] as number;
    const total = typeof schema.total === "number" ? schema.total : (fields[schema.total] as number);
    // A number shows only that the chunks from 1 up to it come first, and none of them is shorter than this one.
    const leastEnd = variant ? Math.max(1, place) * length : place + length;
    // Written so that a field which the message was too short for makes it false.
    if (!(place >= 0 && length > 0 && leastEnd <= total)) return undefined;
    const data = (fields[schema.data] ?? NO_BYTES) as Uint8Array;
    const room = data.length + missing;
    if (variant && length > room) return undefined;
    return { place, length, total, room, data: data.length > length ? data.subarray(0, length) : data };
  };
  return { transfer, read };
}

/** For the types that are chunks. */
export const chunkReaders = new SlotCache(
  memoize((type: MessageType) => {
    const transfer = type.protocol.transfers.find(({ schema }) => type.chunkOffsets.has(schema));
    return compileReader(transfer as TransferType, type);
  }),
);
