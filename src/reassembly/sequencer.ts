import type { Moment } from "../capture/frame.js";
import type { Age, Clock, Waiter } from "./clock.js";

/** A sender never has more than one window out, so only a file out of order needs a few. */
const WINDOWS_HELD = 4;
const USUAL_WINDOW = 64;
/** How many of the first and of the latest messages are remembered, to notice a number that is used again. */
const DIGESTS = 64;

export interface SequenceRules {
  /** Undefined if the capture missed the start. */
  readonly first: number | undefined;
  /** How many numbers there are before they wrap. */
  readonly modulus: number;
  /** The most that a sender leaves unacknowledged, if that is known. */
  readonly window: number | undefined;
}

export interface OrderedSink<Item> {
  /** `moment` is the latest of the frames that brought the item and those before it. */
  deliver(item: Item, moment: Moment): void;
  /** The capture lacks `count` messages, from sequence number `first`. */
  gap(first: number, count: number, wasAcknowledged: boolean, moment: Moment): void;
}

interface Held<Item> {
  readonly number: number;
  readonly item: Item;
  readonly moment: Moment;
  readonly arrival: Age;
  /** It was sliced, and waits a moment for a whole copy. */
  awaitsCopy: boolean;
}

/**
 * Puts one direction's reliable messages in order, each once. Unlike the real receiver it keeps those that come early,
 * because the capture may miss their resend. Numbers are sequence numbers without the wrap.
 */
export class Sequencer<Item> implements Waiter {
  /** The number that is due. */
  next = 0;
  /** The number that the receiver last asked for. */
  acknowledged: number | undefined = undefined;
  private isSeen: boolean;
  private readonly held: Held<Item>[] = [];
  /** The ack that is ahead of what the capture has shown. */
  private unexplained: { readonly moment: Moment; readonly arrival: Age } | undefined = undefined;
  /** Gaps before this number have been reported. */
  private reported = Number.NEGATIVE_INFINITY;
  private latest: Moment | undefined = undefined;

  private hasBegun: boolean;
  private readonly digests = new Map<number, number>();

  constructor(
    private readonly rules: SequenceRules,
    private readonly context: { readonly clock: Clock; readonly waiters: Set<Waiter> },
    private readonly sink: OrderedSink<Item>,
  ) {
    this.isSeen = this.hasBegun = rules.first !== undefined;
    this.next = rules.first ?? 0;
  }

  get waitingSince(): number {
    const { clock } = this.context;
    const since = (this.unexplained ?? this.held[0])?.arrival.frame ?? clock.frame;
    return clock.isLongAgo(since) ? clock.frame : since;
  }

  /** Undoes the wrap, by RFC 1982. */
  numberOf(sequence: number): number {
    if (!this.isSeen) this.next = sequence;
    this.isSeen = true;
    const { modulus } = this.rules;
    const distance = sequence - this.next;
    return sequence - modulus * Math.floor(distance / modulus + 0.5);
  }

  /** Notes what the message with this number holds. */
  note(number: number, digest: number | undefined): void {
    if (digest === undefined) return;
    this.digests.set(number, digest);
    if (number - DIGESTS >= (this.rules.first ?? 0) + DIGESTS) this.digests.delete(number - DIGESTS);
    if (this.digests.size > 4 * DIGESTS) this.digests.clear();
  }

  /** Whether a message with this number has held something else. */
  contradicts(number: number, digest: number | undefined): boolean {
    return digest !== undefined && (this.digests.get(number) ?? digest) !== digest;
  }

  isNew(number: number): boolean {
    return (!this.hasBegun || number >= this.next) && !this.held.some((held) => held.number === number);
  }

  /** True if the message was due and nothing waits: the caller delivers it, and need not copy it. */
  takeInOrder(number: number): boolean {
    if (!this.hasBegun || number !== this.next || this.held.length > 0 || this.unexplained) return false;
    this.next++;
    return true;
  }

  /** Whether only a sliced copy of the message has come, which a whole one can still replace. */
  lacksWhole(number: number): boolean {
    return this.held.some((held) => held.number === number && held.awaitsCopy);
  }

  hold(number: number, item: Item, moment: Moment, isSliced: boolean): void {
    const { held } = this;
    const index = held.findLastIndex((each) => each.number < number) + 1;
    const arrival = this.context.clock.now();
    held.splice(index, held[index]?.number === number ? 1 : 0, { number, item, moment, arrival, awaitsCopy: isSliced });
    const followsAGap = this.hasBegun && held[0].number <= this.reported && !held[0].awaitsCopy;
    if (held.length > WINDOWS_HELD * (this.rules.window ?? USUAL_WINDOW) || followsAGap) this.skipToHeld();
    this.drain();
  }

  acknowledge(number: number, moment: Moment): void {
    if (this.acknowledged !== undefined && number <= this.acknowledged) return;
    this.acknowledged = number;
    if (!this.hasBegun || number <= this.next || this.unexplained) return;
    this.unexplained = { moment: { frame: moment.frame, time: moment.time }, arrival: this.context.clock.now() };
    this.context.waiters.add(this);
  }

  expire(): void {
    const { clock } = this.context;
    while (this.held.length > 0) {
      const wait = !this.hasBegun ? "start" : this.wasReceived(this.held[0].number) ? "stray" : "resend";
      // The sender may only be paused. So if an ack or the window can show that a message is lost, wait for that.
      const isEndless = wait === "resend" && (this.acknowledged !== undefined || this.rules.window !== undefined);
      if (isEndless || !clock.hasWaited(this.held[0].arrival, wait)) break;
      // The receiver still asks for an earlier message, so a resend is on its way.
      const isOwed = this.acknowledged !== undefined && this.acknowledged < this.held[0].number;
      if (!this.hasBegun && isOwed) this.begin(this.acknowledged as number);
      else this.skipToHeld();
    }
    if (this.unexplained && clock.hasWaited(this.unexplained.arrival, "stray")) this.explain();
  }

  finish(): void {
    while (this.held.length > 0) this.skipToHeld();
    this.explain();
  }

  /** The sender's window shows it too: nothing is sent while a message a whole window earlier is unacknowledged. */
  private wasReceived(holeEnd: number): boolean {
    return (
      Math.max(
        this.acknowledged ?? this.next,
        (this.held.at(-1) as Held<Item>).number + 1 - (this.rules.window ?? Number.POSITIVE_INFINITY),
      ) >= holeEnd
    );
  }

  private begin(number: number): void {
    this.hasBegun = true;
    this.next = number;
  }

  /** Reports what was acknowledged but never seen. `next` stays, in case the ack was wrong. */
  private explain(): void {
    if (this.unexplained)
      this.report(
        Math.min(this.acknowledged ?? 0, this.held[0]?.number ?? Number.POSITIVE_INFINITY),
        true,
        this.unexplained.moment,
      );
    this.unexplained = undefined;
    this.drain();
  }

  private report(end: number, wasAcknowledged: boolean, moment: Moment): void {
    const first = Math.max(this.next, this.reported);
    if (end <= first) return;
    this.reported = end;
    const { modulus } = this.rules;
    this.sink.gap(((first % modulus) + modulus) % modulus, end - first, wasAcknowledged, this.stamp(moment));
  }

  private skipToHeld(): void {
    const { number, moment } = this.held[0];
    if (this.hasBegun) this.report(number, this.wasReceived(number), moment);
    this.begin(number);
    this.held[0].awaitsCopy = false;
    this.drain();
  }

  private drain(): void {
    const { held } = this;
    while (this.hasBegun && held[0]?.number === this.next && !held[0].awaitsCopy) {
      const { item, moment } = held.shift() as Held<Item>;
      this.next++;
      this.sink.deliver(item, this.stamp(moment));
    }
    if (this.next >= (this.acknowledged ?? 0)) this.unexplained = undefined;
    if (held.length > 0 || this.unexplained) this.context.waiters.add(this);
    else this.context.waiters.delete(this);
  }

  private stamp(moment: Moment): Moment {
    if (!this.latest || moment.frame > this.latest.frame) this.latest = moment;
    return this.latest;
  }
}
