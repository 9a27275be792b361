import type { CaptureEvent, Message } from "../../engine/events.js";
import { outermostOf } from "../../engine/live-message.js";
import { sameBytes } from "../../schema/js/runtime.js";
import type { Protocol } from "../../schema/model.js";
import type { Readable } from "../../schema/tree.js";
import type { Transport } from "../sockets.js";
import { Drafts, joinDatagrams, type Script, type Sighting, sideOf } from "./script.js";

interface Content {
  readonly bytes: Uint8Array;
  readonly protocol: Protocol;
  readonly transport: Transport;
}

const NOT_WHOLE = "so it cannot be played as it was; take the part before with podwire cut --to";

const bytesOf = ({ bytes, start, end }: Readable): Uint8Array => bytes.subarray(start, end);

/** Whether two messages came inside the same outermost one, which must then be played only once. */
function shareCarrier(first: Message, second: Message): boolean {
  if (!second.carrier || first.frame !== second.frame) return false;
  const [a, b] = [outermostOf(first), outermostOf(second)];
  // A message that was held back or joined has its own copy of the carrier, so only the content can be compared.
  const isCopied = a.bytes !== first.bytes || b.bytes !== second.bytes;
  return isCopied ? sameBytes(bytesOf(a), bytesOf(b)) : a.bytes === b.bytes && a.start === b.start;
}

/** Gathers a script from a capture's events, which must have been read with `hops`. */
export class CaptureScript {
  private readonly drafts: Drafts<Content>;
  private previous: Message | undefined = undefined;
  private at = 0;

  constructor(
    private readonly protocols: readonly Protocol[],
    conversation: string | undefined,
  ) {
    this.drafts = new Drafts(conversation);
  }

  take(event: CaptureEvent): void {
    if (event.kind === "frame") return;
    // Through a tunnel, what can be played is the datagrams of one hop.
    const flow = (event.kind === "message" && event.hop) || event.flow;
    if (!flow || (flow.transport !== "tcp" && flow.transport !== "udp")) return;
    this.at = event.time?.epoch ?? this.at;
    const sighting = { src: flow.src.text, dst: flow.dst.text, at: this.at, place: event.frame };
    if (event.kind === "message") this.message(event, sighting, flow.transport);
    else if (flow.transport !== "tcp") return;
    else if (event.kind === "connection") this.drafts.state(event.state, sighting);
    else if (event.kind === "finding" && event.severity !== "note") this.spoil(sighting, event.text);
  }

  finish(): Script {
    const draft = this.drafts.largest();
    const { protocol, transport } = draft.items[0].content;
    const outline = draft.outline(protocol, transport);
    const packets = draft.items.map((item) => {
      const { at, place, content } = item;
      return { side: sideOf(item, outline.ends), at, place, bytes: content.bytes };
    });
    return {
      ...outline,
      protocols: this.protocols,
      placeName: "frame",
      packets:
        transport === "udp"
          ? joinDatagrams(
              packets,
              packets.map(({ place }) => place),
            )
          : packets,
      choices: this.drafts.count,
    };
  }

  private message(message: Message, sighting: Sighting, transport: Transport): void {
    if (message.repeat === "copy" && !message.hop) return;
    const { previous } = this;
    this.previous = message;
    if (!previous || !shareCarrier(previous, message)) {
      const outermost = outermostOf(message);
      // Small Buffers share their memory, which makes many of them much lighter.
      const bytes = Buffer.from(bytesOf(outermost));
      this.drafts.add(sighting, { bytes, protocol: outermost.type.protocol, transport }, bytes.length);
    }
    if (message.missing > 0) this.spoil(sighting, `the capture lacks the end of this ${message.message}`);
  }

  private spoil(sighting: Sighting, why: string): void {
    const draft = this.drafts.of(sighting);
    if (draft) draft.fault ??= `frame ${sighting.place}: ${why}, ${NOT_WHOLE}`;
  }
}
