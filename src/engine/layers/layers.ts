// Takes datagrams apart, layer by layer. What each message needs is in its schema; nothing here knows a protocol.
import { type Codec, codecOf } from "../../schema/codec.js";
import { memoize } from "../../schema/memoize.js";
import type { MessageType, Payload, Protocol } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { counted, depthOf, type Flow } from "../events.js";
import type { Link } from "../link/link.js";
import { Links } from "../link/links.js";
import { AddressedEnds } from "./addressed.js";
import { changed, Datagram, emitMessage, messageOf, type Piece, pieceOf, type Surroundings } from "./datagram.js";
import { Memory } from "./memory.js";
import { type PayloadPlan, type Plan, plans } from "./plan.js";
import type { Seat, Session } from "./session.js";
import { Table } from "./table.js";

/** A protocol can carry itself, so there has to be an end. */
const MAX_DEPTH = 8;
const NO_MEMORY = new Memory();

export class Layers {
  readonly links: Links;
  private readonly tables = new Map<string, Table>();
  private readonly addressed = new SlotCache(memoize((protocol: Protocol) => new AddressedEnds(protocol)));

  constructor(private readonly surroundings: Surroundings) {
    this.links = new Links(surroundings, this);
  }

  tableOf(name: string): Table {
    let table = this.tables.get(name);
    if (!table) {
      table = new Table(name, this.surroundings.protocols, this.links);
      this.tables.set(name, table);
    }
    return table;
  }

  /** Reads the messages of a datagram that `side` has sent. */
  read(session: Session, side: number, datagram: Datagram): void {
    if (session.isAddressed) this.readAddressed(session.protocol, datagram, session, side);
    else this.readRun(session.codec, session, undefined, side, datagram);
  }

  /** Reads packets that have ends of their own. `tunnel` is the session of the datagram, unless that is a frame. */
  readAddressed(protocol: Protocol, datagram: Datagram, tunnel?: Session, tunnelSide = 0): void {
    const { bytes, end, missing, outer } = datagram;
    const codec = codecOf(protocol);
    const context = NO_MEMORY.contextOf(protocol, 0, outer);
    for (let { start } = datagram; ; ) {
      const size = codec.sizeAt(bytes, start, end, context);
      const type = end - start < codec.headerSize ? codec.unknown : codec.identify(bytes, start, end, context);
      const hasAnother = size > 0 && start + size < end && codec.sizeAt(bytes, start + size, end, context) > 0;
      // What follows the last packet is padding, except that a sender may append to a message for its relay.
      const isTrimmed = size > 0 && start + size <= end && (hasAnother || !tunnel || type.payload !== undefined);
      const piece = pieceOf(datagram, type, context, start, isTrimmed ? start + size : end, isTrimmed ? 0 : missing);
      this.takeAddressed(piece, start + size > end + missing ? size : 0, tunnel, tunnelSide);
      if (!hasAnother) return;
      start += size;
    }
  }

  /** Does with one message what its schema says. */
  take(piece: Piece, session: Session, packetLink: Link | undefined, side: number): void {
    const plan = plans.get(piece.type);
    if (plan.isPlain) this.show(piece, (packetLink ?? session).flows[side]);
    else if (plan.usesLink) this.links.take(piece, plan, session, packetLink, side);
    else {
      if (plan.remembers.length > 0 && !piece.repeat) session.memory.learnFrom(piece);
      this.deliver(piece, session, packetLink, side);
    }
  }

  /** Hands a message's payload on, or else shows the message. `joined` is the payload of all its fragments. */
  deliver(piece: Piece, session: Session, link: Link | undefined, side: number, joined?: Uint8Array): void {
    const { type } = piece;
    const flow = (link ?? session).flows[side];
    if (!type.payload) {
      this.show(piece, flow);
      return;
    }
    const plan = plans.get(type);
    const check = plan.needsCheck && !joined ? messageOf(piece, flow) : undefined;
    const isFlawed =
      check !== undefined && piece.missing === 0 && (check.malformed !== undefined || check.claimedEnd < check.end);
    if (isFlawed) emitMessage(this.surroundings, check);
    if (isFlawed && check.malformed) return;
    const payload = payloadOf(piece, plan, joined);
    if (payload && depthOf(piece) < MAX_DEPTH && this.handOn(payload, piece, plan, session, link, side)) return;
    if (joined && payload && type.fragments) {
      const { whole } = type.fragments;
      const context = session.memory.contextOf(session.protocol, piece.context.sender, piece);
      this.show(pieceOf(payload, whole, context, 0, joined.length, 0), flow);
    } else if (!isFlawed) this.show(piece, flow);
  }

  show(piece: Piece, flow: Flow): void {
    if (!piece.repeat || this.surroundings.showsRepeats) this.surroundings.emit(messageOf(piece, flow));
  }

  /** Whether some protocol is meant to take this message's payload. */
  hasTaker(piece: Piece): boolean {
    const { as, table } = piece.type.payload as Payload;
    const keys = plans.get(piece.type).payload?.keys ?? [];
    return as !== undefined || keys.some((key) => this.tableOf(table).boundTo(key(piece)).length > 0);
  }

  /**
   * Finds the protocol of a seat that has none yet, and reads the datagram with it. Returns false if nothing takes it.
   * `carrier` is the message that is shown if it looks like a request, but is never answered.
   */
  offer(table: Table, keys: readonly number[], seat: Seat, side: number, datagram: Datagram, carrier?: Piece): boolean {
    const protocol = table.recognise(datagram, keys);
    if (protocol) {
      this.seat(protocol, seat, side, table.senderBy(protocol, keys[0], keys[1]));
      this.read(seat.session as Session, side, datagram);
      return true;
    }
    const request = table.possibleRequest(datagram);
    if (request) this.holdRequest(request, datagram, seat.riders.flows[side], carrier);
    return request !== undefined;
  }

  /** `sender` is the role of `side`, if that is known. */
  seat(protocol: Protocol, seat: Seat, side: number, sender: number | undefined): void {
    seat.session = seat.riders.sessionOf(protocol, side, sender === undefined ? undefined : side ^ sender);
  }

  holdRequest(type: MessageType, datagram: Datagram, flow: Flow, carrier?: Piece): void {
    const { start, end, missing, outer } = datagram;
    const piece = pieceOf(datagram, type, NO_MEMORY.contextOf(type.protocol, 0, outer), start, end, missing);
    this.links.holdRequest(piece, flow, carrier && messageOf(carrier, flow));
  }

  private readRun(codec: Codec, session: Session, link: Link | undefined, side: number, datagram: Datagram): void {
    const { bytes, end, missing, outer } = datagram;
    let { start } = datagram;
    do {
      const context = session.contextOf(codec, side, bytes, start, end, outer);
      const size = codec.framingKind === "whole" ? 0 : codec.sizeAt(bytes, start, end, context);
      const stop = size > 0 ? Math.min(end, start + size) : end;
      // By its layout, a message was told from the others with all the bytes that follow it.
      const type = codec.identify(bytes, start, codec.framingKind === "layout" ? end : stop, context);
      const piece = pieceOf(
        datagram,
        type,
        context,
        start,
        stop,
        size > 0 ? Math.min(missing, start + size - stop) : missing,
      );
      if (start + size > end + missing) this.showOverrun(piece, size, (link ?? session).flows[side]);
      else this.take(piece, session, link, side);
      start = stop;
    } while (start < end);
  }

  private showOverrun(piece: Piece, size: number, flow: Flow): void {
    const message = messageOf(changed(piece, { missing: 0 }), flow);
    message.malformed ??= `it claims ${counted(size, "byte")}, but its packet has only ${piece.end + piece.missing - piece.start} left`;
    emitMessage(this.surroundings, message);
  }

  /** `overrun` is the size that it claims, if that is more than there is. */
  private takeAddressed(piece: Piece, overrun: number, tunnel: Session | undefined, tunnelSide: number): void {
    const { type, start, end, packet, moment } = piece;
    const { protocol } = type;
    const { taps, showsRepeats } = this.surroundings;
    const ends = this.addressed.get(protocol);
    const hop = piece.hop ?? tunnel?.flows[tunnelSide];
    if (end - start < ends.headerSize) {
      this.show(piece, hop ?? ends.flowOf(piece));
      return;
    }
    const conversation = ends.conversationOf(piece);
    const isForRelay =
      tunnel !== undefined && !type.isUnknown && protocol.schema.addressing?.toRelay?.includes(type.name);
    const side = isForRelay ? tunnelSide : ends.side;
    conversation.session ??= conversation.riders.sessionOf(protocol, side);
    const session = isForRelay ? tunnel : conversation.session;
    piece.hop = hop;
    if (!piece.repeat && packet && session.copies[side].isCopy(packet, start + ends.stableFrom, end, hop))
      piece.repeat = "copy";
    const isCopy = piece.repeat !== undefined;
    taps.addressed?.(piece, session.flows[side], hop, moment, isCopy, tunnel ? undefined : packet?.framing);
    if (isCopy && !showsRepeats) return;
    if (overrun > 0) this.showOverrun(piece, overrun, session.flows[side]);
    else this.take(piece, session, undefined, side);
  }

  /** Returns false if nothing takes the payload. */
  private handOn(
    payload: Datagram,
    piece: Piece,
    plan: Plan,
    session: Session,
    link: Link | undefined,
    side: number,
  ): boolean {
    const { protocol } = session;
    const { as, table } = plan.payload as PayloadPlan;
    const { riders } = link ?? session;
    if (as !== undefined) {
      if (payload.start === payload.end) return false;
      if (as === "ethernet") {
        payload.hop ??= riders.flows[side];
        return this.surroundings.readEthernet?.(payload) ?? false;
      }
      const inner = as === "items" ? protocol.items : this.surroundings.protocols.find(({ name }) => name === as);
      if (inner && inner === protocol.items) this.readRun(codecOf(inner), session, link, side, payload);
      else if (inner) this.read(riders.sessionOf(inner, side), side, payload);
      return inner !== undefined;
    }
    const readers = plan.payload?.keys ?? [];
    // Between two addresses, the keys are the same in both directions but for their order.
    const seat = riders.seatAt(session.isAddressed ? 0 : (readers[0]?.(piece) ?? 0));
    if (seat.session) {
      this.read(seat.session, side, payload);
      return true;
    }
    const keys = readers.map((key) => key(piece));
    return (
      !this.isAnotherGame(table, keys, seat, payload) &&
      this.offer(this.tableOf(table), keys, seat, side, payload, piece)
    );
  }

  /** Many games use channel 0. Until one of its messages has shown a game, what it does not know is not its fault. */
  private isAnotherGame(table: string, [key]: readonly number[], seat: Seat, { bytes, start, end }: Datagram): boolean {
    const [protocol] = this.tableOf(table).boundTo(key);
    if (!protocol?.own.unknown?.malformed || protocol.schema.detect || seat.riders.has(protocol)) return false;
    return codecOf(protocol).identify(bytes, start, end).isUnknown;
  }
}

/** Undefined if the capture does not reach its start. */
function payloadOf(piece: Piece, { payload }: Plan, joined: Uint8Array | undefined): Datagram | undefined {
  const { moment, hop, repeat } = piece;
  if (joined) return new Datagram(moment, joined, 0, joined.length, 0, piece, hop, repeat);
  const start = piece.start + (payload?.start(piece) ?? Number.NaN);
  const stop = start + (payload?.size(piece) ?? 0);
  if (!(start <= piece.end && stop >= start)) return undefined;
  const end = Math.min(stop, piece.end);
  const missing = payload?.isOpenEnded ? piece.missing : Math.min(piece.missing, stop - end);
  return new Datagram(moment, piece.bytes, start, end, missing, piece, hop, repeat, piece.packet);
}
