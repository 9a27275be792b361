// A field's values in all the messages that have it.
import { formatIpv4 } from "../../../net/address.js";
import { hexText } from "../../../schema/text.js";
import { bytesOf, floatAt, integerAt, type Row, successions } from "../rows.js";
import { median, spread } from "../statistics.js";
import { cellsOf, type Leaf } from "../structure/parts.js";
import { textOf } from "../text.js";

const MAX_CELLS = 2560;

export type Value = number | string;

export interface Step {
  /** The shorter way round, where the number can wrap. */
  readonly change: number;
  readonly seconds: number;
}

export class Column {
  /** Its offset in the first message, and how many cells it has. */
  readonly start: number;
  readonly count: number;
  /** As a schema writes it. */
  readonly type: string;
  readonly isNumber: boolean;
  /** How many values an integer can take. */
  readonly modulus: number;
  private readonly isSigned: boolean;

  constructor(readonly leaf: Leaf) {
    const { form, extent } = leaf;
    const bits = typeof extent === "number" ? 8 * extent : 0;
    this.start = leaf.rows[0].start + leaf.offset;
    this.count = Math.min(leaf.rows.length, MAX_CELLS);
    this.isNumber = form === "integer" || form === "float" || form === "digits";
    this.modulus = form === "integer" ? 2 ** bits : Number.POSITIVE_INFINITY;
    this.isSigned = form === "integer" && !leaf.role && !leaf.checksum && this.looksSigned();
    const types = {
      integer: `${this.isSigned ? "i" : "u"}${bits}`,
      float: `f${bits}`,
      address: "ipv4",
      digits: "decimal",
    };
    this.type = form === "wide-text" ? "text" : (types[form as keyof typeof types] ?? form);
  }

  /** Made anew each time, because those of all fields together would take more memory than the samples. */
  get cells(): Row[] {
    return cellsOf({ ...this.leaf, rows: spread(this.leaf.rows, MAX_CELLS) });
  }

  valueOf(cell: Row): Value {
    const { form, endian = "big" } = this.leaf;
    const size = cell.end - cell.start;
    switch (form) {
      case "integer":
        return integerAt(cell, 0, size, endian, this.isSigned);
      case "float":
        return Number(floatAt(cell, 0, size, endian).toPrecision(6));
      case "address":
        return formatIpv4(cell.sample.bytes, cell.start);
      case "digits":
        return Number(textOf(cell, 0));
      case "text":
        return this.leaf.extent === "word" ? textOf(cell, 0).trimEnd() : textOf(cell, 0);
      case "wide-text":
        return textOf(cell, 0, 2);
      default:
        return hexText(bytesOf(cell).subarray(0, 16));
    }
  }

  /** An integer too large for a number is given as text, with all its digits. */
  exactValueOf(cell: Row): Value {
    const value = this.valueOf(cell);
    if (this.leaf.form !== "integer" || Number.isSafeInteger(value)) return value;
    const view = new DataView(Uint8Array.from(bytesOf(cell)).buffer);
    const isLittle = this.leaf.endian === "little";
    return String(this.isSigned ? view.getBigInt64(0, isLittle) : view.getBigUint64(0, isLittle));
  }

  get values(): Value[] {
    return this.cells.map((cell) => this.valueOf(cell));
  }

  /** From each message to the sender's next. A field of a list, which one message holds many times, has none. */
  get steps(): Step[] {
    const pairs = this.isNumber ? successions(this.cells) : [];
    if (pairs.some(([before, after]) => before.sample === after.sample)) return [];
    return pairs.map(([before, after]) => ({
      change: this.distance(this.valueOf(before) as number, this.valueOf(after) as number),
      seconds: (after.sample.seconds ?? 0) - (before.sample.seconds ?? 0),
    }));
  }

  distance(from: number, to: number): number {
    const { modulus } = this;
    return Number.isFinite(modulus) ? to - from - modulus * Math.round((to - from) / modulus) : to - from;
  }

  /** Values near the top of the range are small negative numbers, unless the middle is used as well. */
  private looksSigned(): boolean {
    const { extent, endian = "big" } = this.leaf;
    const signed = this.cells.map((cell) => integerAt(cell, 0, extent as number, endian, true));
    const negatives = signed.filter((value) => value < 0);
    const reach = this.modulus / (extent === 1 ? 8 : 4);
    return negatives.length > 0 && -median(negatives) < reach && signed.every((value) => Math.abs(value) < 1.6 * reach);
  }
}
