import type { Frame } from "../capture/frame.js";

/** Seconds to wait, by what is waited for. */
const PATIENCE = {
  /** Frames from before the first one seen. They can be out of order in a file, but not on a quiet wire. */
  start: 2,
  /** A frame that the receiver has had, so only its place in the file can make it late. */
  stray: 2,
  /** The resend of a datagram. TCP waits for its resends as long as memory allows. */
  resend: 120,
  /** A resend that differs, where the capture lacks the acknowledgements that would rule one out. */
  contradiction: 10,
};
/** Frames that must pass too, because a file that is out of order makes time jump. */
const PATIENCE_IN_FRAMES = 200;

/** After this many frames, a wait goes on without holding up the events of other conversations. */
const FRAMES_IN_ORDER = 20_000;
/** This many frames in a row from the past mean that the clock was set back, rather than that they are late. */
const FRAMES_TO_A_STEP = 32;

export type Wait = keyof typeof PATIENCE;

/** A reading of the clock. */
export interface Age {
  readonly frame: number;
  readonly seconds: number;
}

/** Capture time that never runs backwards. It decides when to stop waiting for missing data. */
export class Clock {
  frame = 0;
  seconds = 0;
  /** A live capture has nothing more for now, so no frame is on its way. */
  isIdle = false;
  /** The most seconds by which one tap has been seen to lag behind another. */
  lag = 0;
  /** Makes up for the steps back so far. */
  private correction = 0;
  private framesBehind = 0;

  see({ frame, time }: Frame): void {
    this.frame = frame;
    this.isIdle = false;
    if (time === null) return;
    const seconds = time.epoch + this.correction;
    if (seconds > this.seconds) this.seconds = seconds;
    if (this.seconds - seconds <= PATIENCE.stray) this.framesBehind = 0;
    else if (++this.framesBehind >= FRAMES_TO_A_STEP) this.correction += this.seconds - seconds;
  }

  now(): Age {
    return { frame: this.frame, seconds: this.seconds };
  }

  hasWaited(since: Age, wait: Wait): boolean {
    if (this.isIdle && wait === "start") return true;
    const isLate = this.seconds - since.seconds > PATIENCE[wait] + this.lag;
    return isLate && (this.isIdle || this.frame - since.frame > PATIENCE_IN_FRAMES);
  }

  isLongAgo(frame: number): boolean {
    return this.frame - frame > FRAMES_IN_ORDER;
  }
}

/** Something that holds data back until earlier data comes. */
export interface Waiter {
  /** Gives up on what has been waited for long enough. */
  expire(): void;
  /** No event from what is held can have an earlier frame number. */
  readonly waitingSince: number;
}
