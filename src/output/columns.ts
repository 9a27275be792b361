import type { FilterField } from "../analysis/filter/fields.js";
import { SECOND } from "../analysis/filter/times.js";
import { listOf, type Scalar } from "../analysis/filter/values.js";
import type { CaptureEvent } from "../engine/events.js";
import { hexText, printable } from "../schema/text.js";
import type { ByteWriter } from "./byte-writer.js";
import { csvRow } from "./csv.js";
import { jsonText } from "./json-fields.js";

type Cell = string | number;

/** A span of less than a hundred days is exact; a time since 1970 is good to a microsecond. */
function secondsOf(nanos: bigint): number {
  return Number.isSafeInteger(Number(nanos))
    ? Number(nanos) / 1e9
    : Number(nanos / SECOND) + Number(nanos % SECOND) / 1e9;
}

function cellsOf({ kind, read }: FilterField, event: CaptureEvent): Cell[] {
  const cell = (value: Scalar): Cell => {
    if (kind === "presence") return 1;
    if (kind === "time") return String(event.time);
    if (kind === "seconds") return secondsOf(value as bigint);
    return value instanceof Uint8Array ? hexText(value) : Number.isFinite(value) ? (value as number) : String(value);
  };
  return listOf(read(event)).map(cell);
}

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
    const { out, names } = this;
    if (event.kind === "connection" || event.kind === "finding") return;
    const row = this.fields.map((field) => cellsOf(field, event));
    if (
      event.kind === "transfer" &&
      !this.asksForFiles &&
      !this.fields.some(({ isOfFile }, n) => isOfFile && row[n].length)
    )
      return;
    if (this.format === "json") {
      const fields = Object.fromEntries(
        row.flatMap((cells, n) => (cells.length ? [[names[n], cells.length > 1 ? cells : cells[0]]] : [])),
      );
      out.text(`${jsonText({ kind: event.kind, frame: event.frame, time: event.time, fields })}\n`);
    } else if (this.format === "csv") {
      out.text(
        csvRow(
          row.map((cells) =>
            cells.length === 1 && typeof cells[0] === "number" ? cells[0] : printable(cells.join(",")),
          ),
        ),
      );
    } else out.text(`${row.map((cells) => printable(cells.join(","))).join("\t")}\n`);
  }
}
