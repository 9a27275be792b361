// Readings of a block's columns as integers, floats and addresses.
import type { Endian } from "../../../schema/types.js";
import { floatAt, integerAt } from "../rows.js";
import { bitsOf, damped, share, spread, variety } from "../statistics.js";
import type { Block } from "./block.js";
import type { Reading } from "./reading.js";
import { seamEvidence } from "./seams.js";

/** For each size of integer, how often its values need 0, 1, 2... bytes. */
const BYTES_NEEDED: Readonly<Record<number, readonly number[]>> = {
  1: [0.2, 0.8],
  2: [0.14, 0.38, 0.48],
  4: [0.14, 0.22, 0.21, 0.18, 0.25],
  8: [0.06, 0.08, 0.04, 0.04, 0.12, 0.16, 0.1, 0.08, 0.32],
};
/** A seam is judged by at most this many bytes above it. */
const MAX_DEPTH = 3;

export class NumberReader {
  private readonly seams = new Map<number, number>();
  /** From a byte to the next higher one. */
  private readonly step: 1 | -1;

  constructor(
    private readonly block: Block,
    private readonly endian: Endian,
  ) {
    this.step = endian === "little" ? 1 : -1;
  }

  readingsAt(offset: number): Reading[] {
    const sizes = [1, 2, 4, 8].filter((size) => offset + size <= this.block.size);
    const floats = sizes.flatMap((size) => (size >= 4 && this.float(offset, size)) || []);
    return [...sizes.map((size) => this.integer(offset, size)), ...floats];
  }

  private integer(offset: number, size: number): Reading {
    const { block, step } = this;
    const lowest = this.lowestOf(offset, size);
    let needed = size;
    while (needed > 0 && block.isZero(lowest + (needed - 1) * step)) needed--;
    let evidence = -bitsOf(BYTES_NEEDED[size][needed]);
    // A round number pays for its zeros once.
    let first = 0;
    while (first < needed - 2 && block.isZero(lowest + first * step) && block.isZero(lowest + (first + 1) * step))
      first++;
    for (let n = first; n < needed - 1; n++) evidence += this.seam(lowest + n * step, needed - 1 - n);
    // A byte that is always 0 does not lie between two that move.
    for (let at = offset + 1; at < offset + size - 1; at++)
      if (block.isZero(at) && !block.isConstant(at - 1) && !block.isConstant(at + 1)) evidence -= 6;
    // Unused fields come in runs.
    if (needed === 0 && size > 1 && offset >= size && this.isZeros(offset - size, size)) evidence += 1.3;
    if (needed > 1) evidence += this.roundness(offset, size);
    if (size >= 4 && needed > size / 2 && this.hasTwin(offset, size)) evidence += size / 2;
    if (size === 8 && needed === 4 && this.isNearlyFull(lowest + 3 * step)) evidence += 5;
    if (
      size === 8 &&
      needed > 5 &&
      areDates(spread(block.rows, 8).map((row) => integerAt(row, offset, size, this.endian)))
    )
      evidence += 6;
    if (needed === 2 && size === 2 && this.holdsTopFlags(lowest)) evidence = Math.max(evidence, 2.5);
    if (needed > 0 && needed < size && this.wantsHigherByte(lowest + (needed - 1) * step)) evidence -= 2;
    return { form: "integer", offset, size, evidence, endian: size > 1 ? this.endian : undefined };
  }

  private isZeros(offset: number, size: number): boolean {
    return this.block.values.slice(offset, offset + size).every((values) => values.length === 1 && values[0] === 0);
  }

  private lowestOf(offset: number, size: number): number {
    return this.step > 0 ? offset : offset + size - 1;
  }

  private seam(low: number, bytesAbove: number): number {
    const depth = Math.min(bytesAbove, MAX_DEPTH);
    const key = low * 4 + depth;
    if (!this.seams.has(key)) this.seams.set(key, seamEvidence(this.block, low, this.step, depth));
    return this.seams.get(key) as number;
  }

  /** A byte that takes its whole range would spill into the zeros above it, if they were part of its number. */
  private wantsHigherByte(top: number): boolean {
    const values = this.block.values[top];
    return values.length > 4 && Math.max(...values) >= 250;
  }

  /** A quantity that climbs into the top byte of 32 bits, as a fine clock does within minutes, is given more room. */
  private isNearlyFull(top: number): boolean {
    const values = this.block.values[top];
    const isFloat = share(values, (byte) => isEverydayExponent(byte, 4)) >= 0.7;
    return values.length > 2 && !isFloat && this.block.values[top - this.step].length > values.length;
  }

  /** A neighbour of the same size that begins with the same two bytes: two times, say, or two prices. */
  private hasTwin(offset: number, size: number): boolean {
    const { columns } = this.block;
    const top = this.lowestOf(offset, size) + (size - 1) * this.step;
    const [first, second] = [columns[top], columns[top - this.step]];
    const recursAt = (distance: number): boolean => {
      if (offset + distance < 0 || offset + distance + size > columns.length) return false;
      const [third, fourth] = [columns[top + distance], columns[top + distance - this.step]];
      const alike = first.filter((byte, n) => byte !== second[n] && byte === third[n] && second[n] === fourth[n]);
      return alike.length > first.length / 2;
    };
    return (recursAt(size) || recursAt(-size)) && !recursAt(size / 2) && !recursAt(-size / 2);
  }

  /** A small number whose word has a flag or two in its top bits, such as 0x0005 and 0x8005. */
  private holdsTopFlags(lowest: number): boolean {
    const [lows, highs] = [this.block.values[lowest], this.block.values[lowest + this.step]];
    return highs.includes(0) && highs.every((high) => (high & 0x3f) === 0) && lows.length > 1;
  }

  /** People choose numbers like 700 and 30,000, and clocks count whole milliseconds in microseconds. */
  private roundness(offset: number, size: number): number {
    const rows = spread(this.block.rows, 12);
    const values = new Set(rows.map((row) => Math.abs(integerAt(row, offset, size, this.endian, true))));
    const large = [...values].filter((value) => value >= 100 && value < Number.MAX_SAFE_INTEGER);
    const unit = [1000, 100, 10].find((each) => large.every((value) => value % each === 0));
    return unit && large.length ? Math.max(0, damped(large.length * Math.log2(unit) - 2.5)) : 0;
  }

  private float(offset: number, size: number): Reading | undefined {
    const { block, endian, step } = this;
    const lowest = this.lowestOf(offset, size);
    const top = lowest + (size - 1) * step;
    if (block.isZero(top) || share(block.values[top], (byte) => isEverydayExponent(byte, size)) < 0.7) return undefined;
    const all = [...new Set(block.rows.map((row) => floatAt(row, offset, size, endian)))];
    const values = all.filter(Boolean);
    // The usual "not a number" is 7f c0 00 00.
    if (values.length === 0 && all.includes(Number.NaN) && block.isZero(lowest) && block.isZero(lowest + step))
      return { form: "float", offset, size, endian, evidence: 4 };
    if (values.length === 0 || share(values, (value) => Math.abs(value) > 1e-12 && Math.abs(value) < 1e12) < 0.95)
      return undefined;
    // A quarter of all bytes pass for an exponent, so each further one that does is evidence.
    const exponents = block.values[top].filter((byte) => byte & 0x7f).length;
    const typical = Math.abs(Math.log10(Math.abs(values[values.length >> 1])) - 0.5);
    let evidence = Math.min(6, 1.5 * exponents) - 1.5 - Math.max(0, typical - 3);
    const isRound = values.every((value) => Math.abs(Number(value.toPrecision(4)) / value - 1) < 1e-7);
    if (isRound) evidence += 4 + Math.min(values.length, 6);
    const isFine = [2, 3].every((n) => block.values[top - (n - 1) * step].length >= Math.min(24, values.length / 2));
    for (let n = 0; n < size - 1; n++) {
      const seam = this.seam(lowest + n * step, size - 1 - n);
      // Once the fraction is seen to be noise, it does not matter how many of its low bits are used.
      const isExcused = values.length > 4 && (isFine || (exponents > 1 && block.isZero(lowest + n * step)));
      evidence += isExcused ? Math.max(seam, 1) : isRound ? Math.max(seam, 0) : seam;
    }
    return { form: "float", offset, size, endian, evidence };
  }
}

/** A date of our time: in milli-, micro- or nanoseconds since 1970, or in Windows' tenths of microseconds since 1601. */
function isDate(value: number): boolean {
  const secondsSince1970 = [value / 1e3, value / 1e6, value / 1e9, value / 1e7 - 11_644_473_600];
  return secondsSince1970.some((seconds) => seconds > 6e8 && seconds < 2.2e9);
}

/** One 64-bit number in eleven is a date in nanoseconds, so it takes several of those. */
export function areDates(values: readonly number[]): boolean {
  const used = new Set(values.filter(Boolean));
  return used.size > 0 && [...used].every((value) => isDate(value) && (value < 2e17 || used.size > 2));
}

function isEverydayExponent(topByte: number, size: number): boolean {
  const exponent = topByte & 0x7f;
  return (
    exponent === 0 ||
    exponent === 0x7f ||
    (size === 4 ? exponent >= 0x2b && exponent <= 0x53 : exponent >= 0x3d && exponent <= 0x42)
  );
}

/** How unlikely it is by chance that four bytes begin like an address on a private network. */
function addressBits([first, second, third, last]: readonly number[]): number {
  if (first === 192 && second === 168) return 12;
  if (first === 172 && second >= 16 && second < 32) return 9;
  if (first === 169 && second === 254) return 10;
  if ((first === 127 || first === 200) && second === 0 && third === 0 && last > 0) return 9;
  if (first === 255 && second === 255 && third === 255 && last === 0) return 3;
  return first === 10 && last > 0 ? 2 : 0;
}

export function addressReading(block: Block, offset: number): Reading | undefined {
  if (offset + 4 > block.size || block.isZero(offset)) return undefined;
  const addresses = spread(block.rows, 32)
    .map((row) => [0, 1, 2, 3].map((n) => integerAt(row, offset + n, 1, "big")))
    .filter((address) => address.some(Boolean));
  const bits = addresses.map(addressBits);
  if (share(bits, (each) => each > 0) < 0.5) return undefined;
  const evidence = Math.max(...bits);
  // One byte says little, since 10 is also a small number.
  if (evidence < 3 && block.values[offset + 1].length > 4) return undefined;
  return {
    form: "address",
    offset,
    size: 4,
    evidence: evidence + (evidence < 3 ? 0 : 2 * Math.log2(variety(addresses, String))),
  };
}
