// Readings of a block's columns that have no fixed size: text, padding, and bytes that are no numbers.

import { grouped } from "../../../schema/grouped.js";
import { byteAt, cut, type Row } from "../rows.js";
import { damped, leadingByteBits, share, spread, sum } from "../statistics.js";
import { textEvidence, textOf, textSize } from "../text.js";
import type { Block } from "./block.js";
import type { Reading } from "./reading.js";

const MAX_TEXT_SIZE = 260;
const MIN_BLOB_SIZE = 6;
const LONGEST_USUAL_SIZE = 128;
/** No field is taken to begin further than this into a run of text. */
const DEEPEST_START = 40;

/** Programmers give buffers and digests these sizes. */
function sizeBonus(size: number): number {
  if (size >= 16 && (size & (size - 1)) === 0) return 2.5;
  return size === 20 || size % 8 === 0 ? 1.5 : size % 4 === 0 || size % 10 === 0 ? 0.7 : 0;
}

function zerosAt(row: Row, offset: number, end: number): number {
  let at = offset;
  while (at < end && byteAt(row, at) === 0) at++;
  return at - offset;
}

/** Text in a buffer of each possible size: the characters, a NUL, and then zeros or whatever the buffer held before. */
export function textReadings(block: Block, offset: number, width: 1 | 2): Reading[] {
  if (!block.values[offset].some((byte) => byte >= 32 && byte < 127)) return [];
  const before = offset - DEEPEST_START;
  if (before >= 0 && textSize(cut(block.rows[0], before, offset), 0, width) === DEEPEST_START) return [];
  const room = block.size - offset;
  const rows = spread(block.rows, 32).map((row) => cut(row, offset, block.size));
  const sizes = rows.map((row) => textSize(row, 0, width));
  if (share(rows, (row) => textSize(row, 0, width) >= 2 * width || byteAt(row, 0) === 0) < 0.9) return [];
  const texts = [...grouped(rows, (row) => textOf(row, 0, width)).values()]
    .map(([row]) => row)
    .filter((row) => byteAt(row, 0));
  const evidenceUpTo = (size: number): number => {
    const total = sum(texts, (row) => textEvidence(row, 0, Math.min(size, textSize(row, 0, width)), width));
    return (total / (texts.length || 1) - 2) * Math.min(2, 1 + Math.log2(texts.length || 1) / 5);
  };
  const form = width === 1 ? "text" : "wide-text";
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const readings: Reading[] = [];
  const add = (size: number, evidence: number): void => void readings.push({ form, offset, size, evidence });
  // Without a NUL. The next field may begin with a printable byte or two.
  for (let size = Math.max(4 * width, least - 3 * width); size <= least; size += width)
    add(size, evidenceUpTo(size) - 3 + sizeBonus(size));
  const isEnded = (row: Row, n: number): boolean => sizes[n] === room || byteAt(row, sizes[n]) === 0;
  if (most < (width === 1 ? 3 : 8) || !rows.every((row, n) => isEnded(row, n) || sizes[n] === most)) return readings;
  // Three words that each end at a NUL of their own leave no doubt, however the columns would read as numbers.
  const isBeyondDoubt = least < most && texts.length >= 3 && evidenceUpTo(most) > 8;
  const evidence = Math.max(evidenceUpTo(most) + (least < most ? 3 : 0), isBeyondDoubt ? (5 * most) / width : 0);
  if (least < most) add(most, evidence - 2 + sizeBonus(most));
  if (!rows.every(isEnded)) return readings;
  const clean = Math.min(...rows.map((row, n) => sizes[n] + zerosAt(row, sizes[n], room)));
  const holdsJunk = clean < most;
  const last = Math.min(room, holdsJunk ? 2 * most + 8 : clean, Math.max(MAX_TEXT_SIZE, most + width));
  let junk = 0;
  for (let size = most + width; size <= last; size += width) {
    const spare = size - most - width;
    // Zeros cost about half a bit each as numbers too.
    const fit = spare === 0 && least === most ? 2 : sizeBonus(size) - 1 + (!holdsJunk && size === clean ? 1 : 0);
    if (holdsJunk)
      junk += block.values[offset + size - 1].length > 3 ? noiseBits(block, offset + size - 1) - 0.5 : -0.4;
    add(size, evidence + fit + (holdsJunk ? junk : -0.15 * spare));
  }
  return readings;
}

/**
 * Reads runs of zeros, and runs of noise such as a digest or compressed data. They win by being one field instead of many.
 * A blob starts or ends near the edge of its run, or has a usual size.
 */
export function blobReader(block: Block): (offset: number) => Reading[] {
  const varieties = block.values.map((values) => values.length - Number(values.includes(0)));
  const reachesHigh = block.values.map((values) => values.some((byte) => byte >= 64));
  const noise = block.values.map((_, offset) => noiseBits(block, offset));
  return (offset) => {
    const variety = varieties[offset];
    const fits = (at: number): boolean => {
      if (variety > 3) return varieties[at] >= 0.5 * Math.min(variety, 160) && reachesHigh[at];
      return variety === 0 ? varieties[at] === 0 : varieties[at] >= Math.max(1, variety - 1);
    };
    const isNearStart = [1, 2, 3, 4].some((back) => !fits(offset - back));
    let end = offset;
    while (fits(end) && (isNearStart || end - offset <= LONGEST_USUAL_SIZE)) end++;
    const readings: Reading[] = [];
    let evidence = 0;
    for (let size = 2; offset + size <= end; size++) {
      evidence += variety === 0 ? (size <= 24 ? -0.52 : 0) : noise[offset + size - 1];
      const isNearEnd = end - offset - size <= 4 && !fits(end);
      if (size >= MIN_BLOB_SIZE && (isNearEnd || (sizeBonus(size) > 1 && (size <= 32 || size % 64 === 0))))
        readings.push({ form: "bytes", offset, size, evidence: evidence + sizeBonus(size) });
    }
    return readings;
  };
}

/** Like a seam's evidence, for a byte that is noise whatever its neighbours are. */
function noiseBits(block: Block, offset: number): number {
  const values = block.values[offset];
  if (offset > 0 && values.length === 1 && block.columns[offset - 1][0] === values[0]) return -3;
  if (values.length === 1) return leadingByteBits(values[0]) - 7.7;
  const small = sum(values, (byte) => (byte === 0 ? 0 : byte < 8 ? 4 : byte < 32 ? 1 : -1.2));
  return Math.min(values.length > 32 ? 4.3 : 2.4, damped(-small));
}

/** The bytes that a compiler leaves between a narrow field and an aligned one. They hold zeros or stale memory. */
export function paddingReading(block: Block, offset: number, position: number): Reading | undefined {
  if (position % 4 !== 1 || offset + 3 > block.size) return undefined;
  const columns = block.values.slice(offset, offset + 3);
  // Small numbers speak for fields, and so do zeros: they may be the top of a wider field.
  const smallness = sum(columns, (values) =>
    damped(sum(values.filter(Boolean), (byte) => Math.min(0, leadingByteBits(byte) - 7))),
  );
  const [first, second] = [block.isZero(offset), block.isZero(offset + 1)];
  const zeroBits = first && !second ? 5 : second ? 2 : 0;
  return { form: "padding", offset, size: 3, evidence: smallness / 2 - zeroBits };
}
