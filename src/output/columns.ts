import { SECOND } from "../analysis/filter/times.js";
import { type FilterField, listOf, type Scalar } from "../analysis/filter/values.js";
import type { CaptureEvent } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { ByteWriter } from "./byte-writer.js";
import { csvRow } from "./csv.js";
import { jsonText } from "./json-fields.js";

/** Bytes stay bytes until they are written, since a file's can be 16 MiB. */
type Cell = string | number | Uint8Array;

/** A span of less than a hundred days is exact; a time since 1970 is good to a microsecond. */
function secondsOf(nanos: bigint): number {
  return Number.isSafeInteger(Number(nanos))
    ? Number(nanos) / 1e9
    : Number(nanos / SECOND) + Number(nanos % SECOND) / 1e9;
}

function cellsOf(
  { kind, read, readColumn = read, hexDigits }: FilterField,
  event: CaptureEvent,
  isJson: boolean,
): Cell[] {
  const cell = (value: Scalar): Cell => {
    if (kind === "presence") return 1;
    if (kind === "time") return String(event.time);
    if (kind === "seconds") return secondsOf(value as bigint);
    if (hexDigits && !isJson && (typeof value === "bigint" || Number.isInteger(value)))
      return `0x${(value as number | bigint).toString(16).padStart(hexDigits, "0")}`;
    return value instanceof Uint8Array || Number.isFinite(value) ? (value as Cell) : String(value);
  };
  return listOf(readColumn(event)).map(cell);
}

const areBytes = (cells: readonly Cell[]): cells is Uint8Array[] => cells[0] instanceof Uint8Array;

/** The fields picked with -e: a row per message, and per file if one of the fields is a file's. */
export class Columns {
  private readonly names: string[];
  private readonly fields: FilterField[];

  constructor(
    private readonly out: ByteWriter,
    private readonly format: "text" | "json" | "csv",
    picked: ReadonlyMap<string, FilterField>,
    /** The filter names a file's field. */
    private readonly asksForFiles: boolean,
  ) {
    this.names = [...picked.keys()];
    this.fields = [...picked.values()];
    if (format === "csv") out.text(csvRow(this.names));
  }

  write(event: CaptureEvent): void {
    if (event.kind === "connection" || event.kind === "finding") return;
    const row = this.fields.map((field) => cellsOf(field, event, this.format === "json"));
    const isWanted =
      event.kind !== "transfer" ||
      this.asksForFiles ||
      this.fields.some(({ isOfFile }, n) => isOfFile && row[n].length > 0);
    if (!isWanted) return;
    if (this.format === "json") this.jsonRow(event, row);
    else this.separatedRow(row, this.format === "csv");
  }

  private separatedRow(row: readonly Cell[][], isCsv: boolean): void {
    const { out } = this;
    for (const [n, cells] of row.entries()) {
      if (n > 0) out.text(isCsv ? "," : "\t");
      if (areBytes(cells)) {
        const quote = isCsv && cells.length > 1 ? '"' : "";
        this.hexList(cells, quote, ",", quote);
      } else if (cells.length === 1 && ["number", "bigint"].includes(typeof cells[0])) out.text(String(cells[0]));
      else if (cells.length > 0) {
        const text = printable(cells.join(","));
        out.text(isCsv ? csvRow([text]).slice(0, -1) : text);
      }
    }
    out.text("\n");
  }

  /** A field that is absent is left out, and one with several values is a list. */
  private jsonRow({ kind, frame, time }: CaptureEvent, row: readonly Cell[][]): void {
    const { out } = this;
    out.text(`${jsonText({ kind, frame, time }).slice(0, -1)},"fields":{`);
    let separator = "";
    for (const [n, cells] of row.entries()) {
      if (cells.length === 0) continue;
      const isList = cells.length > 1;
      out.text(`${separator}${jsonText(this.names[n])}:`);
      if (areBytes(cells)) this.hexList(cells, isList ? '["' : '"', '","', isList ? '"]' : '"');
      else out.text(jsonText(isList ? cells : cells[0]));
      separator = ",";
    }
    out.text("}}\n");
  }

  private hexList(values: readonly Uint8Array[], before: string, between: string, after: string): void {
    for (const [n, bytes] of values.entries()) {
      this.out.text(n === 0 ? before : between);
      this.out.hex(bytes);
    }
    this.out.text(after);
  }
}
