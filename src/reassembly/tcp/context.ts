import type { Clock, Waiter } from "../clock.js";
import { StreamMemory } from "../stream-buffer.js";
import { SegmentLog } from "./segment-log.js";

/** What all the streams of one assembler share. */
export class StreamContext {
  readonly memory = new StreamMemory();
  readonly log: SegmentLog;

  constructor(
    readonly clock: Clock,
    readonly waiters: Set<Waiter>,
  ) {
    this.log = new SegmentLog(clock);
  }
}
