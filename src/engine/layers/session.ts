import { CopyFilter } from "../../reassembly/copy-filter.js";
import { type Codec, codecOf } from "../../schema/codec.js";
import type { Context, Protocol } from "../../schema/model.js";
import type { Flow, Layer } from "../events.js";
import type { Link } from "../link/link.js";
import { Memory } from "./memory.js";

const MAX_SEATS = 1024;

/** A place where a protocol can ride: between two ports, two sockets, or on one channel of a carrier. */
export class Seat {
  /** Set once a datagram has shown the protocol. */
  session: Session | undefined = undefined;

  constructor(readonly riders: Riders) {}

  get isWanted(): boolean {
    return this.session !== undefined;
  }
}

/** The protocols that ride between two ends. The ends are called sides 0 and 1. */
export class Riders {
  private readonly sessions: Session[] = [];
  private seats: Map<number, Seat> | undefined = undefined;
  private lastKey = 0;
  private lastSeat: Seat | undefined = undefined;

  /** `flows` are indexed by the side that sends. `carrier` passes on what it knows of the roles. */
  constructor(
    readonly flows: readonly Flow[],
    private readonly carrier?: Session,
  ) {}

  seatAt(key: number): Seat {
    if (key === this.lastKey && this.lastSeat) return this.lastSeat;
    this.seats ??= new Map();
    let seat = this.seats.get(key);
    if (!seat) {
      // A seat only remembers a choice that can be made again.
      if (this.seats.size >= MAX_SEATS) this.seats.clear();
      seat = new Seat(this);
      this.seats.set(key, seat);
    }
    this.lastKey = key;
    this.lastSeat = seat;
    return seat;
  }

  has(protocol: Protocol): boolean {
    return this.sessions.some((session) => session.protocol === protocol);
  }

  /** `side` has sent the first message. `clientSide` is given if the ports show it. */
  sessionOf(protocol: Protocol, side: number, clientSide?: number): Session {
    let session = this.sessions.find((each) => each.protocol === protocol);
    if (!session) {
      session = new Session(protocol, this.flows, side);
      const known = clientSide ?? (this.carrier?.areRolesKnown ? this.carrier.clientSide : undefined);
      if (known !== undefined) session.setClient(known);
      this.sessions.push(session);
    }
    return session;
  }

  /** The client's side, if the messages of a rider have shown it. */
  get clientSide(): number | undefined {
    return this.sessions.find(({ areRolesKnown }) => areRolesKnown)?.clientSide;
  }

  get hasTransfers(): boolean {
    return this.sessions.some(({ protocol, riders }) => protocol.transfers.length > 0 || riders.hasTransfers);
  }

  get hasLinks(): boolean {
    return this.sessions.some((session) => session.links.length > 0 || session.riders.hasLinks);
  }

  end(): void {
    for (const { links, riders } of this.sessions) {
      for (const link of links) link.end();
      riders.end();
    }
  }
}

/** One protocol between two ends: who is the client, what is remembered, and what it carries. */
export class Session {
  readonly memory = new Memory();
  /** Its connections, the newest first. Each has riders of its own. */
  readonly links: Link[] = [];
  readonly riders: Riders;
  readonly codec: Codec;
  areRolesKnown = false;
  /** Its packets have addresses of their own. */
  readonly isAddressed: boolean;
  private filters: readonly CopyFilter[] | undefined = undefined;
  /** Some message could show the roles. */
  private readonly hasOneWayMessages: boolean;

  /** Until something shows otherwise, the client is the side that spoke first. */
  constructor(
    readonly protocol: Protocol,
    readonly flows: readonly Flow[],
    public clientSide: number,
  ) {
    this.codec = codecOf(protocol);
    this.riders = new Riders(flows, this);
    this.isAddressed = protocol.schema.addressing !== undefined;
    this.hasOneWayMessages = protocol.types.some(({ sender }) => sender !== undefined);
  }

  /** Tells a datagram that is seen again from one that is sent again, by the side that sends. A stream needs none. */
  get copies(): readonly CopyFilter[] {
    this.filters ??= [new CopyFilter(), new CopyFilter()];
    return this.filters;
  }

  forgetOldCopies(seconds: number): void {
    if (this.filters?.every((filter) => filter.isOutdatedAt(seconds))) this.filters = undefined;
  }

  setClient(side: number): void {
    this.clientSide = side;
    this.areRolesKnown = true;
  }

  /** What the message at `bytes[start .. end]` is read with. `codec` is the protocol's, or that of its items. */
  contextOf(codec: Codec, side: number, bytes: Uint8Array, start: number, end: number, outer?: Layer): Context {
    const { memory, protocol } = this;
    if (!this.areRolesKnown && this.hasOneWayMessages) {
      const senders = [0, 1].filter(
        (sender) => codec.identify(bytes, start, end, memory.contextOf(protocol, sender, outer)).sender === sender,
      );
      if (senders.length === 1) this.setClient(side ^ senders[0]);
    }
    return memory.contextOf(protocol, side ^ this.clientSide, outer);
  }
}
