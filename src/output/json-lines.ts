import { headlineOf } from "../analysis/transfer-facts.js";
import type { CaptureEvent, Connection, Finding, Flow, Message, Transfer } from "../engine/events.js";
import { unclaimedBytes } from "../engine/message.js";
import { SlotCache } from "../schema/slot-cache.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";
import { summaryOf } from "./describe.js";
import { jsonFieldsWriters, jsonText } from "./json-fields.js";

const openingOf = (kind: CaptureEvent["kind"]): Snippet => new Snippet(`{"kind":"${kind}","frame":`);
const [MESSAGE, FRAME] = [openingOf("message"), openingOf("frame")];
const OPENINGS = {
  connection: openingOf("connection"),
  transfer: openingOf("transfer"),
  finding: openingOf("finding"),
};
const TIME = new Snippet(',"time":"');
const NO_TIME = new Snippet(',"time":null');
const CAPTURED_LENGTH = new Snippet(',"capturedLength":');
const WIRE_LENGTH = new Snippet(',"wireLength":');
const END = new Snippet("}\n");

/** The keys of a transfer that follow its place and its ends. */
export function transferFacts(transfer: Transfer, sha256: string | null, headline: Record<string, string>): object {
  const { protocol, name, size, complete, missing, first } = transfer;
  const doubtful = transfer.doubtful.length > 0 ? transfer.doubtful : undefined;
  const differences = transfer.differences.length > 0 ? transfer.differences : undefined;
  return { protocol, name, size, complete, missing, doubtful, differences, sha256, firstFrame: first.frame, headline };
}

/** One object per line, in the format that docs/commands.md gives. */
export class JsonLines {
  private readonly ends = new SlotCache(
    ({ src, dst }: Flow) => new Snippet(`,"src":"${src.text}","dst":"${dst.text}",`),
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
    } else {
      this.opening(OPENINGS[event.kind], event);
      if (event.flow) out.snippet(this.ends.get(event.flow));
      else out.byte(44);
      out.text(jsonText(this.factsOf(event)).slice(1));
      out.byte(10);
    }
  }

  private factsOf(event: Connection | Transfer | Finding): object {
    if (event.kind === "transfer")
      return transferFacts(event, event.complete ? this.sha256(event.data) : null, headlineOf(event));
    if (event.kind === "connection") {
      const { protocol, state, attempts, sent, received } = event;
      return { protocol, state, attempts, sent, received, text: summaryOf(event) };
    }
    const { protocol, code, severity, text, hint, lostBytes } = event;
    return { protocol, code, severity, text, hint, lostBytes };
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
    jsonFieldsWriters.get(message.type)(out, message);
    if (message.claimedEnd < message.end) {
      out.text(',"unclaimed":"');
      out.hex(unclaimedBytes(message));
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
