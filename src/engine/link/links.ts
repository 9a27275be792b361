import { codecOf } from "../../schema/codec.js";
import { NO_CONTEXT, type Protocol } from "../../schema/model.js";
import type { Flow, Message } from "../events.js";
import { type Datagram, messageOf, type Piece, type Surroundings } from "../layers/datagram.js";
import { type Plan, plans } from "../layers/plan.js";
import type { Session } from "../layers/session.js";
import { type Deliverer, Link } from "./link.js";
import { Requests } from "./requests.js";

/** Connections remembered between one pair of ends; a peer talks to its old ID for a while after a restart. */
const MAX_LINKS_PER_PAIR = 4;
/** Longer than peers wait before they give up. */
const SILENCE_SECONDS = 15;

/** Sorts messages into connections. */
export class Links {
  private readonly requests: Requests;
  /** The connections that have yet to report their end, those just closed, and those that may still hold something back. */
  private readonly sets = { open: new Set<Link>(), closing: new Set<Link>(), unfinished: new Set<Link>() };
  private lastHorizon = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly surroundings: Surroundings,
    private readonly deliverer: Deliverer,
  ) {
    this.requests = new Requests(surroundings);
  }

  /** Whether a datagram to `port`, where its protocol is not expected, answers a request that was seen from there. */
  answersRequest(protocol: Protocol, { bytes, start, end, missing }: Datagram, port: number): boolean {
    if (this.requests.isEmpty) return false;
    const type = codecOf(protocol).identify(bytes, start, end);
    // The capture may have missed the answer itself, so what follows it counts too.
    if (type.isUnknown || type.isOutside || (type.handshake ?? "accept") !== "accept") return false;
    const id = plans.get(type).receiverId?.({ type, bytes, start, end, missing, context: NO_CONTEXT });
    return this.requests.isAwaitedAt(protocol, port, id);
  }

  /** Holds a packet that only looks like a request. `otherwise` is what it is if nothing answers. */
  holdRequest(piece: Piece, flow: Flow, otherwise: Message | undefined): void {
    this.requests.add(plans.get(piece.type).senderId?.(piece), messageOf(piece, flow), false, otherwise);
  }

  /** `packetLink` is the connection of the packet around an item. */
  take(piece: Piece, plan: Plan, session: Session, packetLink: Link | undefined, side: number): void {
    const { handshake } = piece.type;
    const receiverId = plan.receiverId?.(piece);
    const senderId = plan.senderId?.(piece);
    if (Number.isNaN(receiverId) || Number.isNaN(senderId)) this.deliverer.show(piece, session.flows[side]);
    else if (handshake === "request") this.request(piece, senderId, session, side);
    else if (handshake === "accept") this.accept(session, side, receiverId, senderId).take(piece, plan, side, true);
    else (packetLink ?? this.find(session, side, receiverId)).take(piece, plan, side, !packetLink);
  }

  /** Ends the connections and requests that have been silent for long. */
  expire(): void {
    const horizon = this.surroundings.clock.seconds - SILENCE_SECONDS;
    this.requests.forgetSilentSince(horizon);
    for (const link of this.sets.closing) link.expire();
    // The previous horizon gives a connection the chance to go on after the clock has jumped.
    for (const link of this.sets.open) if (link.lastSeconds <= this.lastHorizon) link.fallSilent();
    this.lastHorizon = horizon;
  }

  finish(): void {
    this.requests.forgetSilentSince(Number.POSITIVE_INFINITY);
    for (const link of this.sets.unfinished) link.end();
  }

  private request(piece: Piece, id: number | undefined, session: Session, side: number): void {
    const isNew = this.requests.add(id, messageOf(piece, session.flows[side]), true, undefined);
    if (!isNew) return;
    session.setClient(side);
    // A stray request must not wipe out what a running connection depends on.
    if (session.links.length === 0) session.memory.learnFrom(piece);
  }

  private accept(session: Session, side: number, clientId: number | undefined, serverId: number | undefined): Link {
    const request = this.requests.answer(session.protocol, session.flows[side].dst, clientId);
    const known = session.links.find(({ ids }) => ids[side] === clientId && (ids[1 - side] ?? serverId) === serverId);
    // A program without a source of randomness picks the same IDs again.
    if (known?.wasOpenBefore(1 - side, request)) known.end();
    session.setClient(1 - side);
    if (known && !known.isOver) return this.withIds(known, side, clientId, serverId);
    session.memory.forget();
    if (request) session.memory.learnFrom(request);
    return this.withIds(this.open(session, true), side, clientId, serverId);
  }

  private withIds(link: Link, side: number, receiverId: number | undefined, senderId: number | undefined): Link {
    link.ids[side] = receiverId;
    link.ids[1 - side] = senderId;
    return link;
  }

  private find(session: Session, side: number, id: number | undefined): Link {
    const { links } = session;
    if (id === undefined && links.length > 0) return links[0];
    for (let n = 0; n < links.length; n++) if (links[n].ids[side] === id) return links[n];
    const half = links.find((link) => link.ids[side] === undefined && !link.isOver);
    // The capture may hold the request but not its answer.
    const isAnswer = this.requests.answer(session.protocol, session.flows[side].dst, id) !== undefined;
    if (isAnswer) session.setClient(1 - side);
    const link = half ?? this.open(session, isAnswer);
    link.ids[side] = id;
    return link;
  }

  private open(session: Session, hasHandshake: boolean): Link {
    const link = new Link(session, hasHandshake, this.surroundings, this.deliverer, this.sets);
    if (session.links.unshift(link) > MAX_LINKS_PER_PAIR) session.links.pop()?.end();
    return link;
  }
}
