import { type Moment, momentOf } from "../../capture/frame.js";
import type { Age, Waiter } from "../../reassembly/clock.js";
import type { MessageType } from "../../schema/model.js";
import type { Datagram, DatagramContext } from "../datagram/datagram.js";
import { type Connection, type ConnectionFacts, connectionEvent, Flow } from "../events.js";
import type { LinkLayout } from "./layout.js";
import { LinkDirection, type LinkShared } from "./link-direction.js";

/** One connection: two directions, joined by their two IDs. */
export class Link implements LinkShared, Waiter {
  isGameKnown = false;
  /** Indexed by the conversation's sides. */
  readonly directions: readonly LinkDirection[];
  /** By the clock. */
  lastSeconds = 0;
  state: "new" | "open" | "ended" | "closed" = "new";
  private lastFrame = 0;
  private lastTime: Moment["time"] = null;
  /** When its Fin came, while data that the Fin overtook may still follow. */
  private closing: Age | undefined = undefined;
  /** When each side last sent a packet. */
  private readonly heardAt: Moment["time"][] = [null, null];

  /** `ends` runs from side 0 to side 1. `opener` is the side that connected or, without a handshake, spoke first. */
  constructor(
    readonly layout: LinkLayout,
    readonly context: DatagramContext,
    ends: Flow,
    private readonly opener: number,
    private readonly hasHandshake: boolean,
    /** The connections that have yet to end. This one enters and leaves it by itself. */
    private readonly unfinished: Set<Link>,
  ) {
    // A flow of its own keeps this connection's transfers apart from those of the next one between the same ends.
    const flow = new Flow(ends.transport, ends.src, ends.dst);
    this.directions = [
      new LinkDirection(flow, this, hasHandshake),
      new LinkDirection(flow.reverse, this, hasHandshake),
    ];
  }

  packet(side: number, type: MessageType, datagram: Datagram): void {
    const { layout } = this;
    const { moment, bytes, start, end, repeat } = datagram;
    const direction = this.directions[side];
    if (this.state !== "open") this.unfinished.add(this);
    if (!repeat) {
      this.lastSeconds = this.context.clock.seconds;
      this.lastFrame = moment.frame;
      this.lastTime = this.heardAt[side] = moment.time;
      if (this.state === "new" || this.state === "ended") this.open(moment);
      direction.meter.packets++;
      if (type === layout.data) this.directions[1 - side].acknowledge(layout.ack(bytes, start), moment);
    }
    if (type === layout.data && end - start > layout.codec.headerSize) direction.records(datagram);
    else direction.control(datagram, type);
    if (repeat) return;
    if (type === layout.data) this.context.taps.link?.(direction.meter, moment);
    if (type === layout.close && this.state === "open") this.close(side);
  }

  get isActive(): boolean {
    return this.state === "open" || this.closing !== undefined;
  }

  get waitingSince(): number {
    return this.closing?.frame ?? this.context.clock.frame;
  }

  expire(): void {
    if (this.closing && this.context.clock.hasWaited(this.closing, "stray")) this.end();
  }

  /** Whether `side` had this connection, and left it, before it made a request. */
  wasOpenBefore(side: number, request: Moment | undefined): boolean {
    const heardAt = this.heardAt[side];
    return Boolean(heardAt && request?.time && request.time.since(heardAt) > 0);
  }

  end(): void {
    for (const direction of this.directions) direction.finish(this.last);
    this.closing = undefined;
    this.context.waiters.delete(this);
    this.unfinished.delete(this);
    if (this.state === "open") this.reportEnd("ended", this.opener);
  }

  private get last(): Moment {
    return { frame: this.lastFrame, time: this.lastTime };
  }

  private close(side: number): void {
    this.reportEnd("closed", side);
    this.closing = this.context.clock.now();
    this.context.waiters.add(this);
  }

  private reportEnd(state: "closed" | "ended", side: number): void {
    this.state = state;
    const [sent, received] = [side, 1 - side].map((each) => this.directions[each].meter.statistics);
    this.context.emit(this.event(state, side, this.last, { sent, received }));
  }

  private open(moment: Moment): void {
    this.context.emit(
      this.event(this.state === "new" && this.hasHandshake ? "opened" : "joined", this.opener, momentOf(moment)),
    );
    this.state = "open";
  }

  private event(state: Connection["state"], side: number, moment: Moment, facts?: ConnectionFacts): Connection {
    return connectionEvent(state, this.layout.codec.protocol.name, this.directions[side].flow, moment, facts);
  }
}
