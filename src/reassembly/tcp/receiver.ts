import type { Moment, Timestamp } from "../../capture/frame.js";
import { FIN, type Packet, RST, SYN } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import { MAX_WINDOW_SHIFT, windowShiftOf } from "../../net/transport.js";
import type { SegmentLog } from "./segment-log.js";

/** No sender's timer resends sooner, so an acknowledgement that was on its way has come by then. */
const MIN_RESEND_SECONDS = 0.15;
/** One repeated acknowledgement may have crossed the data on the wire; this many have not. */
const SURE_REPEATS = 2;
const [STALL_RESENDS, STALL_SECONDS] = [3, 1];
const MAX_LATER_STARTS = 16;

/** Seconds from one time to another, or 0 in a capture without times. */
export function secondsBetween(earlier: Timestamp | null, later: Timestamp | null): number {
  return earlier && later ? later.since(earlier) : 0;
}

/** What the receiver of one direction has shown of itself, by its acknowledgements and its window. */
export class Receiver {
  /** A sequence number. Undefined while the capture has nothing from the receiver. */
  acknowledged: number | undefined = undefined;
  isWindowClosed = false;
  /** The window has been closed since `acknowledged` last moved. */
  wasWindowClosed = false;
  hasEverClosedWindow = false;
  /** The sender keeps resending a segment, which is not acknowledged. */
  isStalled = false;
  resends = 0;
  private windowEnd = 0;
  private windowShift = MAX_WINDOW_SHIFT;
  /** Acknowledgements that did not move, since the byte that they ask for was last sent. */
  private repeats = 0;
  private firstRepeatTime: Timestamp | null = null;
  private firstResendTime: Timestamp | null = null;
  private lastResendTime: Timestamp | null = null;
  /** Where the latest segments start that were sent behind an unacknowledged one. It is a ring. */
  private laterStarts: number[] | undefined = undefined;
  private laterCount = 0;

  seeSyn(packet: Packet): void {
    this.windowShift = windowShiftOf(packet);
  }

  /** Takes the sequence number of a segment with data. */
  seeData(sequence: number): void {
    if (this.acknowledged === undefined || ((sequence - this.acknowledged) | 0) <= 0) return;
    this.laterStarts ??= [];
    this.laterStarts[this.laterCount++ % MAX_LATER_STARTS] = sequence;
  }

  /** Takes an acknowledgement that is no lower than those before it. */
  see({ acknowledgement, window }: Packet): void {
    if (acknowledgement !== this.acknowledged) {
      this.repeats = this.resends = 0;
      this.isStalled = this.wasWindowClosed = false;
    }
    this.acknowledged = acknowledgement;
    this.isWindowClosed = window === 0;
    if (window === 0) this.wasWindowClosed = this.hasEverClosedWindow = true;
    this.windowEnd = (acknowledgement + (window << this.windowShift)) | 0;
  }

  /** Takes an acknowledgement that leaves out bytes which were sent before it. */
  seeRepeat(packet: Packet, log: SegmentLog): void {
    const isBare = wireLengthOf(packet) === 0 && !(packet.flags & (SYN | FIN | RST));
    if (this.repeats >= SURE_REPEATS || !isBare || log.isCopy(packet)) return;
    if (this.repeats++ === 0) this.firstRepeatTime = packet.frame.time;
  }

  /** Takes a resend of the first unacknowledged byte. Returns true if the stream counts as stalled from now on. */
  seeResend(packet: Packet, log: SegmentLog): boolean {
    const { time } = packet.frame;
    this.repeats = 0;
    const isTooSoon = this.resends > 0 && Math.abs(secondsBetween(this.lastResendTime, time)) < MIN_RESEND_SECONDS;
    if (this.isStalled || this.isWindowClosed || isTooSoon) return false;
    // A single resend is too common to search the log for.
    if (this.resends > 0 && packet.ipId !== 0 && log.isCopy(packet)) return false;
    if (this.resends++ === 0) this.firstResendTime = time;
    this.lastResendTime = time;
    this.isStalled = this.resends >= STALL_RESENDS && secondsBetween(this.firstResendTime, time) >= STALL_SECONDS;
    return this.isStalled;
  }

  /**
   * Whether the receiver has said that it lacks the first `size` unacknowledged bytes. Silence may be a lost
   * acknowledgement, and a repeated one speaks only of the first segment: the receiver may be holding later ones.
   */
  hasRefused(size: number, { time }: Moment): boolean {
    const leads = (this.laterStarts ?? []).map((start) => (start - (this.acknowledged ?? start)) | 0);
    const hasForgottenSome = this.laterCount > MAX_LATER_STARTS && leads[this.laterCount % MAX_LATER_STARTS] > 0;
    if (hasForgottenSome || leads.some((lead) => lead > 0 && lead < size)) return false;
    const hadTime = secondsBetween(this.firstRepeatTime, time) >= MIN_RESEND_SECONDS;
    return this.repeats >= (hadTime ? 1 : SURE_REPEATS);
  }

  /** Whether the bytes before a sequence number fit the window, as far as that is known. */
  hasRoomUpTo(sequence: number): boolean {
    return this.acknowledged === undefined || ((sequence - this.windowEnd) | 0) <= 0;
  }
}
