import { type Moment, momentOf } from "../../capture/frame.js";
import { FragmentJoiner } from "../../reassembly/fragment-joiner.js";
import { hashOf, hashOfBytes } from "../../reassembly/hash.js";
import { type OrderedSink, Sequencer } from "../../reassembly/sequencer.js";
import type { MessageType } from "../../schema/model.js";
import { type Flow, findingAt } from "../events.js";
import { changed, detachPiece, type Piece, viewOf } from "../layers/datagram.js";
import { type Plan, plans } from "../layers/plan.js";
import type { Link } from "./link.js";
import { gapFinding, lostFragmentsFinding } from "./link-findings.js";
import { LinkMeter } from "./link-meter.js";

/** Past this many in one direction, the messages of further channels are shown as they come. */
const MAX_CHANNELS = 256;
const MAX_REPEATED = 32;
/** What a gap can hide for each message, if the schema does not say. */
const MAX_DATAGRAM_SIZE = 65_535;

/** A message, and the payload of all its fragments if it is the one that completed them. */
interface Item {
  readonly piece: Piece;
  readonly joined: Uint8Array | undefined;
}

const asResend = (piece: Piece): Piece => changed(piece, { repeat: "resend" });

/** Stands for what a resend must repeat. Undefined where that cannot be told. */
function digestOf({ piece, joined }: Item, { payload }: Plan): number | undefined {
  const { type, start, end, missing } = piece;
  if (joined) return hashOfBytes(joined);
  if (missing > 0 || (!payload && type.body.some(({ schema }) => schema.volatile))) return undefined;
  const from = start + (payload?.start(piece) ?? type.protocol.headerSize);
  const to = payload ? Math.min(end, from + payload.size(piece)) : end - type.protocol.trailer.size;
  return from <= to ? hashOf(viewOf(piece), from, to) : undefined;
}

/** One direction of a connection: joins its fragments, and gives its numbered messages once and in order. */
export class LinkDirection implements OrderedSink<Item> {
  readonly meter: LinkMeter;
  /** The latest resends, if they run from the first number on. A restart may yet show them to be new. */
  repeatedFromStart: Item[] = [];
  private readonly flow: Flow;
  private readonly channels = new Map<number, Sequencer<Item>>();
  /** Most protocols have only channel 0, which is worth finding without a look-up. */
  private firstChannel: Sequencer<Item> | undefined = undefined;
  /** Channels with messages that were not known to be numbered, so that their first number is long past. */
  private readonly joinedLate = new Set<number>();
  private readonly seenSteps: MessageType[] = [];
  private fragments: FragmentJoiner | undefined = undefined;

  constructor(
    private readonly link: Link,
    private readonly side: number,
    private readonly isFromStart: boolean,
  ) {
    this.flow = link.flows[side];
    this.meter = new LinkMeter(link.session.protocol, this.flow);
  }

  get hasUnfinishedFragments(): boolean {
    return this.fragments?.hasUnfinished ?? false;
  }

  /** Returns false, and does nothing, for a message that shows its sender to have started afresh. */
  take(piece: Piece, plan: Plan): boolean {
    const { sequence, fragments } = plan;
    const channel = sequence?.channel(piece) ?? 0;
    const wireNumber = sequence ? sequence.number(piece) : Number.NaN;
    const order = Number.isNaN(wireNumber) || piece.repeat ? undefined : this.sequencerOf(channel);
    const number = order?.numberOf(wireNumber) ?? 0;
    if (piece.type.sequence?.per && !order && !piece.repeat && this.joinedLate.size < MAX_CHANNELS)
      this.joinedLate.add(channel);

    let joined: Uint8Array | undefined;
    if (fragments && fragments.count(piece) !== 1) {
      joined = this.join(piece, plan, order?.isNew(number) === false);
      if (!joined) return true;
    }
    if (order) return this.takeNumbered({ piece, joined }, plan, order, channel, number);
    this.deliverNow(this.isRepeatedStep(piece) ? asResend(piece) : piece, plan, joined);
    return true;
  }

  takeAgain(items: readonly Item[], moment: Moment): void {
    for (const { piece } of items) this.take(changed(piece, { moment }), plans.get(piece.type));
  }

  /** The other end expects `wireNumber` next. */
  acknowledge(channel: number, wireNumber: number, moment: Moment): void {
    const order = this.sequencerOf(channel);
    if (!order) return;
    const number = order.numberOf(wireNumber);
    if (number > (order.acknowledged ?? number)) this.link.mayHaveRestarted = false;
    this.meter.acknowledge(channel, number, moment);
    order.acknowledge(number, moment);
  }

  /** Whether the other end asks for a message that it has acknowledged. */
  isTakenBack(channel: number, wireNumber: number): boolean {
    const order = this.channels.get(channel);
    return order?.acknowledged !== undefined && order.numberOf(wireNumber) < order.acknowledged;
  }

  deliver({ piece, joined }: Item, moment: Moment): void {
    const { link } = this;
    link.deliverer.deliver(
      moment === piece.moment ? piece : changed(piece, { moment }),
      link.session,
      link,
      this.side,
      joined,
    );
  }

  gap(first: number, count: number, wasAcknowledged: boolean, moment: Moment): void {
    const { name, schema } = this.link.session.protocol;
    const lostBytes = count * (schema.sequence?.maxSize ?? MAX_DATAGRAM_SIZE);
    const { flow } = this;
    flow.lostBytes += lostBytes;
    this.link.surroundings.emit(
      findingAt(moment, { ...gapFinding(first, count, wasAcknowledged), protocol: name, flow, lostBytes }),
    );
  }

  finish(moment: Moment): void {
    const { flow, link } = this;
    for (const order of this.channels.values()) order.finish();
    const unfinished = this.fragments?.finish() ?? 0;
    const protocol = link.session.protocol.name;
    if (unfinished > 0)
      link.surroundings.emit(findingAt(moment, { ...lostFragmentsFinding(unfinished), protocol, flow }));
    link.surroundings.emit({ kind: "flow-end", frame: moment.frame, time: moment.time, flow });
  }

  private deliverNow(piece: Piece, plan: Plan, joined: Uint8Array | undefined): void {
    const { link } = this;
    if (plan.remembers.length > 0 && !piece.repeat) link.session.memory.learnFrom(piece);
    link.deliverer.deliver(piece, link.session, link, this.side, joined);
  }

  /** Each step of the handshake is shown once. */
  private isRepeatedStep({ type, repeat }: Piece): boolean {
    if (!type.handshake || repeat) return false;
    if (this.seenSteps.includes(type)) return true;
    this.seenSteps.push(type);
    return false;
  }

  private sequencerOf(channel: number): Sequencer<Item> | undefined {
    if (channel === 0 && this.firstChannel) return this.firstChannel;
    let order = this.channels.get(channel);
    if (!order && this.channels.size < MAX_CHANNELS) {
      const { first = 0, window } = this.link.session.protocol.schema.sequence ?? {};
      const isFromStart = this.isFromStart && !this.joinedLate.has(channel);
      order = new Sequencer(
        { first: isFromStart ? first : undefined, modulus: this.meter.modulus, window },
        this.link.surroundings,
        this,
      );
      this.channels.set(channel, order);
      if (channel === 0) this.firstChannel = order;
    }
    return order;
  }

  /** Returns the whole payload if this fragment completes it. */
  private join(piece: Piece, { fragments, payload }: Plan, isOld: boolean): Uint8Array | undefined {
    const { deliverer, surroundings } = this.link;
    if (!fragments || !payload) return undefined;
    const [index, count, size] = [fragments.index(piece), fragments.count(piece), payload.size(piece)];
    const start = piece.start + payload.start(piece);
    const isSound = piece.missing === 0 && size >= 0 && start + size <= piece.end && FragmentJoiner.takes(index, count);
    this.fragments ??= new FragmentJoiner();
    const id = fragments.id.map((read) => read(piece)).join();
    const result =
      isSound && !isOld && !piece.repeat
        ? this.fragments.add(id, index, count, piece.bytes.subarray(start, start + size), surroundings.clock.seconds)
        : undefined;
    const isResend = !piece.repeat && (isOld || result === "known");
    if (isResend) this.meter.resends++;
    if (!isSound || !deliverer.hasTaker(piece)) deliverer.show(isResend ? asResend(piece) : piece, this.flow);
    return result instanceof Uint8Array ? result : undefined;
  }

  private takeNumbered(item: Item, plan: Plan, order: Sequencer<Item>, channel: number, number: number): boolean {
    const { piece, joined } = item;
    const isNew = order.isNew(number);
    const digest = digestOf(item, plan);
    if (!isNew && order.contradicts(number, digest)) return false;
    order.note(number, digest);
    this.meter.sent(channel, number, isNew, piece.moment);
    const isSliced = piece.missing > 0;
    if (!isNew && (isSliced || !order.lacksWhole(number))) {
      this.noteRepeated(item, (number - (this.link.session.protocol.schema.sequence?.first ?? 0)) % this.meter.modulus);
      if (this.link.surroundings.showsRepeats) this.deliverNow(asResend(piece), plan, joined);
      return true;
    }
    this.link.mayHaveRestarted = false;
    if (this.repeatedFromStart.length > 0) this.repeatedFromStart = [];
    if (!isSliced && order.takeInOrder(number)) this.deliverNow(piece, plan, joined);
    else {
      if (plan.remembers.length > 0) this.link.session.memory.learnFrom(piece);
      order.hold(number, { piece: detachPiece(piece), joined }, momentOf(piece.moment), isSliced);
    }
    return true;
  }

  private noteRepeated({ piece, joined }: Item, place: number): void {
    if (place === 0) this.repeatedFromStart = [];
    if (place === this.repeatedFromStart.length && place < MAX_REPEATED)
      this.repeatedFromStart.push({ piece: detachPiece(piece), joined });
  }
}
