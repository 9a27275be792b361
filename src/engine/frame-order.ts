import type { Waiter } from "../reassembly/clock.js";
import type { Emit, RawEvent } from "./events.js";
import { detach } from "./message.js";

const MAX_EVENTS = 4096;
const MAX_BYTES = 4 << 20;

function sizeOf(event: RawEvent): number {
  if (event.kind === "message") return event.end - event.start;
  return event.kind === "frame" ? event.capturedLength : event.kind === "transfer" ? event.size : 0;
}

function kept(event: RawEvent): RawEvent {
  if (event.kind === "message") return detach(event);
  // A larger file overfills the queue, so it is passed on before its memory is used again.
  if (event.kind === "transfer" && event.size <= MAX_BYTES) return { ...event, data: event.data.slice() };
  if (event.kind !== "frame") return event;
  const bytes = event.bytes.slice(event.start, event.start + event.capturedLength);
  return { ...event, bytes, view: new DataView(bytes.buffer), start: 0 };
}

/** While reassembly holds data back, holds later events too, so that the timeline stays in frame order. */
export class FrameOrder {
  private queue: RawEvent[] = [];
  private bytes = 0;
  private lastReleased = 0;

  constructor(
    private readonly waiters: ReadonlySet<Waiter>,
    private readonly output: Emit,
  ) {}

  get isHolding(): boolean {
    return this.queue.length > 0;
  }

  push(event: RawEvent): void {
    // An event that has already lost its place gains nothing by waiting.
    const isLate = event.frame < this.lastReleased;
    if (isLate || (this.queue.length === 0 && (this.waiters.size === 0 || this.isBeforeTheWaiter(event)))) {
      this.output(event);
      return;
    }
    this.queue.push(kept(event));
    this.bytes += sizeOf(event);
    while (this.queue.length > MAX_EVENTS || this.bytes > MAX_BYTES)
      this.release((_, index, all) => index < all.length / 2);
  }

  /** Passes on the events that nothing can come before any more. */
  releaseSettled(): void {
    let horizon = Number.POSITIVE_INFINITY;
    for (const waiter of this.waiters) horizon = Math.min(horizon, waiter.waitingSince);
    if (this.queue.some((event) => event.frame < horizon)) this.release((event) => event.frame < horizon);
  }

  releaseAll(): void {
    this.release(() => true);
  }

  /** A stream that is only out of order does not hold up its own messages. */
  private isBeforeTheWaiter({ frame }: RawEvent): boolean {
    return this.waiters.size === 1 && frame <= (this.waiters.values().next().value as Waiter).waitingSince;
  }

  private release(isDue: (event: RawEvent, index: number, all: readonly RawEvent[]) => boolean): void {
    const due = this.queue.sort((a, b) => a.frame - b.frame).filter(isDue);
    this.queue = this.queue.slice(due.length);
    for (const event of due) {
      this.bytes -= sizeOf(event);
      this.lastReleased = event.frame;
      this.output(event);
    }
  }
}
