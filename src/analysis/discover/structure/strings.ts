// Finds text that ends at a NUL, with the next field right behind it.
import { byteAt, type Row, sizeOf } from "../rows.js";
import { share, sum, variety } from "../statistics.js";
import { textEvidence, textSize } from "../text.js";
import type { Cursor } from "./cursor.js";

const REACH = 128;

export interface EndedText {
  readonly start: number;
  /** Of a character. */
  readonly width: number;
}

/** Whether longer text makes a longer row, as it would not in a buffer of fixed size. */
function movesTheEnd(rows: readonly Row[], lengthOf: (row: Row) => number): boolean {
  const [meanLength, meanSize] = [lengthOf, sizeOf].map((of) => sum(rows, of) / rows.length);
  const covariance = sum(rows, (row) => (lengthOf(row) - meanLength) * (sizeOf(row) - meanSize));
  return covariance > 0.3 * sum(rows, (row) => (lengthOf(row) - meanLength) ** 2);
}

export function findEndedText({ examples, rows, settled, shortest }: Cursor): EndedText | undefined {
  for (let start = settled; start < Math.min(shortest, settled + REACH); start++) {
    for (const width of [2, 1]) {
      const lengthOf = (row: Row): number => textSize(row, start, width);
      const isEnded = (row: Row): boolean => {
        const end = start + lengthOf(row);
        return end + width <= sizeOf(row) && byteAt(row, end) === 0 && byteAt(row, end + width - 1) === 0;
      };
      if (!examples.every(isEnded) || variety(examples, lengthOf) < 2) continue;
      const looksLikeText = share(examples, (row) => textEvidence(row, start, lengthOf(row), width) > 5) >= 0.5;
      if (looksLikeText && movesTheEnd(examples, lengthOf) && rows.every(isEnded)) return { start, width };
    }
  }
  return undefined;
}

/** Where text begins that runs to the end of every row. */
export function findTextToEnd({ examples, settled, shortest }: Cursor): number | undefined {
  for (let start = settled; start <= Math.min(shortest, settled + REACH); start++) {
    if (!examples.every((row) => start + textSize(row, start) === sizeOf(row))) continue;
    return share(examples, (row) => textEvidence(row, start, sizeOf(row) - start) > 5) >= 0.5 ? start : undefined;
  }
  return undefined;
}
