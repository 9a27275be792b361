import type { Frame } from "../capture/frame.js";

/** Seconds to wait, by what is waited for. */
const PATIENCE = {
  /** Frames from before the first one seen. They can be out of order in a file, but not on a quiet wire. */
  start: 2,
  /** A frame that the receiver has had, so only its place in the file can make it late. */
  stray: 2,
  resend: 120,
};
/** Frames that must pass too, because a file that is out of order makes time jump. */
const PATIENCE_IN_FRAMES = 200;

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

  see({ frame, time }: Frame): void {
    this.frame = frame;
    this.isIdle = false;
    const seconds = time === null ? 0 : time.epoch;
    if (seconds > this.seconds) this.seconds = seconds;
  }

  now(): Age {
    return { frame: this.frame, seconds: this.seconds };
  }

  hasWaited(since: Age, wait: Wait): boolean {
    if (this.isIdle && wait === "start") return true;
    return (
      this.seconds - since.seconds > PATIENCE[wait] && (this.isIdle || this.frame - since.frame > PATIENCE_IN_FRAMES)
    );
  }
}

/** Something that holds data back until earlier data comes. */
export interface Waiter {
  /** Gives up on what has been waited for long enough. */
  expire(): void;
  /** No event from what is held can have an earlier frame number. */
  readonly waitingSince: number;
}
