import { type Moment, momentOf } from "../../capture/frame.js";
import type { Age, Waiter } from "../../reassembly/clock.js";
import { type Connection, type ConnectionFacts, connectionEvent, Flow } from "../events.js";
import type { Piece, Surroundings } from "../layers/datagram.js";
import type { NumberReaders, Plan } from "../layers/plan.js";
import { Riders, type Session } from "../layers/session.js";
import { LinkDirection } from "./link-direction.js";

/** After this long a silence, the ends may have started afresh with the same IDs. */
const RESTART_SECONDS = 2;

/** What takes a connection's messages once they are in order. */
export interface Deliverer {
  deliver(piece: Piece, session: Session, link: Link, side: number, joined?: Uint8Array): void;
  show(piece: Piece, flow: Flow): void;
  hasTaker(piece: Piece): boolean;
}

/** One connection: two directions, indexed by the side that sends. It gives connection events only if the schema has a `connection`. */
export class Link implements Waiter {
  /** The receiver's ID, which the packets of that direction carry. */
  readonly ids: (number | undefined)[] = [undefined, undefined];
  flows!: readonly Flow[];
  riders!: Riders;
  /** By the clock. */
  lastSeconds = 0;
  /** It has been silent, and no new number has since shown that it is still the same connection. */
  mayHaveRestarted = false;
  private directions!: readonly LinkDirection[];
  private state: "new" | "open" | "silent" | "closed" | "ended" = "new";
  private lastFrame = 0;
  /** The number of an ack that was lower than an earlier one, since the last silence. */
  private takenBack: number | undefined = undefined;
  private lastTime: Moment["time"] = null;
  /** When it was closed, while data that the closing overtook may still follow. */
  private closing: Age | undefined = undefined;
  /** When each side last sent a packet. */
  private readonly heardAt: Moment["time"][] = [null, null];

  /** It enters and leaves `sets` by itself. */
  constructor(
    readonly session: Session,
    private hasHandshake: boolean,
    readonly surroundings: Surroundings,
    readonly deliverer: Deliverer,
    private readonly sets: Readonly<Record<"open" | "closing" | "unfinished", Set<Link>>>,
  ) {
    this.begin(hasHandshake);
  }

  get isOver(): boolean {
    return this.state === "closed" || this.state === "ended";
  }

  get waitingSince(): number {
    return this.closing?.frame ?? this.surroundings.clock.frame;
  }

  /** `isOutermost` is false for an item of a packet that has been taken itself. */
  take(piece: Piece, plan: Plan, side: number, isOutermost: boolean): void {
    const { type, moment, repeat } = piece;
    const isNewPacket = isOutermost && !repeat && moment.frame !== this.lastFrame;
    if (isOutermost && !repeat) this.hear(side, moment, isNewPacket);
    if (plan.ack && !repeat) this.takeAck(piece, plan.ack, side);
    if (!this.directions[side].take(piece, plan)) {
      this.restart(side, moment);
      this.directions[side].take(piece, plan);
    }
    if (repeat) return;
    const { taps } = this.surroundings;
    if (taps.link && isOutermost && !type.handshake && this.session.protocol.schema.sequence)
      taps.link(this.directions[side].meter, moment);
    if (type.handshake === "close" && this.state === "open") this.close(side);
  }

  expire(): void {
    if (this.closing && this.surroundings.clock.hasWaited(this.closing, "stray")) this.end();
  }

  /** Whether `side` had this connection, and left it, before it made a request. */
  wasOpenBefore(side: number, request: Moment | undefined): boolean {
    const heardAt = this.heardAt[side];
    return Boolean(heardAt && request?.time && request.time.since(heardAt) > 0);
  }

  /** Reports the end, but keeps what it holds: a paused emulator goes on where it stopped. */
  fallSilent(): void {
    if (this.state === "open") this.reportEnd("ended", this.clientSide);
    this.state = "silent";
  }

  end(): void {
    if (!this.sets.unfinished.delete(this)) return;
    for (const direction of this.directions) direction.finish(this.last);
    this.riders.end();
    this.closing = undefined;
    this.sets.closing.delete(this);
    this.surroundings.waiters.delete(this);
    if (this.state === "open") this.reportEnd("ended", this.clientSide);
    if (this.state !== "closed") this.state = "ended";
  }

  /** Without the handshake, only what the connection carries can show it. */
  private get clientSide(): number {
    const { areRolesKnown, clientSide } = this.session;
    return areRolesKnown ? clientSide : (this.riders.clientSide ?? clientSide);
  }

  private get last(): Moment {
    return { frame: this.lastFrame, time: this.lastTime };
  }

  private begin(isFromStart: boolean): void {
    const [{ transport, src, dst }] = this.session.flows;
    // A flow of its own keeps this connection's transfers apart from those of the next one between the same ends.
    const flow = new Flow(transport, src, dst);
    this.flows = [flow, flow.reverse];
    this.riders = new Riders(this.flows, this.session);
    this.directions = [0, 1].map((side) => new LinkDirection(this, side, isFromStart));
  }

  private takeAck(piece: Piece, ack: NumberReaders, side: number): void {
    const number = ack.number(piece);
    if (Number.isNaN(number)) return;
    const channel = ack.channel(piece);
    if (this.mayHaveRestarted && this.directions[1 - side].isTakenBack(channel, number))
      this.doubt(side, number, piece.moment);
    this.directions[1 - side].acknowledge(channel, number, piece.moment);
  }

  private hear(side: number, moment: Moment, isNewPacket: boolean): void {
    const { seconds } = this.surroundings.clock;
    if (this.state !== "new" && seconds - this.lastSeconds >= RESTART_SECONDS)
      [this.mayHaveRestarted, this.takenBack] = [true, undefined];
    this.lastSeconds = seconds;
    this.lastFrame = moment.frame;
    this.lastTime = this.heardAt[side] = moment.time;
    if (isNewPacket) this.directions[side].meter.packets++;
    if (this.state === "open") return;
    this.sets.unfinished.add(this);
    if (this.state === "closed") return;
    this.report(this.state === "new" && this.hasHandshake ? "opened" : "joined", this.clientSide, momentOf(moment));
    this.state = "open";
    this.sets.open.add(this);
  }

  /**
   * After a silence, `side` asks again for a message that it has acknowledged. One such ack may only be late, so it ends
   * just the files under way, which could be joined to another's chunks. A second that has moved on proves a restart.
   */
  private doubt(side: number, number: number, moment: Moment): void {
    if (number > (this.takenBack ?? number)) this.restart(side, moment);
    else {
      this.takenBack = number;
      this.surroundings.emit({ kind: "flow-end", frame: moment.frame, time: moment.time, flow: this.flows[1 - side] });
    }
  }

  /** The ends have started afresh, and the capture lacks their handshake. */
  private restart(side: number, moment: Moment): void {
    const repeated = this.directions.map((direction) => direction.repeatedFromStart);
    this.end();
    this.begin(true);
    this.session.memory.forget();
    [this.state, this.hasHandshake, this.mayHaveRestarted] = ["new", false, false];
    this.hear(side, moment, true);
    // What looked like resends of the old connection's first messages were the new one's.
    for (const [sender, pieces] of repeated.entries()) this.directions[sender].takeAgain(pieces, momentOf(moment));
  }

  private close(side: number): void {
    this.reportEnd("closed", side);
    this.state = "closed";
    this.closing = this.surroundings.clock.now();
    this.sets.closing.add(this);
    // Its end may report what is incomplete. Only then do later events wait, so that this comes in its place.
    const mayReport = this.directions.some((direction) => direction.hasUnfinishedFragments) || this.riders.hasTransfers;
    if (mayReport || this.session.protocol.transfers.length > 0) this.surroundings.waiters.add(this);
  }

  private reportEnd(state: "closed" | "ended", side: number): void {
    const [sent, received] = [side, 1 - side].map((each) => this.directions[each].meter.statistics);
    this.sets.open.delete(this);
    this.report(state, side, this.last, { sent, received });
  }

  private report(state: Connection["state"], side: number, moment: Moment, facts?: ConnectionFacts): void {
    const { name, schema } = this.session.protocol;
    if (schema.connection) this.surroundings.emit(connectionEvent(state, name, this.flows[side], moment, facts));
  }
}
