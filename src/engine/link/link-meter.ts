import type { Moment, Timestamp } from "../../capture/frame.js";
import type { LinkView } from "../datagram/datagram.js";
import type { Flow, LinkStatistics } from "../events.js";

const MAX_IN_FLIGHT = 64;

/** Measures one direction of a connection: resends, round-trip time and window use. */
export class LinkMeter implements LinkView {
  packets = 0;
  stuckAt = 0;
  stuckResends = 0;
  heardWhileStuck = 0;
  reliable = 0;
  resends = 0;
  private windowPeak = 0;
  private acknowledged: number | undefined = undefined;
  /** The unacknowledged messages, in order. The time is null once a resend makes the ack ambiguous. */
  private readonly inFlight: { readonly number: number; time: Timestamp | null }[] = [];
  private readonly roundTrip = { count: 0, sum: 0, min: Number.POSITIVE_INFINITY, max: 0 };

  constructor(
    readonly flow: Flow,
    private readonly windowSize: number,
  ) {}

  get statistics(): LinkStatistics {
    const { packets, reliable, resends, windowPeak, windowSize } = this;
    const { count, sum, min, max } = this.roundTrip;
    const milliseconds = (seconds: number): number => Math.round(seconds * 1e6) / 1e3;
    const roundTripMs = count
      ? { min: milliseconds(min), mean: milliseconds(sum / count), max: milliseconds(max) }
      : null;
    return { packets, reliable, resends, windowPeak, windowSize, roundTripMs };
  }

  sent(number: number, isNew: boolean, { time }: Moment): void {
    const isOpen = this.acknowledged === undefined || number >= this.acknowledged;
    if (isNew) this.reliable++;
    else this.resends++;
    if (!isOpen) return;
    const { inFlight } = this;
    let index = inFlight.length;
    while (index > 0 && inFlight[index - 1].number >= number) index--;
    if (index === inFlight.length) inFlight.push({ number, time: isNew ? time : null });
    else if (inFlight[index].number === number) inFlight[index].time = null;
    // One that is new to the capture but lower than others was sent before, and lost on its way here.
    else inFlight.splice(index, 0, { number, time: null });
    if (inFlight.length > MAX_IN_FLIGHT) inFlight.shift();
    const oldest = inFlight[0].number;
    this.windowPeak = Math.max(
      this.windowPeak,
      Math.min(this.windowSize, inFlight[inFlight.length - 1].number - oldest + 1),
    );
    if (!isNew && number === oldest) {
      this.stuckAt = number & 0xffff;
      this.stuckResends++;
    }
  }

  acknowledge(number: number, { time }: Moment): void {
    if (this.acknowledged !== undefined && number <= this.acknowledged) {
      if (this.stuckResends > 0) this.heardWhileStuck++;
      return;
    }
    this.acknowledged = number;
    this.stuckResends = this.heardWhileStuck = 0;
    const { inFlight } = this;
    let sentAt: Timestamp | null = null;
    let isAmbiguous = false;
    while (inFlight.length > 0 && inFlight[0].number < number) {
      sentAt = inFlight[0].number === number - 1 ? inFlight[0].time : null;
      isAmbiguous ||= inFlight[0].time === null;
      inFlight.shift();
    }
    const seconds = sentAt && time && !isAmbiguous ? time.since(sentAt) : -1;
    if (seconds < 0) return;
    const { roundTrip } = this;
    roundTrip.count++;
    roundTrip.sum += seconds;
    roundTrip.min = Math.min(roundTrip.min, seconds);
    roundTrip.max = Math.max(roundTrip.max, seconds);
  }
}
