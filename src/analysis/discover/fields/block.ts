import { byteAt, cut, type Row, successions } from "../rows.js";
import { clamp, spread } from "../statistics.js";

/** The bytes that the analysis of one block reads. A wide block is judged on fewer rows. */
const BYTES_PER_BLOCK = 16 * 1024;

/** The same stretch of some rows, as columns. */
export class Block {
  readonly rows: readonly Row[];
  readonly columns: readonly Uint8Array[];
  /** The same columns for pairs of messages in a row. */
  readonly before: readonly Uint8Array[];
  readonly after: readonly Uint8Array[];
  /** The different values of each column. */
  readonly values: readonly (readonly number[])[];

  constructor(
    rows: readonly Row[],
    from: number,
    readonly size: number,
  ) {
    const count = clamp(Math.floor(BYTES_PER_BLOCK / size), 16, 256);
    const pairs = spread(successions(rows), count);
    this.rows = spread(rows, count).map((row) => cut(row, from, from + size));
    this.columns = columnsOf(this.rows, size);
    [this.before, this.after] = [0, 1].map((side) =>
      columnsOf(
        pairs.map((pair) => cut(pair[side], from)),
        size,
      ),
    );
    this.values = this.columns.map((column) => [...new Set(column)]);
  }

  isConstant(offset: number): boolean {
    return this.values[offset].length === 1;
  }

  /** Whether each sender always has the same value there. */
  goesWithSender(offset: number): boolean {
    const bySender = new Map(this.rows.map(({ sample }, n) => [sample.sender, this.columns[offset][n]]));
    return this.rows.every(({ sample }, n) => bySender.get(sample.sender) === this.columns[offset][n]);
  }

  isZero(offset: number): boolean {
    return this.isConstant(offset) && this.values[offset][0] === 0;
  }
}

function columnsOf(rows: readonly Row[], size: number): Uint8Array[] {
  return Array.from({ length: size }, (_, offset) => {
    const column = new Uint8Array(rows.length);
    for (let n = 0; n < rows.length; n++) column[n] = byteAt(rows[n], offset);
    return column;
  });
}
