import { stringify } from "csv-stringify/sync";
import type { CaptureEvent, Flow, Message } from "../engine/events.js";
import type { MessageType } from "../schema/model.js";
import { SlotCache } from "../schema/slot-cache.js";
import { ByteWriter, Snippet } from "./byte-writer.js";
import { nameOf, summaryOf } from "./describe.js";
import { remarksOn, writeSummary } from "./summary-line.js";

const COLUMNS = ["kind", "frame", "time", "src", "dst", "protocol", "message", "summary"];
const MESSAGE = new Snippet("message,");
const [COMMA, QUOTE, NEWLINE, SPACE] = [44, 34, 10, 32];

/** A negative number is no formula. */
function numberCell(value: number): string | { value: string; escape_formulas: boolean } {
  return value < 0 ? { value: String(value), escape_formulas: false } : String(value);
}

/** One CSV row. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function csvRow(cells: readonly (string | number | undefined)[]): string {
  return stringify([cells], { escape_formulas: true, cast: { number: numberCell } });
}

const names = new SlotCache((type: MessageType) => new Snippet(`${type.protocol.name},${type.name},`));

export class Csv {
  private readonly ends = new SlotCache(({ src, dst }: Flow) => new Snippet(`,${src.text},${dst.text},`));
  private hasSpilled = false;
  private readonly cell = new ByteWriter(() => {
    this.hasSpilled = true;
  });

  constructor(private readonly out: ByteWriter) {
    out.text(csvRow(COLUMNS));
  }

  write(event: CaptureEvent): void {
    if (event.kind === "message" && this.plainRow(event)) return;
    const { flow, protocol } = event.kind === "frame" ? { flow: undefined, protocol: undefined } : event;
    this.out.text(
      csvRow([
        event.kind,
        event.frame,
        event.time?.toString(),
        flow?.src.text,
        flow?.dst.text,
        protocol,
        nameOf(event),
        summaryOf(event),
      ]),
    );
  }

  /** Writes the common row, in which no cell needs quoting or escaping. Returns false for any other. */
  private plainRow(message: Message): boolean {
    const { out, cell } = this;
    cell.at = 0;
    this.hasSpilled = false;
    writeSummary(cell, message);
    const { bytes, at: size } = cell;
    const startsWithLetter = (bytes[0] | SPACE) >= 97 && (bytes[0] | SPACE) <= 122;
    if (this.hasSpilled || size > 1024 || (size > 0 && !startsWithLetter) || remarksOn(message)) return false;
    for (let n = 0; n < size; n++) if (bytes[n] === COMMA || bytes[n] === QUOTE) return false;

    out.checkRoom();
    out.snippet(MESSAGE);
    out.integer(message.frame);
    out.byte(COMMA);
    if (message.time) out.isoTime(message.time);
    out.snippet(this.ends.get(message.flow));
    out.snippet(names.get(message.type));
    writeSummary(out, message);
    out.byte(NEWLINE);
    return true;
  }
}
