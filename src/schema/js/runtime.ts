// What printed decoders call.
import { formatIpv4, formatMac } from "../../net/address.js";
import { addressNumber } from "../addresses.js";
import { type Checksum, checksumOf } from "../checksums.js";
import { floorDivide, modulo, shiftCount } from "../lower/ranges.js";
import type { Protocol } from "../model.js";
import { decodeText } from "../text.js";

/** What the last reading found besides its result. It is kept here so that a reading allocates nothing for it. */
export const outcome = {
  /** After a success: where the header and the body end. */
  end: 0,
  /** After a success: what is wrong with a checksum. */
  badChecksum: undefined as string | undefined,
  /** Set by a reading that fails for lack of bytes, rather than for what they hold. The caller clears it. */
  isShort: false,
};

export const NO_BYTES = new Uint8Array(0);
const scratch = new DataView(new ArrayBuffer(8));

export const keyedName = (name: string, key: number): string => `${name}[${key}]`;

/** Where `wanted` first lies in `bytes[from .. to]`, tried every `stride` bytes; or -1. */
export function findBytes(bytes: Uint8Array, from: number, to: number, wanted: Uint8Array, stride = 1): number {
  for (let at = from; at + wanted.length <= to; at += stride) {
    if (bytes[at] === wanted[0] && hasAt(bytes, at, to, wanted)) return at;
  }
  return -1;
}

export function hasAt(bytes: Uint8Array, at: number, end: number, wanted: Uint8Array): boolean {
  if (end - at < wanted.length) return false;
  for (let n = 0; n < wanted.length; n++) if (bytes[at + n] !== wanted[n]) return false;
  return true;
}

export function sameBytes(first: Uint8Array, second: Uint8Array): boolean {
  return first.length === second.length && hasAt(first, 0, first.length, second);
}

/** Where a message's terminator starts, or without one its end. */
function contentEnd({ framing }: Protocol, bytes: Uint8Array, start: number, end: number): number {
  if (framing.kind !== "terminator") return end;
  const at = end - framing.terminator.length;
  return at >= start && hasAt(bytes, at, end, framing.terminator) ? at : end;
}

/** Where the room for a message's header and body ends. The capture lacks the last `missing` bytes. */
export function bodyEnd(protocol: Protocol, bytes: Uint8Array, start: number, end: number, missing: number): number {
  const last = contentEnd(protocol, bytes, start, end);
  return Math.max(start, Math.min(last, last + missing - protocol.trailer.size));
}

/** The checksum of a part of the message, in which the `size` bytes at `own` count as zeros. NaN if there is no such part. */
export function checksumIn(
  checksum: Checksum,
  message: Uint8Array,
  from: number,
  to: number,
  own: number,
  size: number,
): number {
  if (from < 0 || from > to || to > message.length) return Number.NaN;
  const isInside = own < to && own + size > from;
  return checksumOf(checksum, isInside ? Uint8Array.from(message).fill(0, own, own + size) : message, from, to);
}

/** Bits that start `spare` bits before the byte at `at`. At most 53. */
function bitsAt(bytes: Uint8Array, at: number, spare: number, count: number, isLittle: boolean): number {
  let value = 0;
  for (let done = 0, index = spare > 0 ? at - 1 : at, left = spare || 8; done < count; index++, left = 8) {
    const size = Math.min(left, count - done);
    const piece = (bytes[index] >> (isLittle ? 8 - left : left - size)) & ((1 << size) - 1);
    value = isLittle ? value + piece * 2 ** done : value * (1 << size) + piece;
    done += size;
  }
  return value;
}

export const READ_SCOPE = {
  outcome,
  NO_BYTES,
  /** Shared, because a message can have a great many empty lists. */
  NO_ELEMENTS: Object.freeze([]),
  addressNumber,
  bitsAt,
  bodyEnd,
  contentEnd,
  decodeText,
  findBytes,
  floorDivide,
  formatIpv4,
  formatMac,
  hasAt,
  keyedName,
  modulo,
  sameBytes,
  shiftCount,
  quotient: (left: number, right: number): number => (right === 0 ? 0 : Math.floor(left / right) + 0),
  remainder(left: number, right: number): number {
    const rest = right === 0 ? 0 : left % right;
    return rest !== 0 && rest < 0 !== right < 0 ? rest + right : rest + 0;
  },
  powerOf2: (count: number): number => 2 ** Math.max(0, Math.min(64, count)),
  bitCount(value: number | bigint): number {
    let count = 0;
    if (typeof value === "number" && value >>> 0 === value) for (let rest = value | 0; rest; rest &= rest - 1) count++;
    else for (let rest = BigInt.asUintN(64, BigInt(value)); rest; rest &= rest - 1n) count++;
    return count;
  },
  startsWith: (whole: string | Uint8Array, start: string & Uint8Array): boolean =>
    typeof whole === "string" ? whole.startsWith(start) : hasAt(whole, 0, whole.length, start),
  signed: (value: number, count: number): number => (value >= 2 ** (count - 1) ? value - 2 ** count : value),
  wideBitsAt(bytes: Uint8Array, at: number, spare: number, count: number, isLittle: boolean): bigint {
    const first = BigInt(bitsAt(bytes, at, spare, 32, isLittle));
    const second = BigInt(bitsAt(bytes, at + 4, spare, count - 32, isLittle));
    return isLittle ? (second << 32n) | first : (first << BigInt(count - 32)) | second;
  },
  floatAt(bytes: Uint8Array, at: number, size: number, isLittle: boolean): number {
    for (let n = 0; n < size; n++) scratch.setUint8(n, bytes[at + n]);
    return size === 4 ? scratch.getFloat32(0, isLittle) : scratch.getFloat64(0, isLittle);
  },
  /** More than is there if the bytes end first, and -1 if it has more than `count` bits. */
  varintSize(bytes: Uint8Array, at: number, end: number, count: number, isLittle: boolean): number {
    const most = Math.ceil(count / 7);
    let size = 1;
    while (size <= most && at + size <= end && bytes[at + size - 1] >= 0x80) size++;
    if (size > most) return -1;
    return size === most && at + size <= end && (bytes[isLittle ? at + size - 1 : at] & 0x7f) >> (count % 7)
      ? -1
      : size;
  },
  varintAt(bytes: Uint8Array, at: number, size: number, isLittle: boolean): number {
    let value = 0;
    for (let n = 0; n < size; n++) value = value * 128 + (bytes[isLittle ? at + size - 1 - n : at + n] & 0x7f);
    return value;
  },
  wideVarintAt(bytes: Uint8Array, at: number, size: number, isLittle: boolean): bigint {
    let value = 0n;
    for (let n = 0; n < size; n++) value = value * 128n + BigInt(bytes[isLittle ? at + size - 1 - n : at + n] & 0x7f);
    return value;
  },
  fromZigzag: (value: number): number => (value % 2 ? -(value + 1) / 2 : value / 2),
  wideFromZigzag: (value: bigint): bigint => (value >> 1n) ^ -(value & 1n),
  /** Undefined if the bytes are no number that fits. */
  decimalAt(bytes: Uint8Array, from: number, to: number): number | undefined {
    const text = to - from <= 64 ? decodeText(bytes, from, to, "latin1") : "";
    const value = /^-?\d+$/.test(text) ? Number(text) + 0 : Number.NaN;
    return value >= -(2 ** 31) && value < 2 ** 32 ? value : undefined;
  },
  /** Where text in a box of fixed size ends. A character has `width` bytes. */
  textEnd(bytes: Uint8Array, from: number, to: number, width: number): number {
    let at = from;
    while (at + width <= to && (bytes[at] !== 0 || bytes[at + width - 1] !== 0)) at += width;
    return at + width <= to ? at : to;
  },
  isZero(bytes: Uint8Array, from: number, to: number): boolean {
    for (let at = from; at < to; at++) if (bytes[at] !== 0) return false;
    return true;
  },
  /** What is wrong with a checksum, if anything. */
  checksumProblem(
    path: string,
    value: number,
    count: number,
    ...range: Parameters<typeof checksumIn>
  ): string | undefined {
    const right = checksumIn(...range) % 2 ** count;
    if (right === value) return undefined;
    if (Number.isNaN(right)) return `${path} covers bytes that the message lacks`;
    return `${path} is 0x${value.toString(16)}, but should be 0x${right.toString(16)}`;
  },
};
