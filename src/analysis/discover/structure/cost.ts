// Rival structures are compared by the bits that the rows take when bytes with the same place share a code.

import { grouped } from "../../../schema/grouped.js";
import { byteAt, longest, type Row, sizeOf } from "../rows.js";
import { leadingByteBits, learningBits, sum } from "../statistics.js";

/** Bytes further into a row than this count as noise. */
const MAX_COLUMNS = 128;

export function columnBits(rows: readonly Row[]): number {
  let bits = 8 * sum(rows, (row) => Math.max(0, sizeOf(row) - MAX_COLUMNS));
  for (let offset = Math.min(longest(rows), MAX_COLUMNS) - 1; offset >= 0; offset--) {
    const column: number[] = [];
    for (const row of rows) if (offset < sizeOf(row)) column.push(byteAt(row, offset));
    bits += learningBits(column, leadingByteBits);
  }
  return bits;
}

export const sizeBits = (rows: readonly Row[]): number => learningBits(rows.map(sizeOf), () => 7);

/** What the rows take with no structure: as one layout that is cut short, or as one layout for each size. */
export function plainBits(rows: readonly Row[]): number {
  return sizeBits(rows) + Math.min(columnBits(rows), sum(grouped(rows, sizeOf).values(), columnBits));
}
