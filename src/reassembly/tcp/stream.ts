import { type Moment, momentOf } from "../../capture/frame.js";
import { FIN, type Packet, PSH, RST, SYN } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import type { Age, Waiter } from "../clock.js";
import { endOf, type Span } from "../span.js";
import { FULL_SEGMENT } from "./checksum-record.js";
import type { StreamContext } from "./context.js";
import { type Held, MAX_HELD, OrderedBytes } from "./ordered-bytes.js";
import { Receipts } from "./receipts.js";
import { secondsBetween } from "./receiver.js";
import type { Suspicion } from "./suspects.js";

/** Sequence numbers this close to what a stream has sent are taken to belong to it. */
export const NEAR = 1 << 20;
/** A segment that is further ahead than this, and outside the window, may be a stray. */
export const PLAIN_WINDOW = 1 << 16;
/** A sender whose new data keeps flowing in this many different seconds is not waiting to resend anything. */
const MAX_BUSY_SECONDS = 15;
/** A FIN is a stray if the data before it is still being sent this much later. */
const MAX_FIN_LEAD_SECONDS = 2;

export type StreamState = "closed" | "stalled" | "resumed";

interface Ending {
  readonly moment: Moment;
  arrival: Age;
}

/**
 * One direction of a TCP connection: where it starts and ends, and how long to wait for what it lacks. Without a SYN
 * the first bytes are held for a moment, because earlier ones may follow them in the file.
 */
export class TcpStream extends OrderedBytes implements Waiter {
  initialSequence: number | undefined = undefined;
  isSeen = false;
  isEnded = false;
  /** The span of offsets known to have been sent. */
  lowest = 0;
  reach = 0;
  /** It ends the stream once it is acknowledged, or nothing has followed it for a while. */
  fin: (Ending & { readonly offset: number }) | undefined = undefined;
  private resetBy: Ending | undefined = undefined;
  private firstTime: Moment["time"] = null;
  private givenUp = 0;
  private isWaiting = false;
  private receipts: Receipts | undefined = undefined;
  /** The frame that showed `reach`, while that is past `next`. */
  private reachMoment: Moment | undefined = undefined;
  /** Where the bytes lost to a snap length begin. */
  private sliceOffsets: Set<number> | undefined = undefined;
  /** When the receiver was last known to lack the first missing byte. */
  private lackedAt: Age | undefined = undefined;
  /** Seconds in which new data was held, since the last word from the receiver. */
  private busySeconds = 0;
  private lastBusySecond = 0;

  constructor(
    context: StreamContext,
    private readonly onState: (state: StreamState, moment: Moment) => void,
  ) {
    super(context);
  }

  /** How far a sequence number lies outside what was sent. */
  distanceTo(sequence: number): number {
    const offset = this.offsetOf(sequence);
    return Math.max(0, this.lowest - offset, offset - this.reach - (this.fin ? 1 : 0));
  }

  /** The captured payload of a segment, at its place in this stream. */
  spanOf({ bytes, start, end, sequence, flags }: Packet): Span {
    return { offset: this.offsetOf(sequence) + (flags & SYN ? 1 : 0), bytes: bytes.subarray(start, end) };
  }

  /** How far data went, by its segments, its FIN or the acknowledgements. */
  get knownEnd(): number {
    return Math.max(this.receivedReach(), this.fin?.offset ?? this.reach);
  }

  /** Whether a segment has bytes that the stream lacks, from before the last that is known to have been sent. */
  hasHoleFor(span: Span): boolean {
    if (span.bytes.length <= 1 || this.hasSuspectLike(span)) return false;
    // Without a SYN the first segment seen may be a stray, and then all true data lies far before it.
    const end = this.knownEnd;
    const isFarBack = end - span.offset > PLAIN_WINDOW && span.offset >= this.acknowledged;
    if (isFarBack && this.initialSequence === undefined) return false;
    const holdsNextByte = this.hasBegun && span.offset <= this.next && this.next < Math.min(endOf(span), end);
    return holdsNextByte || (!this.overlaps(span) && span.offset < end);
  }

  /** How long after later bytes a segment comes, unless the receiver is waiting for its resend. */
  secondsOverdue({ frame }: Packet): number {
    return this.isLackedByReceiver ? 0 : secondsBetween(this.reachMoment?.time ?? null, frame.time);
  }

  get waitingSince(): number {
    const since = (this.firstHeld ?? this.fin ?? this.resetBy)?.arrival.frame ?? this.context.clock.frame;
    return Math.max(since, this.latest?.frame ?? 0);
  }

  /** `isSpoilt`: it fails its checksum, which may be the work of offloading. */
  segment(packet: Packet, isSpoilt: boolean): void {
    const size = packet.end - packet.start;
    if (size > 0) this.receiver.seeData(packet.sequence);
    const isPlain = (packet.flags & (SYN | FIN | RST)) === 0 && size !== 1 && packet.missing === 0 && !isSpoilt;
    if (!isPlain || packet.sequence !== this.nextSequence || !this.hasBegun || this.isWaiting || this.isEnded) {
      this.irregularSegment(packet, isSpoilt);
    } else if (size > 0) {
      if (!this.receiver.hasRoomUpTo(packet.sequence + size)) {
        this.irregularSegment(packet, false);
        return;
      }
      this.deliver(packet.bytes, packet.start, packet.end, packet.frame, packet.view);
      if (this.next > this.reach) this.reach = this.next;
    }
  }

  /** Takes a segment that the receiver dropped for its checksum. None of its header can be relied on. */
  damagedSegment(packet: Packet): void {
    if (this.isEnded || !this.reader || packet.end === packet.start) return;
    if (this.distanceTo(packet.sequence) > PLAIN_WINDOW || this.offsetOf(packet.sequence) < this.lowest) return;
    const moment = momentOf(packet.frame);
    this.suspect(this.spanOf(packet), "damaged", true, moment);
    this.proceed(moment);
  }

  /** The connection was reset. Segments that were in flight may still follow. */
  reset(moment: Moment): void {
    if (this.isEnded) return;
    this.resetBy ??= { moment, arrival: this.context.clock.now() };
    this.updateWaiting();
  }

  /** Takes a segment from the receiver. One that acknowledges what cannot have been sent is ignored (RFC 9293). */
  acknowledge(packet: Packet): void {
    const { receiver } = this;
    const { acknowledgement, frame } = packet;
    const advance = receiver.acknowledged === undefined ? 1 : (acknowledgement - receiver.acknowledged) | 0;
    if (advance < 0) return;
    if (!this.isSeen) {
      if (advance > 1) this.reader?.unseen?.(frame);
      receiver.see(packet);
      return;
    }
    const offset = this.offsetOf(acknowledgement);
    if (offset - this.reach >= NEAR) return;
    if (advance === 0 && offset < this.next && this.reader) receiver.seeRepeat(packet, this.context.log);
    if (advance > 0 && receiver.isStalled) this.onState("resumed", frame);
    receiver.see(packet);
    this.buffer.settled = offset;
    this.busySeconds = 0;
    this.receipts?.settleUpTo(offset);
    if (!this.isWaiting) return;
    if (advance > 0) this.proceed(momentOf(frame));
    else if (receiver.isWindowClosed) {
      this.dropRefusedProbes();
      this.updateWaiting();
    }
  }

  /** Calls `settle` once no resend can change the bytes before `offset`. Until then, events from `frame` on wait. */
  whenSettled(offset: number, frame: number, settle: () => void): void {
    if (this.isEnded || offset <= this.acknowledged) settle();
    else {
      this.receipts ??= new Receipts(this.context, this.receiver);
      this.receipts.add(offset, frame, settle);
    }
  }

  expire(): void {
    const { clock, waiters } = this.context;
    for (let held = this.firstHeld; held; held = this.firstHeld) {
      if (!this.isOverdue(held)) {
        // The next segment or acknowledgement makes it a waiter again.
        if (clock.isLongAgo(held.arrival.frame) && this.acknowledged <= this.next) waiters.delete(this);
        return;
      }
      this.skipTo(held);
    }
    const ending = this.resetBy ?? this.fin;
    if (!ending) return;
    const isOwed = !this.resetBy && this.next < (this.fin?.offset ?? 0) && this.isLackedByReceiver;
    if (!isOwed && clock.hasWaited(ending.arrival, "stray")) this.finish(ending.moment);
    else if (isOwed && clock.isLongAgo(ending.arrival.frame)) waiters.delete(this);
  }

  /** Forgets the bytes that were kept to compare resends with. No resend can change them after that. */
  shrink(): void {
    this.buffer.shrink();
    this.receipts?.settleUpTo(Number.POSITIVE_INFINITY);
  }

  /** Stops waiting and hands over what is held. */
  flush(): void {
    for (let held = this.firstHeld; held; held = this.firstHeld) this.skipTo(held);
  }

  finish(moment: Moment): void {
    this.flush();
    if (this.isEnded) return;
    const reach = this.fin?.offset ?? this.receivedReach();
    if (reach > this.next && (this.hasBegun || this.sliceOffsets)) {
      this.begin(this.lowest);
      this.giveUp(reach, this.fin?.moment ?? (reach > this.reach ? moment : (this.reachMoment ?? moment)));
    }
    this.end(this.stamp(this.fin?.moment ?? moment));
  }

  private get isLackedByReceiver(): boolean {
    return this.receiver.acknowledged !== undefined && this.acknowledged <= this.next;
  }

  /** How far the other end's acknowledgements show that data went. One more than was seen may be only a FIN. */
  private receivedReach(): number {
    const unseen = this.acknowledged - this.reach;
    return unseen > 1 && unseen < NEAR ? this.reach + unseen : this.reach;
  }

  /** A byte that the receiver lacks is resent sooner or later. One that it has can only be late in the file. */
  private isOverdue({ arrival }: Held): boolean {
    const { clock } = this.context;
    if (!this.hasBegun) return clock.hasWaited(arrival, "start");
    if (this.resetBy) return clock.hasWaited(this.resetBy.arrival, "stray");
    if (this.busySeconds >= MAX_BUSY_SECONDS || (this.fin && this.receiver.acknowledged === undefined))
      return clock.hasWaited(arrival, "contradiction");
    if (this.acknowledged <= this.next) {
      this.lackedAt = clock.now();
      return false;
    }
    return clock.hasWaited(this.lackedAt && this.lackedAt.frame > arrival.frame ? this.lackedAt : arrival, "stray");
  }

  private irregularSegment(packet: Packet, isSpoilt: boolean): void {
    const { flags } = packet;
    const wireSize = wireLengthOf(packet);
    // The sequence number of a bare reset is often 0.
    if (this.isEnded || (flags & RST && wireSize === 0)) return;
    if (!this.isSeen) {
      this.isSeen = true;
      this.firstTime = packet.frame.time;
      this.nextSequence = flags & SYN ? (packet.sequence + 1) | 0 : packet.sequence;
    }
    const offset = this.offsetOf(packet.sequence) + (flags & SYN ? 1 : 0);
    const end = offset + wireSize;
    const moment = momentOf(packet.frame);
    if (flags & SYN) {
      this.initialSequence = packet.sequence;
      this.begin(offset);
    }
    const isLoneByte = wireSize === 1 && !(flags & (PSH | FIN | SYN));
    // A keep-alive repeats the last acknowledged byte, with any content (RFC 1122, 4.2.3.6).
    if (isLoneByte && this.acknowledged === end) return;
    const hasRoom = this.receiver.hasRoomUpTo(packet.sequence + wireSize);
    const isUnvouched = !hasRoom || this.receiver.acknowledged === undefined;
    const isAdrift = isUnvouched && offset - this.reach > PLAIN_WINDOW && !this.followsSuspect(offset);
    // A late tap shows a probe when the window has long opened again.
    const isLate = this.receiver.hasEverClosedWindow && this.acknowledged > end;
    const mayBeUnwelcome = !hasRoom || this.receiver.wasWindowClosed || isLate;
    const isProbe = isLoneByte || (wireSize === 1 && mayBeUnwelcome);
    const isResend = offset <= this.acknowledged && this.acknowledged < Math.min(end, this.reach);
    // One past the data, a bare segment shows only a FIN.
    const showsData = wireSize > 0 ? !isProbe || offset > this.reach : !(flags & FIN) && offset > this.reach + 1;
    if (showsData && !isAdrift) this.noteReach(offset, end, wireSize > 0, moment);
    if (packet.missing > 0 && end > this.next) {
      this.sliceOffsets ??= new Set();
      if (this.sliceOffsets.size < MAX_HELD / 1024) this.sliceOffsets.add(end - packet.missing);
    }
    if (packet.end > packet.start) {
      const isOutside = (!hasRoom || isAdrift) && end > this.acknowledged;
      const spoilage = wireSize > FULL_SEGMENT ? "unlikely" : "damaged";
      const suspicion = isProbe ? "probe" : isSpoilt ? spoilage : isOutside ? "unlikely" : undefined;
      this.take(this.spanOf(packet), suspicion, isAdrift, moment);
    }
    if (isResend && this.receiver.seeResend(packet, this.context.log)) this.onState("stalled", moment);
    if (flags & FIN && !isAdrift) this.noteFin(end, moment);
    this.proceed(moment);
  }

  private take(span: Span, suspicion: Suspicion | undefined, isAdrift: boolean, moment: Moment): void {
    const { offset, bytes } = span;
    if (!this.reader) {
      this.begin(offset);
      this.skip(Math.max(0, offset + bytes.length - this.next));
      return;
    }
    if (this.hasBegun && offset < this.lowest && bytes.length > 1)
      this.reader.tooLate(Math.min(bytes.length, this.lowest - offset), moment);
    if (suspicion) this.suspect(span, suspicion, isAdrift, moment);
    else this.place(span, moment);
  }

  private noteReach(offset: number, end: number, hasData: boolean, moment: Moment): void {
    const { clock } = this.context;
    if (hasData && !this.hasBegun) {
      // A stream that has shown only bare segments, far ahead of its first data, was first seen in a stray.
      if (this.reach === this.lowest && this.reach - offset > PLAIN_WINDOW)
        [this.reach, this.fin] = [offset, undefined];
      this.lowest = Math.min(this.lowest, offset);
    }
    const { fin } = this;
    if (end <= this.reach || (!hasData && end === (fin?.offset ?? end) + 1)) return;
    this.reach = end;
    this.reachMoment = moment;
    this.dropAdriftPast(end);
    if (fin && hasData && (end > fin.offset || secondsBetween(fin.moment.time, moment.time) > MAX_FIN_LEAD_SECONDS))
      this.fin = undefined;
    // The sender may have ignored the reset, so the stream ends only once it falls silent.
    if (this.resetBy) this.resetBy.arrival = clock.now();
    const second = Math.floor(clock.seconds);
    if (this.firstHeld && second !== this.lastBusySecond) this.busySeconds++;
    this.lastBusySecond = second;
  }

  private noteFin(offset: number, moment: Moment): void {
    if (offset === this.fin?.offset || (offset < this.next && this.hasBegun)) return;
    this.fin = { offset, moment, arrival: this.context.clock.now() };
  }

  /** Delivers what is due, keeps within the limits, and ends the stream if it is over. */
  private proceed(moment: Moment): void {
    this.drain(moment);
    for (let held = this.firstHeld; held && this.isOverfull; held = this.firstHeld) this.skipTo(held);
    if (this.hasBegun) this.reach = Math.max(this.reach, this.next);
    const { fin } = this;
    if (fin && !this.firstHeld) {
      const isOver = this.hasBegun && this.next >= fin.offset && this.acknowledged > fin.offset;
      if (isOver || !this.reader) this.end(this.stamp(fin.moment));
    }
    this.updateWaiting();
  }

  private begin(offset: number): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    this.lowest = Math.min(offset, this.firstHeld?.offset ?? offset);
    this.skip(this.lowest - this.next);
    this.reader?.begin(this.initialSequence !== undefined);
  }

  /** Gives up waiting for anything before the first held bytes, or for a better copy of them. */
  private skipTo(held: Held): void {
    this.dropAdriftPast(Math.max(this.receivedReach(), this.fin?.offset ?? this.next));
    if (held === this.firstHeld) {
      this.begin(held.offset);
      if (held.offset > this.next) this.giveUp(held.offset, held.moment);
      this.drain(held.moment, true);
    }
    this.reach = Math.max(this.reach, this.next);
    this.updateWaiting();
  }

  private giveUp(offset: number, moment: Moment): void {
    // What lies below the first segment seen was sent before the capture began. So was what follows it, if that
    // segment is a resend; then the hole comes at once.
    const isAtOnce =
      this.next - this.lowest - this.givenUp <= 2 * FULL_SEGMENT && secondsBetween(this.firstTime, moment.time) < 1;
    const isEarly = this.initialSequence === undefined && (offset <= 0 || isAtOnce);
    const loss = isEarly ? "early" : this.isLackedByReceiver ? "lost" : "missed";
    this.givenUp += offset - this.next;
    this.reportGap(offset - this.next, this.sliceOffsets?.delete(this.next) ? "sliced" : loss, moment);
    this.reach = Math.max(this.reach, this.next);
  }

  private end(moment: Moment): void {
    if (this.isEnded) return;
    this.isEnded = true;
    this.receipts?.settleUpTo(Number.POSITIVE_INFINITY);
    this.reader?.end(this.buffer, moment);
    if (this.fin) this.onState("closed", moment);
    if (this.buffer.end > 0) this.context.memory.retire(this.buffer);
    this.buffer.start = this.buffer.end;
    this.sliceOffsets = this.reachMoment = this.latest = this.reader = undefined;
    this.updateWaiting();
  }

  private updateWaiting(): void {
    const isWaiting = !this.isEnded && Boolean(this.firstHeld ?? this.fin ?? this.resetBy);
    if (isWaiting) this.context.waiters.add(this);
    else if (this.isWaiting) this.context.waiters.delete(this);
    if (!isWaiting) this.busySeconds = 0;
    this.isWaiting = isWaiting;
  }
}
