// Finds fields that say how long a message is, or how many items it holds.
import { cut, cutAll, type Row, sizeOf } from "../rows.js";
import { best, greatestDivisor, share, spread, sum, variety } from "../statistics.js";
import { textEvidence, textSize } from "../text.js";
import { columnBits, plainBits, sizeBits } from "./cost.js";
import { type Anchor, Cursor } from "./cursor.js";

const REACH = 96;
/** Further items count as noise. */
const ITEMS_JUDGED = 128;
/** Of each list. */
const MAX_ITEMS_READ = 512;
const MAX_ITEM_SIZE = 64;

/** A row's size is `fixed + itemSize * value`. */
export interface Measure extends Anchor {
  readonly itemSize: number;
  readonly fixed: number;
}

/** `itemSize * value` bytes from `start` on. */
export interface Stretch extends Anchor {
  readonly itemSize: number;
  readonly start: number;
}

export function measuresOf(cursor: Cursor, reach = cursor.settled + REACH): Measure[] {
  const { rows, examples } = cursor;
  const first = rows[0];
  const other = examples.find((row) => sizeOf(row) !== sizeOf(first));
  if (!other) return [];
  return cursor.anchors(reach).flatMap((anchor) => {
    const numberIn = (row: Row): number => cursor.numberAt(row, anchor);
    const itemSize = (sizeOf(other) - sizeOf(first)) / (numberIn(other) - numberIn(first));
    if (!Number.isInteger(itemSize) || itemSize < 1) return [];
    const fixed = sizeOf(first) - itemSize * numberIn(first);
    if (fixed < 0 || !rows.every((row) => sizeOf(row) === fixed + itemSize * numberIn(row))) return [];
    return [{ ...anchor, itemSize, fixed }];
  });
}

export function itemsOf(rows: readonly Row[], itemSize: number): Row[] {
  return rows.flatMap((row) =>
    Array.from({ length: Math.min(MAX_ITEMS_READ, sizeOf(row) / itemSize) }, (_, n) =>
      cut(row, n * itemSize, (n + 1) * itemSize),
    ),
  );
}

/** The bits of rows that hold items from `start` on, and `fixed` other bytes in all. */
function listBits(rows: readonly Row[], start: number, fixed: number, itemSize: number): number {
  const endOf = (row: Row): number => sizeOf(row) - (fixed - start);
  const judgedEnd = (row: Row): number => Math.min(endOf(row), start + ITEMS_JUDGED * itemSize);
  const lists = rows.map((row) => cut(row, start, judgedEnd(row)));
  return (
    columnBits(cutAll(rows, 0, start)) +
    columnBits(itemsOf(lists, itemSize)) +
    8 * sum(rows, (row) => endOf(row) - judgedEnd(row)) +
    columnBits(rows.map((row) => cut(row, endOf(row))))
  );
}

/** Sizes cannot tell the bytes before a list from those after it, but the values can. */
function likeliestStart(cursor: Cursor, earliest: number, fixed: number, itemSize: number): number {
  const rows = spread(cursor.examples, Math.max(6, Math.floor(4096 / cursor.longest)));
  const starts = Array.from({ length: fixed - earliest + 1 }, (_, n) => fixed - n).filter(
    (start) => fixed - start <= 8 || start - earliest <= 8,
  );
  return best(starts, (start) => -listBits(rows, start, fixed, itemSize) - (start === fixed ? 0 : 8)) as number;
}

/** The stretch that a measure counts, unless the measure includes itself. */
export function stretchOf(cursor: Cursor, measure: Measure): Stretch | undefined {
  const earliest = Math.max(cursor.settled, cursor.endOf(measure));
  if (measure.fixed < earliest || !cursor.canUse(measure)) return undefined;
  return { ...measure, start: likeliestStart(cursor, earliest, measure.fixed, measure.itemSize) };
}

/** A list whose count gives the row's size. */
export function findCountedList(cursor: Cursor, measures: readonly Measure[]): Stretch | undefined {
  const { examples } = cursor;
  for (const measure of measures.filter(({ itemSize }) => itemSize > 1).reverse()) {
    const stretch = stretchOf(cursor, measure);
    if (!stretch) continue;
    // Two or three sizes may lie on a line by chance, as those of types 1 and 2 always do.
    if (variety(examples, sizeOf) > 3) return stretch;
    const isNear = stretch.start - measure.offset <= 8 && examples.length >= 6;
    if (isNear && listBits(examples, stretch.start, measure.fixed, measure.itemSize) < plainBits(examples))
      return stretch;
  }
  return undefined;
}

/** Items with no count: the sizes differ by multiples of theirs. */
export function findListToEnd({
  rows,
  examples,
  settled,
  shortest,
}: Cursor): Pick<Stretch, "start" | "itemSize"> | undefined {
  const itemSize = rows.reduce((divisor, row) => greatestDivisor(divisor, sizeOf(row) - shortest), 0);
  if (itemSize < 2 || variety(rows, sizeOf) < 3) return undefined;
  const earliest = settled + ((shortest - settled) % itemSize);
  const starts = Array.from(
    { length: Math.min(32, (shortest - earliest) / itemSize + 1) },
    (_, n) => earliest + n * itemSize,
  );
  const bitsFrom = (start: number): number => listBits(examples, start, start, itemSize);
  const start = best(starts, (each) => -bitsFrom(each)) as number;
  return bitsFrom(start) + sizeBits(examples) < plainBits(examples) ? { start, itemSize } : undefined;
}

/** The first of two counted stretches: when it is stepped over, a second count gives the size of the rest. */
export function findFirstOfTwo(cursor: Cursor): Stretch | undefined {
  const rows = spread(cursor.examples, 24);
  if (variety(rows, sizeOf) < 5) return undefined;
  for (const anchor of cursor.anchors(cursor.settled + REACH)) {
    const numberIn = (row: Row): number => cursor.numberAt(row, anchor);
    if (variety(rows, numberIn) < 2) continue;
    const start = Math.max(cursor.settled, cursor.endOf(anchor));
    for (let itemSize = 1; itemSize <= MAX_ITEM_SIZE; itemSize++) {
      const endOf = (row: Row): number => start + itemSize * numberIn(row);
      if (rows.some((row) => endOf(row) >= sizeOf(row))) break;
      const isExplained = (some: readonly Row[]): boolean =>
        some.every((row) => endOf(row) < sizeOf(row)) &&
        measuresOf(
          new Cursor(
            some.map((row) => cut(row, endOf(row))),
            cursor.style,
          ),
          12,
        ).length > 0;
      if (isExplained(rows) && isExplained(cursor.rows) && cursor.canUse(anchor)) return { ...anchor, itemSize, start };
    }
  }
  return undefined;
}

/** Text whose length is given shortly before it. */
export function findPrefixedText(cursor: Cursor): Stretch | undefined {
  const { examples, rows, settled, shortest } = cursor;
  for (const anchor of cursor.anchors(settled + REACH)) {
    const lengthOf = (row: Row): number => cursor.numberAt(row, anchor);
    for (let start = Math.max(settled, cursor.endOf(anchor)); start <= Math.min(anchor.offset + 4, shortest); start++) {
      const isText = (row: Row): boolean => textSize(row, start) >= lengthOf(row);
      if (!examples.every(isText) || variety(examples, lengthOf) < 2 || !rows.every(isText)) continue;
      const isWhole = (row: Row): boolean => textSize(row, start) <= lengthOf(row) + 1;
      const looksLikeText = share(examples, (row) => textEvidence(row, start, lengthOf(row)) > 4) >= 0.5;
      if (looksLikeText && share(examples, isWhole) >= 0.8 && cursor.canUse(anchor))
        return { ...anchor, itemSize: 1, start };
    }
  }
  return undefined;
}
