import type { Moment, Timestamp } from "../../capture/frame.js";

/** Which part of a capture a page shows. The analyses see all of it, so that what they say of that part is true. */
export interface Scope {
  /** Where a moment lies, seen from the page's time range. */
  readonly phaseOf: (moment: Moment) => "before" | "within" | "after";
  /** Whether the page shows the event that is being analysed. */
  readonly isShown: () => boolean;
  readonly secondsOf: (moment: Moment) => number;
}

/** A place in the capture, in a form that JSON can hold. */
export interface Place {
  readonly frame: number;
  readonly seconds: number;
}

/** Without times, a frame counts as a hundredth of a second. */
export function secondsSince(start: Timestamp | null | undefined, { frame, time }: Moment): number {
  return time && start ? time.since(start) : frame / 100;
}
