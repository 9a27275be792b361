// The ways in which a run of bytes can be read, to try before one is written into the schema.
import { formatIpv4, formatMac } from "../../src/net/address.js";
import { decodeText, hexText, printable } from "../../src/schema/text.js";
import type { Endian } from "../../src/schema/types.js";

/** Bytes of a message's body, from `from` up to but without `to`. The header lies before 0. */
export interface ByteSpan {
  readonly from: number;
  readonly to: number;
}

export interface Reading {
  /** As a schema writes it. */
  readonly type: string;
  /** Only where it matters. */
  readonly endian?: Endian;
  readonly read: (bytes: Uint8Array) => number | bigint | string;
}

const INTEGER_SIZES = [1, 2, 3, 4, 8];
const MAX_BYTES_SHOWN = 32;

const scratch = new DataView(new ArrayBuffer(8));

/** Puts the bytes at the low end of `scratch`, the high byte first. */
function load(bytes: Uint8Array, endian: Endian | undefined): DataView {
  const size = bytes.length;
  scratch.setFloat64(0, 0);
  for (let n = 0; n < size; n++) scratch.setUint8(8 - size + n, bytes[endian === "little" ? size - 1 - n : n]);
  return scratch;
}

function numberReadings(size: number, endian: Endian | undefined): Reading[] {
  const spare = 32 - 8 * size;
  const readers: Record<string, (view: DataView) => number | bigint> =
    size === 8
      ? { u64: (view) => view.getBigUint64(0), i64: (view) => view.getBigInt64(0), f64: (view) => view.getFloat64(0) }
      : {
          [`u${8 * size}`]: (view) => view.getUint32(4),
          [`i${8 * size}`]: (view) => (view.getInt32(4) << spare) >> spare,
          ...(size === 4 && { f32: (view) => view.getFloat32(4) }),
        };
  return Object.entries(readers).map(([type, read]) => ({ type, endian, read: (bytes) => read(load(bytes, endian)) }));
}

function textOf(bytes: Uint8Array): string {
  const end = bytes.indexOf(0);
  return `"${printable(decodeText(bytes, 0, end < 0 ? bytes.length : end, "latin1"))}"`;
}

/** Those in the protocol's own byte order come first. */
export function readingsOf(size: number, usual: Endian): Reading[] {
  const endians =
    size === 1 ? [undefined] : usual === "little" ? (["little", "big"] as const) : (["big", "little"] as const);
  return [
    ...(INTEGER_SIZES.includes(size) ? endians.flatMap((endian) => numberReadings(size, endian)) : []),
    ...(size === 4 ? [{ type: "ipv4", read: (bytes: Uint8Array) => formatIpv4(bytes, 0) }] : []),
    ...(size === 6 ? [{ type: "mac", read: (bytes: Uint8Array) => formatMac(bytes, 0) }] : []),
    { type: "text", read: textOf },
    {
      type: "bytes",
      read: (bytes) => hexText(bytes.subarray(0, MAX_BYTES_SHOWN)) + (size > MAX_BYTES_SHOWN ? "…" : ""),
    },
  ];
}

export function isNumeric({ type }: Pick<Reading, "type">): boolean {
  return /^[uif]\d/.test(type);
}

export function labelOf({ type, endian }: Pick<Reading, "type" | "endian">): string {
  return endian ? `${type} ${endian}` : type;
}

export function valueText(value: number | bigint | string): string {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return String(value);
  return Math.abs(value) >= 1e9 ? value.toExponential(3) : String(Number(value.toPrecision(6)));
}
