import type { Age, Waiter } from "../clock.js";
import type { StreamContext } from "./context.js";
import type { Receiver } from "./receiver.js";

interface Request {
  readonly offset: number;
  readonly frame: number;
  readonly since: Age;
  readonly settle: () => void;
}

/** Those who wait until no resend can change the bytes of a stream any more. */
export class Receipts implements Waiter {
  /** In the order of their offsets. */
  private readonly requests: Request[] = [];

  constructor(
    private readonly context: StreamContext,
    private readonly receiver: Receiver,
  ) {}

  get waitingSince(): number {
    return this.requests[0]?.frame ?? this.context.clock.frame;
  }

  add(offset: number, frame: number, settle: () => void): void {
    this.requests.push({ offset, frame, settle, since: this.context.clock.now() });
    this.context.waiters.add(this);
  }

  settleUpTo(offset: number): void {
    const { requests } = this;
    if (requests.length === 0) return;
    while (requests.length > 0 && requests[0].offset <= offset) requests.shift()?.settle();
    if (requests.length === 0) this.context.waiters.delete(this);
  }

  /** A receiver that the capture sees is waited for, because emulators get paused. */
  expire(): void {
    const { clock, waiters } = this.context;
    const isUnseen = this.receiver.acknowledged === undefined;
    while (isUnseen && this.requests[0] && clock.hasWaited(this.requests[0].since, "contradiction"))
      this.settleUpTo(this.requests[0].offset);
    if (!isUnseen && clock.isLongAgo(this.waitingSince)) waiters.delete(this);
  }
}
