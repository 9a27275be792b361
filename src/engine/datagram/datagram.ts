import { type Moment, momentOf } from "../../capture/frame.js";
import type { Packet } from "../../net/packet.js";
import type { Clock, Waiter } from "../../reassembly/clock.js";
import type { Codec } from "../../schema/codec.js";
import type { MessageType, Protocol } from "../../schema/model.js";
import type { Emit, Flow, Layer, Message } from "../events.js";
import { detachLayer, markCutOff, readMessage } from "../message.js";

/** A payload of UDP, of IPX or of a netchan record: `bytes[start .. end]`. */
export interface Datagram {
  readonly moment: Moment;
  readonly bytes: Uint8Array;
  readonly start: number;
  readonly end: number;
  /** Bytes that were on the wire, but not captured. */
  readonly missing: number;
  readonly carrier: Layer | undefined;
  readonly hop: Flow | undefined;
  readonly repeat: Message["repeat"];
}

/** One direction of a netchan connection, as the rules that judge it see it. */
export interface LinkView {
  readonly flow: Flow;
  /** Distinct reliable messages so far. */
  readonly reliable: number;
  readonly resends: number;
  /** The oldest message that is still unacknowledged, and how often it was sent again since the ack last moved. */
  readonly stuckAt: number;
  readonly stuckResends: number;
  /** Packets from the receiver since the first of those resends. */
  readonly heardWhileStuck: number;
}

export interface DatagramTaps {
  /** Takes every IPX packet at every hop. */
  readonly ipx?: (
    header: Layer,
    flow: Flow,
    hop: Flow | undefined,
    moment: Moment,
    isCopy: boolean,
    framing: Packet["framing"],
  ) => void;
  /** Takes every Data packet of a netchan connection once, after it has been read. */
  readonly link?: (link: LinkView, moment: Moment) => void;
}

export interface DatagramContext {
  readonly protocols: readonly Protocol[];
  readonly emit: Emit;
  readonly clock: Clock;
  readonly waiters: Set<Waiter>;
  readonly taps: DatagramTaps;
  readonly showsRepeats: boolean;
}

export function emitMessage({ emit, showsRepeats }: DatagramContext, message: Message): void {
  if (!message.repeat || showsRepeats) emit(message);
}

/** Decodes a datagram, or its first bytes up to `end`, as one message. */
export function messageIn(
  datagram: Datagram,
  codec: Codec,
  flow: Flow,
  end: number = datagram.end,
  type?: MessageType,
): Message {
  const { bytes, start, missing } = datagram;
  const message = readMessage(codec, flow, datagram.moment, bytes, start, end, type);
  message.carrier = datagram.carrier;
  message.hop = datagram.hop;
  message.repeat = datagram.repeat;
  if (missing > 0 && end === datagram.end) {
    markCutOff(message, missing);
  } else if (message.type.isUnknown && codec.protocol.schema.unknown?.malformed) {
    message.malformed ??= `${message.protocol} has no such type`;
  }
  return message;
}

/** The same datagram in memory of its own. */
export function detachDatagram(datagram: Datagram): Datagram {
  const { missing, hop, repeat } = datagram;
  const bytes = datagram.bytes.slice(datagram.start, datagram.end);
  return {
    moment: momentOf(datagram.moment),
    bytes,
    start: 0,
    end: bytes.length,
    missing,
    carrier: detachLayer(datagram.carrier),
    hop,
    repeat,
  };
}
