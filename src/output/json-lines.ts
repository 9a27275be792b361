import { SlotCache } from "../analysis/slot-cache.js";
import { headlineOf } from "../analysis/transfer-facts.js";
import type { CaptureEvent, Flow, Message, Transfer } from "../dissectors/events.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";
import { summaryOf } from "./describe.js";
import { jsonFieldsWriters, jsonText } from "./json-fields.js";

const MESSAGE = new Snippet('{"kind":"message","frame":');
const FRAME = new Snippet('{"kind":"frame","frame":');
const TIME = new Snippet(',"time":"');
const NO_TIME = new Snippet(',"time":null');
const CAPTURED_LENGTH = new Snippet(',"capturedLength":');
const WIRE_LENGTH = new Snippet(',"wireLength":');
const END = new Snippet("}\n");

export function transferRecord(transfer: Transfer, digest: string | null): Record<string, unknown> {
  const { kind, frame, time, src, dst, protocol, name, size, complete, missing, first } = transfer;
  return {
    kind,
    frame,
    time,
    src,
    dst,
    protocol,
    name,
    size,
    complete,
    missing,
    sha256: digest,
    firstFrame: first.frame,
    headline: headlineOf(transfer),
  };
}

/** One object per line, in the format that docs/commands.md gives. */
export class JsonLines {
  private readonly ends = new SlotCache(
    ({ src, dst }: Flow) => new Snippet(`,"src":${jsonText(src.text)},"dst":${jsonText(dst.text)},`),
  );

  constructor(
    private readonly out: ByteWriter,
    private readonly sha256: (bytes: Uint8Array) => string,
    private readonly showsHops = false,
  ) {}

  write(event: CaptureEvent): void {
    const { out } = this;
    out.checkRoom();
    if (event.kind === "message") this.message(event);
    else if (event.kind === "frame") {
      this.opening(FRAME, event);
      out.snippet(CAPTURED_LENGTH);
      out.integer(event.capturedLength);
      out.snippet(WIRE_LENGTH);
      out.integer(event.wireLength);
      out.snippet(END);
    } else if (event.kind === "transfer") {
      this.record(transferRecord(event, event.complete ? this.sha256(event.data) : null));
    } else if (event.kind === "connection") {
      const { kind, frame, time, src, dst, protocol, state, attempts, sent, received } = event;
      this.record({ kind, frame, time, src, dst, protocol, state, attempts, sent, received, text: summaryOf(event) });
    } else {
      const { kind, frame, time, flow, protocol, code, severity, text, hint, lostBytes } = event;
      this.record({
        kind,
        frame,
        time,
        src: flow?.src.text,
        dst: flow?.dst.text,
        protocol,
        code,
        severity,
        text,
        hint,
        lostBytes,
      });
    }
  }

  record(record: Record<string, unknown>): void {
    this.out.text(`${jsonText(record)}\n`);
  }

  private opening(kind: Snippet, { frame, time }: CaptureEvent): void {
    const { out } = this;
    out.snippet(kind);
    out.integer(frame);
    out.snippet(time ? TIME : NO_TIME);
    if (!time) return;
    out.isoTime(time);
    out.byte(34);
  }

  private message(message: Message): void {
    const { out } = this;
    this.opening(MESSAGE, message);
    out.snippet(this.ends.get(message.flow));
    jsonFieldsWriters.get(message.type)(out, message.fields);
    if (message.claimedEnd < message.end) {
      out.text(',"unclaimed":"');
      out.hex(message.bytes, message.claimedEnd, message.end);
      out.byte(34);
    }
    if (message.malformed !== undefined) out.text(`,"malformed":${jsonText(message.malformed)}`);
    if (message.inferred !== undefined) out.text(`,"inferred":${jsonText(message.inferred)}`);
    if (message.repeat !== undefined) out.text(`,"repeat":"${message.repeat}"`);
    if (this.showsHops && message.hop)
      out.text(`,"hop":${jsonText({ src: message.hop.src.text, dst: message.hop.dst.text })}`);
    out.snippet(END);
  }
}
