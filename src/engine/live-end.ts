// One side of a live conversation, without I/O. src/live/ gives it a socket and a timer.
import type { Protocol } from "../schema/model.js";
import type { CaptureEvent } from "./events.js";

const SENDS_PER_TURN = 64;

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** A datagram, or the next bytes of a stream. */
export interface Arrival {
  readonly bytes: Uint8Array;
  readonly from: Address;
  /** The messages and files that these bytes completed. */
  readonly events: readonly CaptureEvent[];
}

export interface Outgoing {
  readonly bytes: Uint8Array;
  /** For a datagram that is not for the usual peer. */
  readonly to?: Address;
}

export type Closing = "closed" | "reset";

export interface Outcome {
  /** What went wrong, worded to follow the peer's address: "does not answer polls". */
  readonly problem?: string;
  /** How to leave a TCP connection. The default is to close it. */
  readonly closing?: Closing;
}

export interface Turn {
  readonly send: readonly Outgoing[];
  /** When to poll again, unless something arrives before that. */
  readonly wakeAt: number | undefined;
  /** Set once the end is done. */
  readonly outcome: Outcome | undefined;
}

/** Takes bytes and the time, and gives bytes to send. Times are seconds, on any clock that never runs backwards. */
export abstract class End {
  /** Set by whoever polls. The end calls it when a method of its own, such as `say`, has given it work. */
  requestPoll: () => void = () => undefined;
  /** Set by whoever polls, while the peer has yet to take what was sent. It polls again when that is over. */
  isCongested = false;
  private outbox: Outgoing[] = [];
  private outcome: Outcome | undefined = undefined;

  /** `protocol` is the outermost one that it speaks. */
  constructor(readonly protocol: Protocol) {}

  /** Comes first, once the socket is ready. */
  open(_now: number, _local: Address): void {}

  abstract receive(arrival: Arrival, now: number): void;

  /** A TCP peer will send no more. If it only closed, it may still be reading. */
  peerLeft(closing: Closing): void {
    this.finish({ problem: `${closing} the connection` });
  }

  /** The user wants it to end now. It must finish, and may send a last message. */
  stop(): void {
    this.finish();
  }

  /** Call it after each of the methods above, and at `wakeAt`. */
  poll(now: number): Turn {
    const wakeAt = this.outcome ? undefined : this.advance(now);
    const send = this.outbox;
    this.outbox = [];
    return { send, wakeAt: this.outcome ? undefined : wakeAt, outcome: this.outcome };
  }

  /** Does what is due by `now`. Returns when more will be. */
  protected advance(_now: number): number | undefined {
    return undefined;
  }

  /** An end with much to send stops when this is false, so that its bytes do not pile up. */
  protected get hasRoom(): boolean {
    return !this.isCongested && this.outbox.length < SENDS_PER_TURN;
  }

  protected send(bytes: Uint8Array, to?: Address): void {
    if (!this.outcome) this.outbox.push({ bytes, to });
  }

  /** The first outcome stands. */
  protected finish(outcome: Outcome = {}): void {
    this.outcome ??= outcome;
  }
}

/** The earliest of some times, of which any may be unset. */
export function earliest(...times: readonly (number | undefined)[]): number | undefined {
  const set = times.filter((time) => time !== undefined);
  return set.length ? Math.min(...set) : undefined;
}
