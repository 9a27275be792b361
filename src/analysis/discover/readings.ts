// The ways to read some bytes of every sample, each with the bits per message that it takes to describe them. The true
// fields are taken to be the reading of the whole body that needs the fewest.
import type { FieldType } from "../../schema/types.js";
import type { Sample } from "./groups.js";
import { bitsPerValue, magnitude, mean, share, tallied } from "./statistics.js";

/** Programs mostly send small numbers, so a large one costs a little even if it never changes. */
const BITS_PER_MAGNITUDE = 0.15;
/** Likewise, counters mostly start low. */
const BITS_PER_START_MAGNITUDE = 0.04;
const PRIVATE_NETWORKS = [/^10\./, /^127\./, /^172\.(1[6-9]|2\d|3[01])\./, /^192\.168\./, /^200\.0\.0\./];

export interface Reading {
  readonly type: FieldType;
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
  for (let n = 0; n < size; n++) value = value * 256 + body[offset + (isLittle ? size - 1 - n : n)];
  return isSigned && value >= 256 ** size / 2 ? value - 256 ** size : value;
}

export function floatAt(body: Uint8Array, offset: number, size: number, isLittle: boolean): number {
  const view = new DataView(body.buffer, body.byteOffset);
  return size === 4 ? view.getFloat32(offset, isLittle) : view.getFloat64(offset, isLittle);
}

/** The change since the sender's previous message, allowing for a wrap. */
export function stepsOf(samples: readonly Sample[], offset: number, size: number, isLittle: boolean): number[] {
  const span = 256 ** size;
  return samples.flatMap(({ body, previous }) => {
    if (!previous) return [];
    const step = integerAt(body, offset, size, isLittle, false) - integerAt(previous, offset, size, isLittle, false);
    return ((step + 1.5 * span) % span) - span / 2;
  });
}

const cost = (values: readonly number[]): number =>
  bitsPerValue(values) + BITS_PER_MAGNITUDE * mean(values.map(magnitude));

export function integerReading(
  samples: readonly Sample[],
  offset: number,
  size: 1 | 2 | 4,
  isLittle: boolean,
): Reading {
  const [unsigned, signed] = [false, true].map((isSigned) =>
    samples.map(({ body }) => integerAt(body, offset, size, isLittle, isSigned)),
  );
  const [plainBits, signedBits] = [
    cost(unsigned),
    signed.some((value) => value < 0) ? cost(signed) + 0.5 : Number.POSITIVE_INFINITY,
  ];
  const steps = stepsOf(samples, offset, size, isLittle);
  const stepBits =
    steps.length >= samples.length / 2 && steps.some(Boolean)
      ? cost(steps) + BITS_PER_START_MAGNITUDE * magnitude(Math.min(...unsigned)) + (8 * size) / samples.length
      : Number.POSITIVE_INFINITY;
  const type = `${signedBits < plainBits ? "i" : "u"}${8 * size}` as FieldType;
  return {
    type,
    size,
    bits: Math.min(plainBits, signedBits, stepBits),
    isStepping: stepBits < Math.min(plainBits, signedBits),
  };
}

function looksLikeFloats(values: readonly number[]): boolean {
  const others = values.filter((value) => value !== 0);
  return others.length > 0 && share(others, (value) => Math.abs(value) > 1e-6 && Math.abs(value) < 1e9) >= 0.98;
}

/** `asIntegers` is what the same bytes cost as integers. A float is priced just below that, so that it is not split. */
export function floatReading(
  samples: readonly Sample[],
  offset: number,
  size: 4 | 8,
  isLittle: boolean,
  asIntegers: number,
): Reading | undefined {
  const values = samples.map(({ body }) => floatAt(body, offset, size, isLittle));
  if (!looksLikeFloats(values)) return undefined;
  const isRound = values.every(
    (value) => Math.abs(Number(value.toPrecision(4)) / (value || 1) - 1) < 1e-7 || value === 0,
  );
  const [low, high] = isLittle ? [offset, offset + size / 2] : [offset + size / 2, offset];
  const halves = (at: number): number[] => samples.map(({ body }) => integerAt(body, at, size / 2, isLittle, false));
  // A fifth of all bit patterns are such a float, so the low bits must be noise or the values round.
  const lowIsNoise = mean(halves(low).map(magnitude)) > 4 * size - 4 && tallied(halves(high)).size > 1;
  const isTwoFloats = size === 8 && looksLikeFloats(samples.map(({ body }) => floatAt(body, low, 4, isLittle)));
  const lowIsZero = halves(low).every((value) => value === 0);
  if (
    !(isRound || lowIsNoise) ||
    isTwoFloats ||
    (size === 8 &&
      lowIsZero &&
      !lowIsNoise &&
      looksLikeFloats(samples.map(({ body }) => floatAt(body, high, 4, isLittle))))
  )
    return undefined;
  return { type: size === 4 ? "f32" : "f64", size, bits: asIntegers - 1.5 };
}

export function addressReading(samples: readonly Sample[], offset: number): Reading | undefined {
  const addresses = samples.map(({ body }) => body.subarray(offset, offset + 4));
  const isAddress = (address: Uint8Array): boolean =>
    PRIVATE_NETWORKS.some((network) => network.test(address.join(".")));
  if (!isAddress(addresses[0]) || !addresses.every(isAddress) || share(addresses, (address) => address[3] !== 0) < 0.9)
    return undefined;
  // One byte says little: 10 is also a small number.
  if (
    addresses.every((address) => address[0] === 10 || address[0] === 127) &&
    tallied(addresses.map((address) => address[1])).size > 4
  )
    return undefined;
  const byByte = [0, 1, 2, 3].reduce((sum, n) => sum + bitsPerValue(addresses.map((address) => address[n])), 0);
  return {
    type: "ipv4",
    size: 4,
    bits: Math.min(byByte, bitsPerValue(addresses.map((address) => integerAt(address, 0, 4, false, false)))) - 0.5,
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
