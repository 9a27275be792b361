// The ways to read some bytes of every sample, each with the bits per message that it takes to describe them. The true
// fields are taken to be the reading of the whole body that needs the fewest.
import { formatIpv4 } from "../../net/address.js";
import { MAX_SAMPLES, type Sample } from "./groups.js";
import { bitsPerValue, magnitude, mean, meanMagnitude, share, tallied } from "./statistics.js";

/** Programs mostly send small numbers, so a large one costs a little even if it never changes. */
const BITS_PER_MAGNITUDE = 0.15;
/** Likewise, counters mostly start low. */
const BITS_PER_START_MAGNITUDE = 0.04;
const LOCAL_ADDRESS = /^(10|127|172\.(1[6-9]|2\d|3[01])|192\.168|200\.0\.0)\./;

export interface Reading {
  readonly type: string;
  readonly size: number;
  readonly bits: number;
  /** It is best described by the steps from one message to the next. */
  readonly isStepping?: boolean;
}

export function integerAt(
  body: Uint8Array,
  offset: number,
  size: number,
  isLittle: boolean,
  isSigned: boolean,
): number {
  let value = 0;
  for (let n = 0; n < size; n++) value = (value << 8) | body[offset + (isLittle ? size - 1 - n : n)];
  return isSigned ? signedOf(value, size) : value >>> 0;
}

const signedOf = (value: number, size: number): number => (value << (32 - 8 * size)) >> (32 - 8 * size);

const floatBytes = new DataView(new ArrayBuffer(8));

export function floatAt(body: Uint8Array, offset: number, size: number, isLittle: boolean): number {
  for (let n = 0; n < size; n++) floatBytes.setUint8(n, body[offset + n]);
  return size === 4 ? floatBytes.getFloat32(0, isLittle) : floatBytes.getFloat64(0, isLittle);
}

const scratch = new Float64Array(MAX_SAMPLES);

/** The change since the sender's previous message, allowing for a wrap. It is valid until the next column is read. */
export function stepsOf(samples: readonly Sample[], offset: number, size: number, isLittle: boolean): Float64Array {
  let count = 0;
  for (const { body, previous } of samples) {
    if (!previous) continue;
    const step = integerAt(body, offset, size, isLittle, true) - integerAt(previous, offset, size, isLittle, true);
    scratch[count++] = signedOf(step, size);
  }
  return scratch.subarray(0, count);
}

const cost = (values: Float64Array): number => bitsPerValue(values) + BITS_PER_MAGNITUDE * meanMagnitude(values);

/** One integer of every sample. It is valid until the next column is read. */
function column(
  samples: readonly Sample[],
  offset: number,
  size: number,
  isLittle: boolean,
  isSigned = false,
): Float64Array {
  const values = scratch.subarray(0, samples.length);
  for (let n = 0; n < values.length; n++) values[n] = integerAt(samples[n].body, offset, size, isLittle, isSigned);
  return values;
}

export function integerReading(
  samples: readonly Sample[],
  offset: number,
  size: 1 | 2 | 4,
  isLittle: boolean,
): Reading {
  const values = column(samples, offset, size, isLittle);
  let [lowest, highest] = [values[0], values[0]];
  for (let n = 1; n < values.length; n++) {
    lowest = Math.min(lowest, values[n]);
    highest = Math.max(highest, values[n]);
  }
  const plainBits = cost(values);
  const signedBits =
    signedOf(highest, size) < 0 ? cost(column(samples, offset, size, isLittle, true)) + 0.5 : Number.POSITIVE_INFINITY;
  const steps = stepsOf(samples, offset, size, isLittle);
  const stepBits =
    steps.length >= samples.length / 2 && steps.some(Boolean)
      ? cost(steps) + BITS_PER_START_MAGNITUDE * magnitude(lowest) + (8 * size) / samples.length
      : Number.POSITIVE_INFINITY;
  const type = `${signedBits < plainBits ? "i" : "u"}${8 * size}` as string;
  return {
    type,
    size,
    bits: Math.min(plainBits, signedBits, stepBits),
    isStepping: stepBits < Math.min(plainBits, signedBits),
  };
}

/** Whether 98% of the values that are not 0 have an everyday size. */
function holdsFloats(samples: readonly Sample[], offset: number, size: number, isLittle: boolean): boolean {
  let [everyday, odd] = [0, 0];
  for (const { body } of samples) {
    const value = Math.abs(floatAt(body, offset, size, isLittle));
    if (value > 1e-6 && value < 1e9) everyday++;
    else if (value !== 0 && 50 * ++odd > samples.length) return false;
  }
  return everyday > 0 && 49 * odd <= everyday;
}

/** `asIntegers` is what the same bytes cost as integers. A float is priced just below that, so that it is not split. */
export function floatReading(
  samples: readonly Sample[],
  offset: number,
  size: 4 | 8,
  isLittle: boolean,
  asIntegers: number,
): Reading | undefined {
  const looksLikeFloats = (at: number, width: number): boolean => holdsFloats(samples, at, width, isLittle);
  if (!looksLikeFloats(offset, size)) return undefined;
  const values = samples.map(({ body }) => floatAt(body, offset, size, isLittle));
  const isRound = values.every(
    (value) => Math.abs(Number(value.toPrecision(4)) / (value || 1) - 1) < 1e-7 || value === 0,
  );
  const [low, high] = isLittle ? [offset, offset + size / 2] : [offset + size / 2, offset];
  const halves = (at: number): Float64Array => column(samples, at, size / 2, isLittle);
  // A fifth of all bit patterns are such a float, so the low bits must be noise or the values round.
  const lowIsNoise = meanMagnitude(halves(low)) > 4 * size - 4 && new Set(halves(high)).size > 1;
  const isTwoFloats = size === 8 && looksLikeFloats(low, 4);
  const lowIsZero = halves(low).every((value) => value === 0);
  if (!(isRound || lowIsNoise) || isTwoFloats || (size === 8 && lowIsZero && !lowIsNoise && looksLikeFloats(high, 4)))
    return undefined;
  return { type: size === 4 ? "f32" : "f64", size, bits: asIntegers - 1.5 };
}

export function addressReading(samples: readonly Sample[], offset: number): Reading | undefined {
  if (!samples.every(({ body }) => LOCAL_ADDRESS.test(formatIpv4(body, offset)))) return undefined;
  const addresses = samples.map(({ body }) => body.subarray(offset, offset + 4));
  if (share(addresses, (address) => address[3] !== 0) < 0.9) return undefined;
  // One byte says little: 10 is also a small number.
  if (
    addresses.every((address) => address[0] === 10 || address[0] === 127) &&
    tallied(addresses.map((address) => address[1])).size > 4
  )
    return undefined;
  const byByte = [0, 1, 2, 3].reduce((sum, n) => sum + bitsPerValue(column(samples, offset + n, 1, false)), 0);
  return {
    type: "ipv4",
    size: 4,
    bits: Math.min(byByte, bitsPerValue(column(samples, offset, 4, false))) - 0.5,
  };
}

const isPrintable = (byte: number): boolean => byte >= 32 && byte < 127;

export function textLength(body: Uint8Array, offset: number): number {
  let at = offset;
  while (isPrintable(body[at])) at++;
  return at - offset;
}

/** Text of each possible size from here: letters, then NULs. `columnBits` has the cost of each byte on its own. */
export function textReadings(samples: readonly Sample[], offset: number, columnBits: readonly number[]): Reading[] {
  if (share(samples, ({ body }) => isPrintable(body[offset]) && isPrintable(body[offset + 1])) < 0.5) return [];
  const lengths = samples.map(({ body }) => textLength(body, offset));
  const extents = samples.map(({ body }, index) => {
    let at = offset + lengths[index];
    while (body[at] === 0) at++;
    return at - offset;
  });
  const extent = Math.min(...extents, 256);
  const texts = samples.map(({ body }, index) =>
    String.fromCharCode(...body.subarray(offset, offset + Math.min(extent, lengths[index]))),
  );
  // Numbers that happen to be printable are mostly not letters.
  if (
    mean(texts.map(({ length }) => length)) < 2.5 ||
    share([...texts.join("")], (character) => /[\w .]/.test(character)) < 0.8
  )
    return [];
  const distinct = [...new Set(texts)];
  const asTable = Math.log2(distinct.length) + (distinct.join("").length * 2) / samples.length;
  let byColumn = columnBits[offset] + columnBits[offset + 1];
  return Array.from({ length: Math.max(0, extent - 2) }, (_, n) => {
    byColumn += columnBits[offset + n + 2];
    return { type: "text", size: n + 3, bits: 0.7 * Math.min(asTable, byColumn) };
  });
}
