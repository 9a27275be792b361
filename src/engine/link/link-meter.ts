import type { Moment, Timestamp } from "../../capture/frame.js";
import type { Protocol } from "../../schema/model.js";
import type { Flow, LinkStatistics } from "../events.js";
import type { LinkView } from "../layers/datagram.js";
import { modulusOf } from "../layers/plan.js";

const MAX_IN_FLIGHT = 64;

interface Channel {
  acknowledged: number | undefined;
  /** The unacknowledged messages, in order. The time is null once a resend makes the ack ambiguous. */
  readonly inFlight: { readonly number: number; time: Timestamp | null }[];
}

/** Measures one direction of a connection: resends, round-trip time and window use. */
export class LinkMeter implements LinkView {
  packets = 0;
  stuckAt = 0;
  stuckResends = 0;
  heardWhileStuck = 0;
  reliable = 0;
  resends = 0;
  /** How many numbers there are before they wrap. */
  readonly modulus: number;
  /** 0 if the schema does not say. */
  private readonly windowSize: number;
  private windowPeak = 0;
  private stuckChannel: Channel | undefined = undefined;
  private readonly channels = new Map<number, Channel>();
  private readonly roundTrip = { count: 0, sum: 0, min: Number.POSITIVE_INFINITY, max: 0 };

  constructor(
    readonly protocol: Protocol,
    readonly flow: Flow,
  ) {
    this.modulus = modulusOf(protocol);
    this.windowSize = protocol.schema.sequence?.window ?? 0;
  }

  get statistics(): LinkStatistics {
    const { packets, reliable, resends, windowPeak, windowSize } = this;
    const { count, sum, min, max } = this.roundTrip;
    const milliseconds = (seconds: number): number => Math.round(seconds * 1e6) / 1e3;
    const roundTripMs = count
      ? { min: milliseconds(min), mean: milliseconds(sum / count), max: milliseconds(max) }
      : null;
    return { packets, reliable, resends, windowPeak, windowSize, roundTripMs };
  }

  sent(key: number, number: number, isNew: boolean, { time }: Moment): void {
    const channel = this.channelOf(key);
    if (isNew) this.reliable++;
    else this.resends++;
    if (number < (channel.acknowledged ?? number) || !this.protocol.schema.sequence?.ack) return;
    const { inFlight } = channel;
    let index = inFlight.length;
    while (index > 0 && inFlight[index - 1].number >= number) index--;
    if (index === inFlight.length) inFlight.push({ number, time: isNew ? time : null });
    else if (inFlight[index].number === number) inFlight[index].time = null;
    // One that is new to the capture but lower than others was sent before, and lost on its way here.
    else inFlight.splice(index, 0, { number, time: null });
    if (inFlight.length > MAX_IN_FLIGHT) inFlight.shift();
    const oldest = inFlight[0].number;
    const span = inFlight[inFlight.length - 1].number - oldest + 1;
    this.windowPeak = Math.max(this.windowPeak, Math.min(this.windowSize || span, span));
    if (!isNew && number === oldest && (this.stuckChannel ?? channel) === channel) {
      this.stuckChannel = channel;
      this.stuckAt = ((number % this.modulus) + this.modulus) % this.modulus;
      this.stuckResends++;
    }
  }

  acknowledge(key: number, number: number, { time }: Moment): void {
    const channel = this.channelOf(key);
    if (channel.acknowledged !== undefined && number <= channel.acknowledged) {
      if (this.stuckResends > 0) this.heardWhileStuck++;
      return;
    }
    channel.acknowledged = number;
    if (channel === this.stuckChannel) {
      this.stuckChannel = undefined;
      this.stuckResends = this.heardWhileStuck = 0;
    }
    const { inFlight } = channel;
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

  private channelOf(key: number): Channel {
    let channel = this.channels.get(key);
    if (!channel) {
      channel = { acknowledged: undefined, inFlight: [] };
      this.channels.set(key, channel);
    }
    return channel;
  }
}
