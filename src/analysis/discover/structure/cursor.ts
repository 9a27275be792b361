import { grouped } from "../../../schema/grouped.js";
import { Block } from "../fields/block.js";
import type { Reading } from "../fields/reading.js";
import { type Style, segment } from "../fields/segmentation.js";
import { byteAt, integerAt, isOneSize, longest, positionOf, type Row, shortest, sizeOf } from "../rows.js";
import { spread, variety } from "../statistics.js";
import type { Leaf } from "./parts.js";

/** The number that a byte is the low end of has a use in the structure. */
export interface Anchor {
  readonly offset: number;
  /** The number reaches at least this many bytes. */
  readonly size?: number;
}

/** The segmenter looks this far past the fields that it is asked for, so that it does not cut the last one short. */
const LOOKAHEAD = 8;
const ROWS_PER_SIZE = 10;
const ROWS_SEARCHED = 160;

/** How far inference has come in some rows: their first `settled` bytes are the fields `leaves`. */
export class Cursor {
  readonly shortest: number;
  readonly longest: number;
  readonly isOneSize: boolean;
  /** The rows that searches try first. A rare size counts as much as a common one. */
  readonly examples: readonly Row[];

  constructor(
    readonly rows: readonly Row[],
    readonly style: Style,
    readonly leaves: readonly Leaf[] = [],
    readonly settled = 0,
  ) {
    this.shortest = shortest(rows);
    this.longest = longest(rows);
    this.isOneSize = isOneSize(rows);
    const bySize = [...grouped(rows, sizeOf).values()];
    const perSize = Math.max(ROWS_PER_SIZE, Math.floor(ROWS_SEARCHED / bySize.length / 2));
    const chosen = new Set(
      bySize.flatMap((same) => spread(same, perSize + Math.floor((same.length / rows.length) * 40))),
    );
    this.examples = spread(
      rows.filter((row) => chosen.has(row)),
      ROWS_SEARCHED,
    );
  }

  /** The same place in some of the rows. */
  among(rows: readonly Row[]): Cursor {
    return new Cursor(rows, this.style, this.leaves, this.settled);
  }

  leafAt(offset: number): Leaf | undefined {
    return this.leaves.findLast((leaf) => leaf.offset <= offset && offset < this.settled);
  }

  /** The value of the number of `size` bytes whose low byte is at `offset`. */
  numberAt(row: Row, { offset, size = 1 }: Anchor): number {
    const { endian } = this.style;
    return size === 1
      ? byteAt(row, offset)
      : integerAt(row, endian === "big" ? offset - size + 1 : offset, size, endian);
  }

  /** The numbers of one and two bytes that lie in the first `reach` bytes of every row. */
  anchors(reach: number): Anchor[] {
    const end = Math.min(this.shortest, reach);
    const higher = this.style.endian === "big" ? -1 : 1;
    const anchors: Anchor[] = [];
    for (let offset = 0; offset < end; offset++) {
      anchors.push({ offset });
      if (this.longest > 255 && offset + higher >= 0 && offset + higher < end) anchors.push({ offset, size: 2 });
    }
    return anchors;
  }

  /** Where the number ends, if it is no wider than it must be. */
  endOf({ offset, size = 1 }: Anchor): number {
    return offset + (this.style.endian === "big" ? 1 : size);
  }

  /** The field that holds exactly this number, if it is settled. */
  leafFor(anchor: Anchor): Leaf | undefined {
    const leaf = this.leafAt(anchor.offset);
    return leaf && this.holds({ ...leaf, size: leaf.extent as number }, anchor) ? leaf : undefined;
  }

  /** Whether the number is yet to be settled, or is a field of its own. */
  canUse(anchor: Anchor): boolean {
    const isAhead = anchor.offset - (this.style.endian === "big" ? (anchor.size ?? 1) - 1 : 0) >= this.settled;
    return isAhead || this.leafFor(anchor) !== undefined;
  }

  /** Settles the bytes up to `end`. Each of the numbers `exact` becomes a field, and `likely` ones are preferred. */
  settle(end: number, exact: readonly Anchor[] = [], likely: readonly Anchor[] = []): Cursor {
    const bonus = (reading: Reading): number =>
      exact.some((anchor) => covers(reading, anchor) && !this.holds(reading, anchor))
        ? -1000
        : 5 * likely.filter((anchor) => covers(reading, anchor) && this.holds(reading, anchor)).length;
    return this.with(this.segmented(end, bonus));
  }

  /** Settles a field that is known, and the bytes before it. */
  settleBefore(leaf: Leaf): Cursor {
    return this.settle(leaf.offset).with([leaf]);
  }

  /** Settles the field that holds a type, and the further fields that end by `end`. */
  settleThrough(type: Anchor | undefined, end: number, likely: readonly Anchor[]): Cursor {
    const types = type && variety(this.examples, (row) => byteAt(row, type.offset));
    const bonus = (reading: Reading): number => {
      if (likely.some((anchor) => covers(reading, anchor) && this.holds(reading, anchor))) return 5;
      if (!type || !types || !covers(reading, type)) return 0;
      const numberIn = (row: Row): number => integerAt(row, reading.offset, reading.size, this.style.endian);
      const isType = reading.form === "integer" && reading.size <= 4 && variety(this.examples, numberIn) <= 1.3 * types;
      return !isType ? -1000 : this.lowByteOf(reading) === type.offset ? 2 : 0;
    };
    const reach = Math.min(this.shortest, Math.max(end, type?.offset ?? 0) + LOOKAHEAD);
    const isKept = ({ offset, extent }: Leaf): boolean =>
      offset + (extent as number) <= end || offset <= (type?.offset ?? -1);
    return this.with(this.segmented(reach, bonus).filter(isKept));
  }

  /** The fields that were settled since `earlier`. */
  since(earlier: Cursor): Leaf[] {
    return this.leaves.slice(earlier.leaves.length);
  }

  private with(leaves: readonly Leaf[]): Cursor {
    const last = leaves.at(-1);
    if (!last) return this;
    return new Cursor(this.rows, this.style, [...this.leaves, ...leaves], last.offset + (last.extent as number));
  }

  private segmented(end: number, bonus: (reading: Reading) => number): Leaf[] {
    const { rows, settled, style } = this;
    if (end <= settled) return [];
    const position = positionOf(rows, settled);
    const shifted = (reading: Reading): Reading => ({ ...reading, offset: reading.offset + settled });
    const block = new Block(rows, settled, end - settled);
    return segment(block, style, { position, bonus: (reading) => bonus(shifted(reading)) }).segments.map(
      ({ form, offset, size, endian, certainty }) => ({
        part: "leaf",
        form,
        extent: size,
        rows,
        offset: offset + settled,
        endian,
        certainty,
      }),
    );
  }

  private lowByteOf({ offset, size }: Pick<Reading, "offset" | "size">): number {
    return this.style.endian === "big" ? offset + size - 1 : offset;
  }

  private holds(reading: Omit<Reading, "evidence">, anchor: Anchor): boolean {
    const { form, offset, size } = reading;
    if (form !== "integer" || size > 4 || this.lowByteOf(reading) !== anchor.offset) return false;
    return this.rows.every((row) => integerAt(row, offset, size, this.style.endian) === this.numberAt(row, anchor));
  }
}

const covers = ({ offset, size }: Reading, anchor: Anchor): boolean =>
  offset <= anchor.offset && anchor.offset < offset + size;
