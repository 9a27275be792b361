import type { Moment } from "../capture/frame.js";

/** A moment that is updated in place, so that following the latest message allocates nothing. Frame 0 means "not yet". */
export type MutableMoment = { -readonly [Key in keyof Moment]: Moment[Key] };

export function setMoment(target: MutableMoment, { frame, time }: Moment): void {
  target.frame = frame;
  target.time = time;
}

/** Seconds from one place in the capture to another; 0 where the file holds no times. */
export function secondsBetween(from: Moment, to: Moment): number {
  return from.time && to.time ? to.time.since(from.time) : 0;
}

/** Whether at least `seconds` lie between two places; undefined where the file holds no times. */
export function lasted(from: Moment, to: Moment, seconds: number): boolean | undefined {
  return from.time && to.time ? to.time.since(from.time) >= seconds : undefined;
}
