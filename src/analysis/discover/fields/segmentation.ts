// Cuts a block into fields. Every way to tile it with readings gets a weight, from the readings' evidence and from how
// usual such a run of fields is. A boundary's probability is the share of all that weight which has a cut there.
import type { Endian } from "../../../schema/types.js";
import { sum } from "../statistics.js";
import type { Block } from "./block.js";
import { addressReading, NumberReader } from "./numbers.js";
import { CLASSES, classOf, formBits, PACKINGS, type Packing, START, transitionsOf } from "./priors.js";
import type { Reading } from "./reading.js";
import { blobReader, paddingReading, textReadings } from "./spans.js";

/** The habits of a protocol's author. */
export interface Style {
  readonly endian: Endian;
  /** Log2 of the odds of each packing, before a block is seen. */
  readonly packings: Readonly<Record<Packing, number>>;
}

export interface Segment extends Reading {
  /** The probability that a field starts here and one ends where this does, by the weaker of the two. */
  readonly certainty: number;
}

export interface Segmentation {
  readonly segments: readonly Segment[];
  /** Log2 of the weight of all tilings. */
  readonly fit: Readonly<Record<Packing, number>>;
}

/** What is known of a block beside its values. */
export interface Setting {
  /** Its offset in the message, if that is always the same. */
  readonly position?: number;
  /** Evidence from the message's structure for a reading, such as that it holds a length. */
  readonly bonus?: (reading: Reading) => number;
}

/** A boundary is worth drawing above this probability. */
const THRESHOLD = 0.47;

/** log2(1 + 2^-d), in steps of 1/64. Working it out each time would take most of discovery's time. */
const SUM_TABLE = Float64Array.from({ length: 16 * 64 }, (_, n) => Math.log2(1 + 2 ** -((n + 0.5) / 64)));

/** Adds two weights that are given by their logarithms. */
function addBits(a: number, b: number): number {
  const distance = Math.abs(a - b);
  return Math.max(a, b) + (distance < 16 ? SUM_TABLE[(distance * 64) | 0] : 0);
}

/** The forward-backward algorithm. Gives the weight of all tilings, and the probability of each reading. */
function weigh(
  readings: readonly Reading[],
  size: number,
  packing: Packing,
  position: number,
): { fit: number; probabilities: number[] } {
  const transitions = transitionsOf(packing);
  const weights = readings.map((reading) => reading.evidence - formBits(reading));
  const table = (): Float64Array => new Float64Array((size + 1) * CLASSES).fill(Number.NEGATIVE_INFINITY);
  // By offset and class: the weight of all that lies before a field that starts there, and after one that ends there.
  const [before, after] = [table(), table()];
  before.set(transitions[position % 4][START]);
  after.fill(0, size * CLASSES);
  for (const [n, reading] of readings.entries()) {
    const [own, end] = [classOf(reading), (reading.offset + reading.size) * CLASSES];
    const weight = before[reading.offset * CLASSES + own] + weights[n];
    const toNext = transitions[(position + reading.offset + reading.size) % 4][own];
    for (let next = 0; next < CLASSES; next++) before[end + next] = addBits(before[end + next], weight + toNext[next]);
  }
  const onwards = new Float64Array(readings.length);
  for (let n = readings.length - 1; n >= 0; n--) {
    const [own, start] = [classOf(readings[n]), readings[n].offset * CLASSES];
    onwards[n] = weights[n] + after[start + readings[n].size * CLASSES + own];
    const fromLast = transitions[(position + readings[n].offset) % 4];
    for (let last = 0; last < CLASSES; last++)
      after[start + last] = addBits(after[start + last], onwards[n] + fromLast[last][own]);
  }
  const fit = after[START];
  const probabilities = readings.map(
    (reading, n) => 2 ** (before[reading.offset * CLASSES + classOf(reading)] + onwards[n] - fit),
  );
  return { fit, probabilities };
}

/** All the ways to read some columns, in the order of their offsets. */
function readingsOf(block: Block, endian: Endian, { position, bonus }: Setting): Reading[] {
  const numbers = new NumberReader(block, endian);
  const blobsAt = blobReader(block);
  const readings = block.columns
    .flatMap((_, offset) => [
      ...numbers.readingsAt(offset),
      addressReading(block, offset) ?? [],
      (position !== undefined && paddingReading(block, offset, position + offset)) || [],
      ...textReadings(block, offset, 1),
      ...textReadings(block, offset, 2),
      ...blobsAt(offset),
    ])
    .flat();
  return bonus ? readings.map((reading) => ({ ...reading, evidence: reading.evidence + bonus(reading) })) : readings;
}

/** The tiling with the most boundaries that can be expected to be right. */
function likeliestTiling(readings: readonly Reading[], probabilities: readonly number[], size: number): Segment[] {
  const boundaries = new Float64Array(size + 1);
  for (const [n, { offset }] of readings.entries()) boundaries[offset] += probabilities[n];
  boundaries[size] = 1;
  const scores = new Float64Array(size + 1).fill(Number.NEGATIVE_INFINITY, 0, size);
  const choices: Reading[] = [];
  for (let n = readings.length - 1; n >= 0; n--) {
    const { offset, size: width } = readings[n];
    // The reading's own probability decides between those with the same boundaries.
    const own = 0.1 * probabilities[n] + (probabilities[n] < 1e-3 ? -0.5 : 0);
    const score = boundaries[offset] - THRESHOLD + own + scores[offset + width];
    if (score > scores[offset]) [scores[offset], choices[offset]] = [score, readings[n]];
  }
  const segments: Segment[] = [];
  for (let offset = 0; offset < size; offset += choices[offset].size) {
    const certainty = Math.min(boundaries[offset], boundaries[offset + choices[offset].size]);
    segments.push({ ...choices[offset], certainty });
  }
  return segments;
}

export function segment(block: Block, style: Style, setting: Setting = {}): Segmentation {
  const readings = readingsOf(block, style.endian, setting);
  const packings = setting.position === undefined ? (["packed"] as const) : PACKINGS;
  const results = packings.map((packing) => weigh(readings, block.size, packing, setting.position ?? 0));
  const odds = results.map(({ fit }, n) => fit + style.packings[packings[n]]);
  const total = odds.reduce(addBits);
  const probabilities = readings.map((_, index) =>
    sum(results.keys(), (n) => 2 ** (odds[n] - total) * results[n].probabilities[index]),
  );
  const [packed, aligned = packed, words = packed] = results.map(({ fit }) => fit);
  return { segments: likeliestTiling(readings, probabilities, block.size), fit: { packed, aligned, words } };
}
