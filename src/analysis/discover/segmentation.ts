import type { Sample } from "./groups.js";
import { addressReading, floatReading, integerReading, type Reading, textReadings } from "./readings.js";

/** A boundary must save this many bits per message; with few samples, more. */
const BITS_PER_FIELD = 0.7;
const BITS_PER_FIELD_IN_ALL = 12;

export interface Placed extends Reading {
  readonly offset: number;
}

export interface Segmentation {
  readonly fields: readonly Placed[];
  readonly bits: number;
}

/** How much dearer than the plainest a field is. `wordSize` is that of the protocol's own fields, if they all have one. */
function oddness({ type, size }: Reading, offset: number, wordSize: number | undefined): number {
  const alignment = wordSize ?? 4;
  if (type === "text") {
    const [startsOddly, endsOddly] = [Math.sign(offset % alignment), Math.sign(size % alignment)];
    return wordSize ? startsOddly + endsOddly : 0.4 * endsOddly;
  }
  const isAligned = offset % Math.min(size, alignment) === 0;
  return wordSize ? (isAligned ? 0 : 3) + (size < wordSize ? 0.2 * (wordSize / size - 1) : 0) : isAligned ? 0 : 0.3;
}

/** Finds the cheapest way to cover a body with fields. */
export function segment(samples: readonly Sample[], isLittle: boolean, wordSize: number | undefined): Segmentation {
  const { length } = samples[0].body;
  const fieldBits = BITS_PER_FIELD + BITS_PER_FIELD_IN_ALL / samples.length;
  const bytes = Array.from({ length }, (_, offset) => integerReading(samples, offset, 1, isLittle));
  const columnBits = bytes.map(({ bits }) => bits);
  /** The best way to cover the body from each offset on. */
  const best = new Array<{ bits: number; first?: Reading }>(length + 1);
  best[length] = { bits: 0 };
  const halves: Reading[] = [];
  const words: number[] = [];

  for (let offset = length - 1; offset >= 0; offset--) {
    const left = length - offset;
    const readings: (Reading | undefined)[] = [bytes[offset]];
    if (left >= 2) halves[offset] = integerReading(samples, offset, 2, isLittle);
    if (left >= 4) {
      const word = integerReading(samples, offset, 4, isLittle);
      const byByte = columnBits.slice(offset, offset + 4).reduce((sum, bits) => sum + bits);
      words[offset] = Math.min(word.bits, halves[offset].bits + halves[offset + 2].bits, byByte);
      readings.push(word, floatReading(samples, offset, 4, isLittle, words[offset]), addressReading(samples, offset));
    }
    if (left >= 8) readings.push(floatReading(samples, offset, 8, isLittle, words[offset] + words[offset + 4] - 1));
    best[offset] = { bits: Number.POSITIVE_INFINITY };
    for (const reading of [...readings, halves[offset], ...textReadings(samples, offset, columnBits)]) {
      if (!reading) continue;
      const bits =
        reading.bits + fieldBits * (1 + oddness(reading, offset, wordSize)) + best[offset + reading.size].bits;
      if (bits < best[offset].bits) best[offset] = { bits, first: reading };
    }
  }
  const fields: Placed[] = [];
  for (let offset = 0, { first } = best[0]; first; offset += first.size, { first } = best[offset])
    fields.push({ ...first, offset });
  return { fields, bits: best[0].bits };
}
