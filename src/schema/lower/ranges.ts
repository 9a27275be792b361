// The values that an operation can give, worked out from those of its operands. They decide how wide it must be.
import type { Arithmetic, Kind, Range } from "../expression.js";

export const NO_RANGE: Range = [0n, 0n];
export const OFFSETS: Range = [0n, 2n ** 24n];

export function rangeOfBits(count: number, isSigned: boolean): Range {
  const span = 2n ** BigInt(count);
  return isSigned ? [-span / 2n, span / 2n - 1n] : [0n, span - 1n];
}

/** What is remembered or carried, and what decimal text can hold. */
export const ANY_32_BITS: Range = [-(2n ** 31n), 2n ** 32n - 1n];
const SAFE: Range = [BigInt(Number.MIN_SAFE_INTEGER), BigInt(Number.MAX_SAFE_INTEGER)];

export const isWithin = (inner: Range, outer: Range): boolean => inner[0] >= outer[0] && inner[1] <= outer[1];

export function spanOf(...values: bigint[]): Range {
  values.sort((a, b) => Number(a - b));
  return [values[0], values[values.length - 1]];
}

/** The narrowest kind that holds a range, if any does. */
export function kindFor(range: Range): Kind | undefined {
  if (isWithin(range, SAFE)) return "integer";
  if (isWithin(range, rangeOfBits(64, false))) return "uint64";
  return isWithin(range, rangeOfBits(64, true)) ? "int64" : undefined;
}

export function floorDivide(left: bigint, right: bigint): bigint {
  if (right === 0n) return 0n;
  return left / right - (left % right !== 0n && left < 0n !== right < 0n ? 1n : 0n);
}

export const modulo = (left: bigint, right: bigint): bigint => right && left - right * floorDivide(left, right);
export const shiftCount = (count: bigint): bigint => (count < 0n ? 0n : count > 64n ? 64n : count);

const EXACT: Record<Arithmetic, (left: bigint, right: bigint) => bigint> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": floorDivide,
  "%": modulo,
  "&": (left, right) => left & right,
  "|": (left, right) => left | right,
  "^": (left, right) => left ^ right,
  "<<": (left, right) => left << shiftCount(right),
  ">>": (left, right) => left >> shiftCount(right),
};

/** The bits that a range's values need, without a sign. */
function bitsIn([low, high]: Range): number {
  return spanOf(high, -1n - low, 0n)[1].toString(2).length;
}

export function rangeOf(op: Arithmetic, left: Range, right: Range): Range {
  const corners = spanOf(...left.flatMap((a) => right.map((b) => EXACT[op](a, b))));
  if (left[0] === left[1] && right[0] === right[1]) return corners;
  if (op === "%") return spanOf(0n, right[0] < 0n ? right[0] + 1n : 0n, right[1] > 0n ? right[1] - 1n : 0n);
  // A divisor that can be near 0 gives the largest results there, not at its ends.
  if (op === "/" && right[0] <= 0n) return spanOf(0n, ...left, ...(right[0] < 0n ? left.map((end) => -end) : []));
  if (op !== "&" && op !== "|" && op !== "^") return corners;
  const unsigned = [left, right].filter(([low]) => low >= 0n);
  if (op === "&" && unsigned.length > 0) return [0n, spanOf(...unsigned.map(([, high]) => high))[0]];
  const count = Math.max(bitsIn(left), bitsIn(right));
  return unsigned.length === 2 ? rangeOfBits(count, false) : rangeOfBits(count + 1, true);
}
