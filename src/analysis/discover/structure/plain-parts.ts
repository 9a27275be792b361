import type { Style } from "../fields/segmentation.js";
import { bytesOf, type Row, sizeOf } from "../rows.js";
import { clamp, greatestDivisor, share, spread, tallied, variety } from "../statistics.js";
import { textSize } from "../text.js";
import { itemsOf, type Measure } from "./counts.js";
import { Cursor } from "./cursor.js";
import { type Gates, gatedRows } from "./masks.js";
import { type Leaf, type Measured, type Part, spanOf } from "./parts.js";

/** Only so many bytes of a fixed layout are cut into fields. */
export const MAX_ANALYSED = 2048;
/** Few of the longest messages fit in a sample. They bear out no more than a header, and guessing on takes much memory. */
const ANALYSED_PER_ROW = 32;
const MIN_ANALYSED = 256;

export function fixedParts(cursor: Cursor): Part[] {
  const { rows, shortest, settled } = cursor;
  const reach = clamp(ANALYSED_PER_ROW * rows.length, MIN_ANALYSED, MAX_ANALYSED);
  const end = shortest - settled > MAX_ANALYSED ? settled + reach : shortest;
  const leaves = cursor.settle(end).since(cursor);
  const unread = { ...spanOf(rows, "bytes", shortest - end), offset: end };
  return end < shortest ? [...leaves, unread] : leaves;
}

export const itemParts = (rows: readonly Row[], style: Style): Part[] =>
  rows.length ? fixedParts(new Cursor(rows, style)) : [];

export function withRole(leaf: Leaf | undefined, kind: NonNullable<Leaf["role"]>["kind"], evidence: string): Leaf {
  (leaf as Leaf).role ??= { kind, evidence };
  return leaf as Leaf;
}

/** Gives the fields that were settled on the way from `cursor` to `head`, and marks the lengths among them. */
export function headParts(cursor: Cursor, head: Cursor, measures: readonly Measure[]): Leaf[] {
  for (const measure of measures) {
    const leaf = measure.itemSize === 1 && head.leafFor(measure);
    const sizes = variety(cursor.rows, sizeOf);
    const fixed = measure.fixed + cursor.rows[0].start;
    if (leaf) withRole(leaf, "length", `the size of the message${fixed ? ` less ${fixed}` : ""}, at ${sizes} sizes`);
  }
  return head.since(cursor);
}

export const isText = (row: Row): boolean => textSize(row, 0) >= sizeOf(row) - 1;

/** Bytes of any size that have no known layout. */
export function payloadOf(rows: readonly Row[], extent: Measured | "rest"): Leaf {
  const filled = spread(rows, 64).filter((row) => sizeOf(row) > 1);
  return spanOf(rows, filled.length > 0 && share(filled, isText) >= 0.9 ? "text" : "bytes", extent);
}

/** Whether bytes look compressed, scrambled or like prose: none of them is as common as 0 is among fields. */
export function isOpaque(rows: readonly Row[]): boolean {
  const bytes = spread(rows, 32).flatMap((row) => [...bytesOf(row).subarray(0, 256)]);
  return (tallied(bytes).get(0) ?? 0) < 0.05 * bytes.length;
}

/** Data whose size is always a multiple of some number is a list, unless it is text or noise. */
export function dataOf(rows: readonly Row[], extent: Measured, style: Style): Part {
  const payload = payloadOf(rows, extent);
  const divisor = rows.reduce((common, row) => greatestDivisor(common, sizeOf(row)), 0);
  if (payload.form === "text" || divisor < 2 || variety(rows, sizeOf) < 3 || isOpaque(rows)) return payload;
  return { part: "list", extent, item: itemParts(itemsOf(rows, divisor), style) };
}

export function optionalParts(
  mask: Leaf,
  starts: readonly Row[],
  masks: readonly number[],
  gates: Gates,
  style: Style,
): Part[] {
  withRole(mask, "flags", `its bits say which fields follow, in ${new Set(masks).size} combinations`);
  return gatedRows(starts, masks, gates).map((rows, n) => ({
    part: "optional",
    mask,
    bit: gates[n].bit,
    parts: itemParts(rows, style),
  }));
}
