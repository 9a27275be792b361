import type { End, Outcome, Outgoing } from "../engine/live-end.js";

/** setTimeout's own limit. A longer wait takes several timers. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const secondsNow = (): number => performance.now() / 1000;

/** Calls back at one time, which can be moved. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(private readonly ring: () => void) {}

  /** `time` is on the clock of `secondsNow`. Undefined turns the alarm off. */
  set(time: number | undefined): void {
    clearTimeout(this.timer);
    if (time !== undefined)
      this.timer = setTimeout(this.ring, Math.min(MAX_TIMER_MS, Math.max(0, Math.ceil((time - secondsNow()) * 1000))));
  }
}

/** Polls an end whenever something has happened to it, or its time has come. */
export class Driver {
  private readonly alarm = new Alarm(() => this.act());
  private isDone = false;

  constructor(
    private readonly end: End,
    private readonly transmit: (outgoing: Outgoing) => void,
    private readonly onOutcome: (outcome: Outcome) => void,
  ) {
    // The poll is deferred, because the request may come from a callback while the end is still being polled.
    end.requestPoll = () => queueMicrotask(() => this.act());
  }

  /** Lets `action` tell the end something, and then does what the end asks for. */
  act(action?: (now: number) => void): void {
    if (this.isDone) return;
    const now = secondsNow();
    action?.(now);
    const { send, wakeAt, outcome } = this.end.poll(now);
    for (const outgoing of send) this.transmit(outgoing);
    this.alarm.set(wakeAt);
    if (outcome) this.finish(outcome);
  }

  /** Also called directly when the socket fails, without asking the end. */
  finish(outcome: Outcome): void {
    if (this.isDone) return;
    this.isDone = true;
    this.alarm.set(undefined);
    this.onOutcome(outcome);
  }
}
