// Finds the field that says what kind of message this is, and how much all kinds have in common.

import { grouped } from "../../../schema/grouped.js";
import { byteAt, isOneSize, type Row, sizeOf, successions } from "../rows.js";
import { best, learningBits, share, spread, sum, variety } from "../statistics.js";
import { sizeBits } from "./cost.js";
import type { Anchor, Cursor } from "./cursor.js";
import { valueIn } from "./parts.js";

/** How far into the unsettled bytes a type is looked for, and how many bytes it is judged by. */
const REACH = 32;
const BYTES_JUDGED = 64;
const REACH_IF_ONE_SIZE = 8;
const MAX_TYPES = 64;
const MAX_HEADER_SIZE = 512;

/** A type changes what sort of value a byte has. An ID or a counter only changes the value. */
function sortOf(byte: number): number {
  if (byte === 0) return 0;
  return byte < 16 ? 1 : byte === 255 ? 2 : 3;
}

function sortBits(rows: readonly Row[], offset: number): number {
  const sorts: number[] = [];
  for (const row of rows) if (offset < sizeOf(row)) sorts.push(sortOf(byteAt(row, offset)));
  return learningBits(sorts, () => 1.5);
}

/** Rates a key by the share that it saves of the bits for the rows' sizes and for the sorts of their bytes. */
function keyRater(
  { examples, settled, longest, isOneSize }: Cursor,
  isJudged = (_: number) => true,
): (keyOf: (row: Row) => unknown, at?: number) => number {
  const offsets = Array.from({ length: Math.min(BYTES_JUDGED, longest - settled) }, (_, n) => settled + n);
  const columns = offsets
    .filter(isJudged)
    .map((offset) => ({ offset, bits: sortBits(examples, offset) }))
    .filter(({ bits }) => bits > 8);
  const forSizes = sizeBits(examples);
  return (keyOf, at) => {
    const groups = [...grouped(examples, keyOf).values()];
    if (groups.length < 2 || groups.length > Math.min(MAX_TYPES, 0.7 * examples.length)) return 0;
    const others = columns.filter(({ offset }) => offset !== at);
    const onSorts = sum(others, ({ offset, bits }) =>
      Math.max(0, bits - sum(groups, (rows) => sortBits(rows, offset))),
    );
    const ofSorts = onSorts / (40 + sum(others, ({ bits }) => bits));
    return isOneSize
      ? ofSorts
      : (ofSorts + Math.max(0, forSizes - sum(groups, sizeBits)) / Math.min(forSizes, 200)) / 2;
  };
}

/** Whether most values of a byte measure their rows, though other kinds of row keep something else there. */
function isOftenLength(rows: readonly Row[], offset: number): boolean {
  const byExcess = grouped(rows, (row) => sizeOf(row) - byteAt(row, offset));
  const measuring = Math.max(...[...byExcess.values()].map((same) => variety(same, sizeOf)));
  return measuring >= 5 && measuring >= variety(rows, (row) => byteAt(row, offset)) / 2;
}

/** `lengths` are known to measure the message, which they do whatever its type. */
export function findType(
  cursor: Cursor,
  lengths: readonly Anchor[],
  isNested: boolean,
): Anchor | "direction" | undefined {
  const { examples, settled, isOneSize } = cursor;
  const reach = Math.min(cursor.shortest, settled + (isOneSize ? REACH_IF_ONE_SIZE : REACH));
  const pooled = cursor.settle(Math.min(cursor.shortest, isOneSize ? settled + BYTES_JUDGED : reach + 8), [], lengths);
  // Longer and shorter names in one buffer are no change of layout.
  const gainOf = keyRater(cursor, (offset) => !isOneSize || !pooled.leafAt(offset)?.form.endsWith("text"));
  const candidates = Array.from({ length: reach }, (_, offset) => {
    const leaf = pooled.leafAt(offset);
    const isLength =
      leaf?.checksum ||
      isOftenLength(examples, offset) ||
      lengths.some((length) => pooled.leafAt(length.offset) === leaf);
    if (!leaf || isLength || (offset < settled && leaf.form !== "integer")) return { offset, gain: 0 };
    const values = variety(examples, (row) => byteAt(row, offset));
    // A byte of a large or busy number is more likely part of an ID or a time.
    const isPlain =
      leaf.form === "integer" &&
      variety(examples, (row) => valueIn(row, leaf)) <= 1.3 * values &&
      examples.every((row) => (valueIn(row, leaf) & ~0xc000) < 0x400);
    if (!isPlain && (isOneSize || offset < settled)) return { offset, gain: 0 };
    return { offset, gain: gainOf((row) => byteAt(row, offset), offset) * (isPlain ? 1 : 0.4) };
  });
  const needed = isOneSize ? 0.3 : 0.06;
  const highest = Math.max(0, ...candidates.map(({ gain }) => gain));
  const byDirection = gainOf((row) => row.sample.isFromClient);
  // Within one type, a byte that goes with the direction is a sign of two layouts and not their cause.
  if (byDirection >= needed && byDirection > highest * (isNested ? 0.6 : 2)) return "direction";
  // A type comes before the fields that depend on it, which may tell the layout just as well.
  return highest >= needed ? candidates.find(({ gain }) => gain >= 0.4 * highest) : undefined;
}

/** Whether one early byte tells the size of the message, so that it cannot be a run of items. */
export function isSizedByType({ examples, settled, shortest }: Cursor, lengths: readonly Anchor[]): boolean {
  for (let offset = settled; offset < Math.min(shortest, settled + REACH); offset++) {
    const groups = [...grouped(examples, (row) => byteAt(row, offset)).values()];
    if (lengths.some((length) => length.offset === offset) || groups.length > examples.length / 3) continue;
    const ofOneSize = sum(groups.filter(isOneSize), ({ length }) => length);
    if (ofOneSize >= 0.85 * examples.length) return true;
  }
  return false;
}

/** A byte of a few small values before `end`, which goes with clearly different layouts. */
export function findTypeBefore(cursor: Cursor, end: number): Anchor | undefined {
  const gainOf = keyRater(cursor);
  for (let offset = cursor.settled; offset < end; offset++) {
    const numberIn = (row: Row): number => byteAt(row, offset);
    if (cursor.examples.every((row) => numberIn(row) < 32) && gainOf(numberIn, offset) >= 0.25) return { offset };
  }
  return undefined;
}

/** The first byte that is the same in all but a few rows, and the rows that have its usual value. */
export function findUsualForm({ rows, settled, shortest }: Cursor): { type: Anchor; usual: Row[] } | undefined {
  for (let offset = settled; offset < Math.min(shortest, settled + REACH_IF_ONE_SIZE); offset++) {
    const groups = grouped(rows, (row) => byteAt(row, offset));
    const usual = best(groups.values(), ({ length }) => length) as Row[];
    if (groups.size > 1 && groups.size <= 4 && usual.length >= 0.9 * rows.length) return { type: { offset }, usual };
  }
  return undefined;
}

/** A byte whose commonest value goes with none of the shortest rows: a type, though nearly all rows have the same one. */
export function findTypeOfShortRows({ rows, settled, shortest }: Cursor): Anchor | undefined {
  for (let offset = settled; offset < Math.min(shortest, settled + REACH); offset++) {
    const groups = grouped(rows, (row) => byteAt(row, offset));
    const usual = best(groups.values(), ({ length }) => length) as Row[];
    const isSmall = [...groups.keys()].every((value) => value < 32);
    if (
      isSmall &&
      usual.length >= 0.7 * rows.length &&
      share(usual, (row) => sizeOf(row) === shortest) < 0.5 * share(rows, (row) => sizeOf(row) === shortest)
    )
      return { offset };
  }
  return undefined;
}

/** Some rows of each group, each with the row of another group that is nearest in time. */
function neighbours(rows: readonly Row[], keyOf: (row: Row) => unknown): [Row, Row][] {
  const changes = rows
    .slice(1)
    .flatMap((row, n): [Row, Row][] => (keyOf(row) === keyOf(rows[n]) ? [] : [[row, rows[n]]]));
  return [...grouped(changes, ([row]) => keyOf(row)).values()].flatMap((pairs) => spread(pairs, 6));
}

/** Where the header ends that groups of rows share: up to there, neighbours of different groups look alike. */
export function commonEnd(cursor: Cursor, keyOf: (row: Row) => unknown, from: number): number {
  const across = neighbours(cursor.rows, keyOf);
  const within = [...grouped(cursor.rows, keyOf).values()].flatMap((rows) => spread(successions(rows), 6));
  const likeness = (offset: number): number => {
    const isBusy = share(within, ([a, b]) => byteAt(a, offset) !== byteAt(b, offset)) > 0.5;
    return sum(across, ([one, other]) => {
      const [a, b] = [byteAt(one, offset), byteAt(other, offset)];
      if (a === b) return a === 0 ? 0.4 : 1.5;
      // One kind may leave empty a field that another fills.
      if (a === 0 || b === 0) return sizeOf(one) === sizeOf(other) ? -0.2 : -1.5;
      return Math.abs(a - b) <= 3 ? 0.3 : isBusy ? 0 : -1.5;
    });
  };
  const totals = [0];
  for (let offset = from; offset < Math.min(cursor.shortest, MAX_HEADER_SIZE); offset++)
    totals.push(totals[offset - from] + likeness(offset) + 1e-6);
  return from + (best(totals.keys(), (n) => totals[n]) as number);
}
