import { type Frame, type Moment, momentOf } from "../../capture/frame.js";
import type { Packet } from "../../net/packet.js";
import type { Clock, Waiter } from "../../reassembly/clock.js";
import type { Context, MessageType, Protocol } from "../../schema/model.js";
import type { Emit, Flow, Layer, Message } from "../events.js";
import { detachLayer, readMessage } from "../message.js";

/**
 * A payload that holds whole messages: `bytes[start .. end]`. It is a class because V8, once it has seen a few object
 * literals live long, would put all that are made at that place in its slow old generation.
 */
export class Datagram {
  /** Set when it becomes a piece. */
  type: MessageType | undefined = undefined;
  context: Context | undefined = undefined;

  constructor(
    readonly moment: Moment,
    readonly bytes: Uint8Array,
    readonly start: number,
    readonly end: number,
    /** Bytes that were on the wire, but not captured. */
    readonly missing: number,
    /** The message that it is the payload of. */
    readonly outer: Layer | undefined = undefined,
    /** The UDP ends of the tunnel packet that it was seen in. */
    public hop: Flow | undefined = undefined,
    public repeat: Message["repeat"] = undefined,
    /** The packet that is being read, as long as `bytes` are that packet's. */
    readonly packet: Packet | undefined = undefined,
  ) {}
}

/** One message of a datagram, before anything but its type has been read. */
export type Piece = Datagram & Layer;

/** Another part of the same bytes. */
function partOf(whole: Datagram, start: number, end: number, missing: number): Datagram {
  const { moment, bytes, outer, hop, repeat, packet } = whole;
  return new Datagram(moment, bytes, start, end, missing, outer, hop, repeat, packet);
}

/** Turns a datagram that holds one message into that piece. Most do, so this spares an object for each layer. */
export function asPiece(datagram: Datagram, type: MessageType, context: Context): Piece {
  datagram.type = type;
  datagram.context = context;
  return datagram as Piece;
}

export function pieceOf(
  datagram: Datagram,
  type: MessageType,
  context: Context,
  start: number,
  end: number,
  missing: number,
): Piece {
  const isAll = start === datagram.start && end === datagram.end && missing === datagram.missing && !datagram.type;
  return asPiece(isAll ? datagram : partOf(datagram, start, end, missing), type, context);
}

/** A copy with some changes. A spread would give it another hidden class, and slow every function that takes pieces. */
export function changed(piece: Piece, changes: Partial<Piece>): Piece {
  return Object.assign(pieceOf(piece, piece.type, piece.context, piece.start, piece.end, piece.missing), changes);
}

const LINK_TYPE_ETHERNET = 1;

/** A payload that is an Ethernet frame, as if it had been captured itself. */
export function frameOf(payload: Datagram): Frame {
  const {
    moment: { frame, time },
    bytes,
    start,
    end,
    missing,
    packet,
  } = payload;
  return {
    kind: "frame",
    frame,
    time,
    capturedLength: end - start,
    wireLength: end - start + missing,
    linkType: LINK_TYPE_ETHERNET,
    interfaceId: packet?.tap ?? 0,
    bytes,
    view: viewOf(payload),
    start,
  };
}

/** The same piece in memory of its own. */
export function detachPiece(piece: Piece): Piece {
  return changed(piece, { ...detachLayer(piece), moment: momentOf(piece.moment), packet: undefined });
}

export function viewOf({ packet, bytes }: Datagram): DataView {
  return packet?.view ?? new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function messageOf(piece: Piece, flow: Flow): Message {
  const { type, moment, bytes, start, end, context, missing } = piece;
  const message = readMessage(type, flow, moment, bytes, start, end, context, missing);
  message.carrier = piece.outer;
  message.hop = piece.hop;
  message.repeat = piece.repeat;
  if (type.isUnknown && type.protocol.own.unknown?.malformed)
    message.malformed ??= `${message.protocol} has no such type`;
  return message;
}

/** One direction of a connection with numbered messages, as the rules that judge it see it. */
export interface LinkView {
  readonly protocol: Protocol;
  readonly flow: Flow;
  /** Distinct numbered messages so far. */
  readonly reliable: number;
  readonly resends: number;
  /** The oldest message that is still unacknowledged, and how often it was sent again since the ack last moved. */
  readonly stuckAt: number;
  readonly stuckResends: number;
  /** Packets from the receiver since the first of those resends. */
  readonly heardWhileStuck: number;
}

export interface DatagramTaps {
  /** Takes every packet that has addresses of its own, at every hop. */
  readonly addressed?: (
    header: Layer,
    flow: Flow,
    hop: Flow | undefined,
    moment: Moment,
    isCopy: boolean,
    framing: Packet["framing"],
  ) => void;
  /** Takes a connection's direction once for each of its packets past the handshake, after that has been read. */
  readonly link?: (link: LinkView, moment: Moment) => void;
}

/** What all layers work with. */
export interface Surroundings {
  readonly protocols: readonly Protocol[];
  readonly emit: Emit;
  readonly clock: Clock;
  readonly waiters: Set<Waiter>;
  readonly taps: DatagramTaps;
  readonly showsRepeats: boolean;
  /** Reads an Ethernet frame that a message carries. Returns false if it holds nothing that podwire reads. */
  readonly readEthernet?: (frame: Datagram) => boolean;
}

export function emitMessage({ emit, showsRepeats }: Surroundings, message: Message): void {
  if (!message.repeat || showsRepeats) emit(message);
}
