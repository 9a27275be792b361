import type { Roster } from "../analysis/roster.js";
import type { CaptureEvent, Flow, Message } from "../engine/events.js";
import type { MessageType } from "../schema/model.js";
import { SlotCache } from "../schema/slot-cache.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";
import { nameOf, styleOf, summaryOf } from "./describe.js";
import { carrierDetailsOf, detailsOf, writeHexDump, writeTree } from "./details.js";
import type { Run } from "./folding.js";
import type { Paint, Style } from "./paint.js";
import { remarksOn, writeSummary } from "./summary-line.js";
import { type TimeColumn, timeColumn } from "./time-column.js";

const FRAME_WIDTH = 7;
const NAME_WIDTH = 17;
/** The address columns start this wide, and grow for longer addresses. */
const END_WIDTH = 20;
const IPX_END_WIDTH = 22;

export interface TimelineOptions {
  readonly paint: Paint;
  readonly roster: Roster;
  /** UTC by default. */
  readonly times?: TimeColumn;
  readonly showsTree?: boolean;
  readonly showsHex?: boolean;
  readonly showsHops?: boolean;
}

/** One aligned line per event. */
export class Timeline {
  private endWidth = END_WIDTH;
  private readonly writeTime: TimeColumn;
  private readonly quiet: readonly Snippet[];
  private readonly ends = new SlotCache((flow: Flow) => new Snippet(this.endsText(flow)));
  private readonly names = new SlotCache(
    (type: MessageType) => new Snippet(this.nameText(type.isUnknown ? "unknown" : "message", type.name)),
  );

  constructor(
    private readonly out: ByteWriter,
    private readonly options: TimelineOptions,
  ) {
    this.writeTime = options.times ?? timeColumn("u");
    this.quiet = options
      .paint("quiet", "|")
      .split("|")
      .map((code) => new Snippet(code));
  }

  write(event: CaptureEvent): void {
    const { out, options } = this;
    this.place(event);
    if (event.kind === "message") {
      this.message(event);
      return;
    }
    const style = styleOf(event);
    const ends =
      event.kind !== "frame" && event.flow ? this.ends.get(event.flow) : new Snippet(" ".repeat(2 * this.endWidth + 6));
    out.snippet(ends);
    out.text(this.nameText(style, nameOf(event)));
    out.text(options.paint(style, summaryOf(event)));
    out.byte(10);
    if (event.kind === "frame" && options.showsHex)
      writeHexDump(out, event.bytes, event.start, event.start + event.capturedLength);
  }

  writeRun({ first, last, count, flows }: Run): void {
    this.place(first);
    const ends =
      flows.size === 1 ? this.endsText(first.flow) : `  ${`${flows.size} flows`.padEnd(2 * this.endWidth + 4)}`;
    const span = first.time && last.time ? ` in ${last.time.since(first.time).toFixed(1)} s` : "";
    this.out.text(
      `${ends}${this.nameText("quiet", first.message)}${this.options.paint("quiet", `x${count} more${span}, up to frame ${last.frame}`)}\n`,
    );
  }

  private place({ frame, time }: CaptureEvent): void {
    const { out } = this;
    out.checkRoom();
    out.snippet(this.quiet[0]);
    this.writeTime(out, time);
    out.byte(32);
    out.rightAligned(frame, FRAME_WIDTH);
    out.snippet(this.quiet[1]);
  }

  private message(message: Message): void {
    const { out, options } = this;
    out.snippet(this.ends.get(message.flow));
    out.snippet(this.names.get(message.type));
    writeSummary(out, message);
    const remarks = remarksOn(message);
    if (remarks) out.text(options.paint(message.malformed ? "error" : "quiet", remarks));
    if (options.showsHops && message.hop)
      out.text(options.paint("quiet", ` [via ${message.hop.src.text} > ${message.hop.dst.text}]`));
    out.byte(10);
    if (options.showsTree) writeTree(out, [...carrierDetailsOf(message), ...detailsOf(message)]);
    if (options.showsHex) writeHexDump(out, message.bytes, message.start, message.end);
  }

  private endsText({ transport, src, dst }: Flow): string {
    const labels = [src, dst].map((end) => this.options.roster.nameOf(end) ?? end.text);
    // IPX ends follow their registration, so room is made for them at once.
    const width = Math.max(labels[0].length, labels[1].length, transport === "tcp" ? 0 : IPX_END_WIDTH);
    if (width > this.endWidth) {
      this.endWidth = width;
      this.ends.clear();
    }
    const [from, to] = labels.map((text) => this.options.paint("address", text.padEnd(this.endWidth)));
    return `  ${from} > ${to} `;
  }

  private nameText(style: Style, name: string): string {
    return `${this.options.paint(style, name.padEnd(NAME_WIDTH))} `;
  }
}
