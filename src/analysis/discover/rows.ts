import type { Endian } from "../../schema/types.js";

/** One message to learn from. */
export interface Sample {
  readonly bytes: Uint8Array;
  /** When it was sent, from any start. */
  readonly seconds?: number;
  /** Messages with the same sender and receiver are compared with each other in order. */
  readonly sender?: string;
  readonly receiver?: string;
  /** The end that opened the conversation sent it. */
  readonly isFromClient?: boolean;
  /** Its number among all messages, and that of the latest message from the other end. */
  readonly id?: number;
  readonly answers?: number;
}

/** A stretch of a sample. Inference works on lists of rows that are lined up at their starts, in capture order. */
export interface Row {
  readonly sample: Sample;
  readonly start: number;
  readonly end: number;
}

export const rowOf = (sample: Sample): Row => ({ sample, start: 0, end: sample.bytes.length });
export const sizeOf = ({ start, end }: Row): number => end - start;
export const byteAt = ({ sample, start }: Row, offset: number): number => sample.bytes[start + offset];
export const bytesOf = ({ sample, start, end }: Row): Uint8Array => sample.bytes.subarray(start, end);

export function cut(row: Row, from: number, to = sizeOf(row)): Row {
  return { sample: row.sample, start: row.start + from, end: row.start + to };
}

export const cutAll = (rows: readonly Row[], from: number, to?: number): Row[] => rows.map((row) => cut(row, from, to));

export const shortest = (rows: readonly Row[]): number =>
  rows.reduce((size, row) => Math.min(size, sizeOf(row)), Number.POSITIVE_INFINITY);
export const longest = (rows: readonly Row[]): number => rows.reduce((size, row) => Math.max(size, sizeOf(row)), 0);
export const isOneSize = (rows: readonly Row[]): boolean => rows.every((row) => sizeOf(row) === sizeOf(rows[0]));

/** Where an offset lies in the message, if that is the same in every row. */
export function positionOf(rows: readonly Row[], offset: number): number | undefined {
  return rows.every(({ start }) => start === rows[0].start) ? rows[0].start + offset : undefined;
}

/** Exact up to 53 bits, and the nearest number beyond. */
export function integerAt(row: Row, offset: number, size: number, endian: Endian, isSigned = false): number {
  const [top, step] = endian === "big" ? [offset, 1] : [offset + size - 1, -1];
  let value = isSigned ? (byteAt(row, top) << 24) >> 24 : byteAt(row, top);
  for (let n = 1; n < size; n++) value = value * 256 + byteAt(row, top + n * step);
  return value;
}

const floatBytes = new DataView(new ArrayBuffer(8));

export function floatAt(row: Row, offset: number, size: number, endian: Endian): number {
  for (let n = 0; n < size; n++) floatBytes.setUint8(n, byteAt(row, offset + n));
  return size === 4 ? floatBytes.getFloat32(0, endian === "little") : floatBytes.getFloat64(0, endian === "little");
}

/** Each row that has one, paired with the row before it between the same two ends. */
export function successions(rows: readonly Row[]): [before: Row, after: Row][] {
  const latest = new Map<string | undefined, Map<string | undefined, Row>>();
  const pairs: [Row, Row][] = [];
  for (const row of rows) {
    const { sender, receiver } = row.sample;
    const byReceiver = latest.get(sender) ?? new Map<string | undefined, Row>();
    const before = byReceiver.get(receiver);
    if (before) pairs.push([before, row]);
    latest.set(sender, byReceiver.set(receiver, row));
  }
  return pairs;
}
