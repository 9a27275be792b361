import { type Moment, momentOf } from "../../capture/frame.js";
import { GoBackN, type OrderedSink } from "../../reassembly/go-back-n.js";
import type { MessageType } from "../../schema/model.js";
import { type Datagram, type DatagramContext, detachDatagram, emitMessage, messageIn } from "../datagram/datagram.js";
import { counted, type Flow, findingAt, type Layer, type Message } from "../events.js";
import type { LinkLayout } from "./layout.js";
import { LinkMeter } from "./link-meter.js";

/** What the two directions of a connection share. */
export interface LinkShared {
  readonly layout: LinkLayout;
  readonly context: DatagramContext;
  /** A known message has shown which game this is, so an unknown type is a fault rather than another game. */
  isGameKnown: boolean;
}

/** Turns one direction's packets into messages: its records, the reliable ones once and in order. */
export class LinkDirection implements OrderedSink<Datagram> {
  /** The receiver's ID, which every packet of this direction carries. */
  id: number | undefined = undefined;
  readonly meter: LinkMeter;
  private readonly order: GoBackN<Datagram>;
  private readonly seenTypes: MessageType[] = [];

  constructor(
    readonly flow: Flow,
    private readonly link: LinkShared,
    hasHandshake: boolean,
  ) {
    const { window } = link.layout.schema;
    this.meter = new LinkMeter(flow, window);
    this.order = new GoBackN(hasHandshake, window, link.context, this);
  }

  /** Emits a packet without records. Each part of the handshake comes once. */
  control(datagram: Datagram, type: MessageType): void {
    const isOnce = !datagram.repeat && !type.isUnknown && type !== this.link.layout.data;
    const message = messageIn(datagram, this.link.layout.codec, this.flow, datagram.end, type);
    if (isOnce && this.seenTypes.includes(type)) message.repeat = "resend";
    else if (isOnce) this.seenTypes.push(type);
    this.emit(message);
  }

  /** The other end expects `sequence` next. */
  acknowledge(sequence: number, moment: Moment): void {
    const number = this.order.numberOf(sequence);
    this.meter.acknowledge(number, moment);
    this.order.acknowledge(number, moment);
  }

  records({ moment, bytes, start, end, missing, carrier: outer, hop, repeat }: Datagram): void {
    const { layout } = this.link;
    const { headerSize } = layout.recordCodec;
    let at = start + layout.codec.headerSize;
    const carrier: Layer = { type: layout.data, bytes, start, end: at, outer };
    while (at < end) {
      const stop = at + headerSize + (at + headerSize <= end ? layout.length(bytes, at) : 0);
      const record = {
        moment,
        bytes,
        start: at,
        end: Math.min(stop, end),
        missing: Math.max(0, Math.min(missing, stop - end)),
        carrier,
        hop,
        repeat,
      };
      if (stop > end + missing || at + headerSize > end) this.overrun(record, stop - at);
      else if (repeat || !layout.reliable(bytes, at)) this.deliver(record, moment);
      else this.reliable(record);
      at = stop;
    }
  }

  deliver(record: Datagram, moment: Moment): void {
    const { link } = this;
    const { recordCodec, payloads, channel } = link.layout;
    const { bytes, start, end, missing, hop, repeat } = record;
    const payloadAt = start + recordCodec.headerSize;
    const codec = payloads[channel(bytes, start)];
    const type = codec?.identify(bytes, payloadAt, end);
    if (!codec || !type || (type.isUnknown && !link.isGameKnown && codec.protocol.schema.unknown?.malformed)) {
      this.emit(messageIn({ ...record, moment }, recordCodec, this.flow));
      return;
    }
    const carrier = { type: recordCodec.unknown, bytes, start, end: payloadAt, outer: record.carrier };
    const message = messageIn(
      { moment, bytes, start: payloadAt, end, missing, carrier, hop, repeat },
      codec,
      this.flow,
      end,
      type,
    );
    link.isGameKnown ||= message.malformed === undefined && message.claimedEnd === end;
    this.emit(message);
  }

  gap(first: number, count: number, wasAcknowledged: boolean, moment: Moment): void {
    const { layout, context } = this.link;
    const lostBytes = count * layout.schema.record.maxLength;
    this.flow.lostBytes += lostBytes;
    const what = `${counted(count, "reliable message")} from sequence number ${first}`;
    const facts = wasAcknowledged
      ? ({
          code: "stream-gap",
          severity: "warning",
          text: `gap: the capture is missing ${what}, which the receiver had`,
          hint: "Capture again with a larger buffer (dumpcap -B 64), or record at the relay.",
        } as const)
      : ({
          code: "stream-skipped",
          severity: "note",
          text: `skipped ${what}, lost and not resent within the capture`,
          hint: "This is normal where a capture of a lossy link stops.",
        } as const);
    context.emit(findingAt(moment, { ...facts, protocol: layout.codec.protocol.name, flow: this.flow, lostBytes }));
  }

  finish(moment: Moment): void {
    this.order.finish();
    this.link.context.emit({ kind: "flow-end", frame: moment.frame, time: moment.time, flow: this.flow });
  }

  private reliable(record: Datagram): void {
    const { order } = this;
    const number = order.numberOf(this.link.layout.sequence(record.bytes, record.start));
    const isNew = order.isNew(number);
    this.meter.sent(number, isNew, record.moment);
    const isSliced = record.missing > 0;
    if (!isNew && (isSliced || !order.lacksWhole(number))) {
      if (this.link.context.showsRepeats) this.deliver({ ...record, repeat: "resend" }, record.moment);
    } else if (!isSliced && order.takeInOrder(number)) this.deliver(record, record.moment);
    else order.hold(number, detachDatagram(record), momentOf(record.moment), isSliced);
  }

  private overrun(record: Datagram, size: number): void {
    const message = messageIn(record, this.link.layout.recordCodec, this.flow);
    message.malformed ??= `the record takes ${counted(size, "byte")}, but its packet has only ${record.end - record.start} left`;
    this.emit(message);
  }

  private emit(message: Message): void {
    emitMessage(this.link.context, message);
  }
}
