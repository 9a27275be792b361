import type { Closing } from "../../engine/live-end.js";

/**
 * How long the start of a message is held until the rest comes. It must be let go in the end: the bytes may be no
 * message at all, and their sender may be waiting for an answer.
 */
export const HOLD_SECONDS = 1;

interface Piece {
  readonly bytes: Uint8Array;
  readonly due: number;
}

export interface Release {
  readonly bytes: Uint8Array;
  /** Comes after the last byte. */
  readonly closing: Closing | undefined;
  readonly wakeAt: number | undefined;
}

/**
 * One direction of a stream on its way through the proxy, without I/O. Bytes are first held, until it is known which
 * message they belong to, and then queued, until they are due. Their order never changes.
 */
export class Passage {
  /** Positions in the incoming stream. What lies between these two is held. */
  decided = 0;
  received = 0;
  queuedBytes = 0;
  private held: Uint8Array[] = [];
  private queue: Piece[] = [];
  private holdsUntil = 0;
  private closing: Closing | undefined = undefined;

  receive(bytes: Uint8Array, now: number): void {
    this.held.push(bytes);
    this.received += bytes.length;
    this.keepHolding(now);
  }

  /**
   * Restarts the wait. The proxy also calls it while it has paused the sender, when the rest of a message cannot come.
   */
  keepHolding(now: number): void {
    this.holdsUntil = now + HOLD_SECONDS;
  }

  /** Lets the held bytes before `position` go on unchanged. */
  pass(position: number, now: number): void {
    for (const bytes of this.takeHeld(position)) this.enqueue(bytes, now);
  }

  /** Puts `bytes`, or nothing, in the place of the held bytes before `position`. */
  replace(position: number, bytes: Uint8Array | undefined, due: number): void {
    this.takeHeld(position);
    if (bytes) this.enqueue(bytes, due);
  }

  close(closing: Closing, now: number): void {
    this.pass(this.received, now);
    this.closing = closing;
  }

  /** Takes out what is due. */
  release(now: number): Release {
    if (now >= this.holdsUntil) this.pass(this.received, now);
    const waiting = this.queue.findIndex(({ due }) => due > now);
    const due = this.queue.splice(0, waiting < 0 ? this.queue.length : waiting).map(({ bytes }) => bytes);
    const bytes = due.length === 1 ? due[0] : Buffer.concat(due);
    this.queuedBytes -= bytes.length;
    const closing = waiting < 0 ? this.closing : undefined;
    if (closing) this.closing = undefined;
    return { bytes, closing, wakeAt: this.queue[0]?.due ?? (this.held.length ? this.holdsUntil : undefined) };
  }

  private enqueue(bytes: Uint8Array, due: number): void {
    this.queue.push({ bytes, due });
    this.queuedBytes += bytes.length;
  }

  private takeHeld(position: number): Uint8Array[] {
    const taken: Uint8Array[] = [];
    let whole = 0;
    while (this.decided < position) {
      const chunk = this.held[whole];
      const part = chunk.subarray(0, position - this.decided);
      taken.push(part);
      this.decided += part.length;
      if (part.length === chunk.length) whole++;
      else this.held[whole] = chunk.subarray(part.length);
    }
    this.held.splice(0, whole);
    return taken;
  }
}
