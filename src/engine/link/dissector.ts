import type { Protocol } from "../../schema/model.js";
import type { Conversation } from "../datagram/conversations.js";
import { type Datagram, type DatagramContext, messageIn } from "../datagram/datagram.js";
import type { Message } from "../events.js";
import { LinkLayout } from "./layout.js";
import { Link } from "./link.js";
import { Requests } from "./requests.js";

/** Connections remembered between one pair of ends; a peer talks to its old ID for a while after a restart. */
const MAX_LINKS_PER_PAIR = 4;
/** Peers give up after 10 s. */
const SILENCE_SECONDS = 15;

/** Sorts netchan packets into connections. */
export class LinkDissector {
  readonly layout: LinkLayout;
  private readonly requests: Requests;
  private readonly unfinished = new Set<Link>();
  private lastHorizon = Number.NEGATIVE_INFINITY;

  constructor(
    protocol: Protocol,
    private readonly context: DatagramContext,
  ) {
    this.layout = new LinkLayout(protocol, context.protocols);
    this.requests = new Requests(context);
  }

  /** Whether a packet to `port`, where netchan is not expected, answers a request that was seen from there. */
  completesHandshake(datagram: Datagram, port: number): boolean {
    const { layout, requests } = this;
    const type = layout.flawlessType(datagram);
    // The capture may have missed the answer itself.
    if (type !== layout.accept && type !== layout.data) return false;
    const id = layout.receiverId(datagram.bytes, datagram.start);
    return requests.find(id)?.flow.src.port === port && requests.answer(id);
  }

  /** Holds a packet that only looks like a request. `otherwise` is what it is if nothing answers. */
  tentativeRequest(conversation: Conversation, side: number, datagram: Datagram, otherwise: Message | undefined): void {
    this.request(conversation, side, datagram, false, otherwise);
  }

  packet(conversation: Conversation, side: number, datagram: Datagram): void {
    const { layout } = this;
    const { bytes, start, end } = datagram;
    const type = layout.codec.identify(bytes, start, end);
    if (type.size === undefined || end - start < type.size) {
      this.context.emit(messageIn(datagram, layout.codec, conversation.flows[side]));
    } else if (type === layout.request) {
      this.request(conversation, side, datagram, true, undefined);
    } else {
      const id = layout.receiverId(bytes, start);
      const link =
        type === layout.accept
          ? this.accept(conversation, side, id, layout.senderId(bytes, start))
          : this.find(conversation, side, id);
      link.packet(side, type, datagram);
    }
  }

  /** Ends the connections and requests that have been silent for long, or with `isFinal` all of them. */
  expire(isFinal: boolean): void {
    const horizon = isFinal ? Number.POSITIVE_INFINITY : this.context.clock.seconds - SILENCE_SECONDS;
    this.requests.forgetSilentSince(horizon);
    // The previous horizon gives a connection the chance to go on after the clock has jumped.
    const linkHorizon = isFinal ? horizon : this.lastHorizon;
    this.lastHorizon = horizon;
    for (const link of this.unfinished) if (!link.isActive || link.lastSeconds <= linkHorizon) link.end();
  }

  private request(
    conversation: Conversation,
    side: number,
    datagram: Datagram,
    isCertain: boolean,
    otherwise: Message | undefined,
  ): void {
    const message = messageIn(datagram, this.layout.codec, conversation.flows[side]);
    this.requests.add(this.layout.senderId(datagram.bytes, datagram.start), message, isCertain, otherwise);
  }

  private accept(conversation: Conversation, side: number, clientId: number, hostId: number): Link {
    this.requests.answer(clientId);
    const known = conversation.links.find(
      ({ directions }) => directions[side].id === clientId && (directions[1 - side].id ?? hostId) === hostId,
    );
    // A program without a source of randomness picks the same IDs again.
    if (known?.wasOpenBefore(1 - side, this.requests.find(clientId))) known.end();
    const link =
      known && known.state !== "ended" && known.state !== "closed" ? known : this.open(conversation, 1 - side, true);
    link.directions[side].id = clientId;
    link.directions[1 - side].id = hostId;
    return link;
  }

  private find(conversation: Conversation, side: number, id: number): Link {
    const { links } = conversation;
    for (let n = 0; n < links.length; n++) if (links[n].directions[side].id === id) return links[n];
    const half = links.find((link) => link.directions[side].id === undefined && link.state === "open");
    // The capture may hold the request but not its answer.
    const isAnswer = this.requests.answer(id);
    const link = half ?? this.open(conversation, isAnswer ? 1 - side : side, isAnswer);
    link.directions[side].id = id;
    return link;
  }

  private open({ links, flows }: Conversation, opener: number, hasHandshake: boolean): Link {
    const link = new Link(this.layout, this.context, flows[0], opener, hasHandshake, this.unfinished);
    if (links.unshift(link) > MAX_LINKS_PER_PAIR) links.pop()?.end();
    return link;
  }
}
