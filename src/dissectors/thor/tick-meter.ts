import { integers } from "../../analysis/known-messages.js";
import type { Timestamp } from "../../capture/frame.js";
import type { Message } from "../../engine/events.js";

/** A longer pause or a larger jump is a break in the game, not a slow or fast tick. */
const MAX_PAUSE_SECONDS = 5;
const MAX_JUMP = 64;
const MAX_HERTZ = 10;
const MAX_OVERTAKING_SECONDS = 3;
const MAX_OUTAGE_SECONDS = 120;

/** After this long without a State, the host's next one starts another match. */
export const BREAK_SECONDS = 10;

/** The tick has 16 bits, and wraps. */
export const ticksBetween = (earlier: number, later: number): number => ((later - earlier) << 16) >> 16;

/** Whether a State, `pause` seconds after another of the same host, is of the same match. */
export function carriesOn(earlierTick: number, tick: number, pause: number): boolean {
  const step = ticksBetween(earlierTick, tick);
  // Only a State that comes soon after a later one can have been overtaken by it.
  const lowest = pause < MAX_OVERTAKING_SECONDS ? -MAX_JUMP : 0;
  return Math.abs(pause) < MAX_OUTAGE_SECONDS && step >= lowest && step <= MAX_JUMP + Math.max(0, pause) * MAX_HERTZ;
}

/** How fast a host's tick runs. It counts ticks, not States, so that lost packets do not matter. */
export class TickMeter {
  ticks = 0;
  seconds = 0;
  private lastTick = 0;
  private lastTime: Timestamp | null = null;

  get hertz(): number | undefined {
    return this.seconds > 0 ? this.ticks / this.seconds : undefined;
  }

  add({ fields, time }: Message): void {
    const { tick } = integers(fields);
    if (tick === undefined) return;
    const step = ticksBetween(this.lastTick, tick);
    const pause = time && this.lastTime ? time.since(this.lastTime) : -1;
    // A State that was overtaken.
    if (step <= 0 && step > -MAX_JUMP && pause >= 0 && pause < 1) return;
    if (step > 0 && step < MAX_JUMP && pause >= 0 && pause < MAX_PAUSE_SECONDS) {
      this.ticks += step;
      this.seconds += pause;
    }
    this.lastTick = tick;
    this.lastTime = time;
  }

  restart(): void {
    this.ticks = this.seconds = 0;
  }
}
