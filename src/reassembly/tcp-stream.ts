import { type Moment, momentOf } from "../capture/frame.js";
import { FIN, type Packet, PSH, RST, SYN } from "../net/packet.js";
import type { Age, Clock, Wait, Waiter } from "./clock.js";
import { HeldPieces, type Piece } from "./held-pieces.js";
import { StreamBuffer, type StreamMemory } from "./stream-buffer.js";

/** The most that one direction holds while it waits for a missing segment. */
const MAX_HELD = 8 << 20;
/** Sequence numbers this close to what a stream has sent are taken to belong to it. */
export const NEAR = 1 << 20;
const FIRST_SEGMENTS = 2 * 1460;

/** `lost` is on the way to the receiver, with no resend in the capture; `missed` is by the capture alone. */
export type GapCause = "sliced" | "early" | "lost" | "missed";

/** Takes one direction of a connection, in order. */
export interface StreamReader {
  /** Comes before any data. */
  begin(isFromStart: boolean): void;
  data(buffer: StreamBuffer, moment: Moment): void;
  /** `size` bytes are not in the capture. What the reader leaves in the buffer is dropped. */
  gap(buffer: StreamBuffer, size: number, cause: GapCause, moment: Moment): void;
  /** The receiver acknowledges new bytes, while the capture has no frame of this direction. */
  unseen?(moment: Moment): void;
  /** A segment differs from an earlier copy of the same bytes, which stands. */
  conflict(moment: Moment): void;
  /** `size` bytes from before the first one delivered turned up too late to be used. */
  tooLate(size: number, moment: Moment): void;
  end(buffer: StreamBuffer, moment: Moment): void;
}

export interface StreamContext {
  readonly clock: Clock;
  readonly memory: StreamMemory;
  readonly waiters: Set<Waiter>;
}

/**
 * One direction of a TCP connection. Offsets are sequence numbers without the wrap, counted from the first one seen.
 * Without a SYN the first bytes are held for a moment, because earlier ones may follow them in the file.
 */
export class TcpStream implements Waiter {
  /** Unset when nobody wants the bytes. */
  reader: StreamReader | undefined = undefined;
  initialSequence: number | undefined = undefined;
  isSeen = false;
  isEnded = false;
  /** The offset up to which all is delivered or given up, and its sequence number. */
  next = 0;
  nextSequence = 0;
  /** The span of offsets known to have been sent. */
  lowest = 0;
  reach = 0;
  /** What the other end last acknowledged. */
  acknowledged: number | undefined = undefined;
  private firstTime: Moment["time"] = null;
  private givenUp = 0;
  private hasBegun = false;
  private isWaiting = false;
  private held: HeldPieces | undefined = undefined;
  private readonly buffer: StreamBuffer;
  private finOffset = Number.POSITIVE_INFINITY;
  /** The FIN or RST after which the stream ends, once nothing is missing or the wait is over. */
  private closing: { moment: Moment; arrival: Age } | undefined = undefined;
  private isReset = false;
  /** The frame that showed `reach`, while that is past `next`. */
  private reachMoment: Moment | undefined = undefined;
  /** The latest frame that the delivered bytes depend on, if that is not simply the current one. */
  private latest: Moment | undefined = undefined;
  /** Where the bytes lost to a snap length begin. */
  private sliceOffsets: Set<number> | undefined = undefined;

  constructor(
    private readonly context: StreamContext,
    private readonly onFin: (moment: Moment) => void,
  ) {
    this.buffer = new StreamBuffer(context.memory);
  }

  offsetOf(sequence: number): number {
    return this.next + ((sequence - this.nextSequence) | 0);
  }

  /** How far a sequence number lies outside what was sent. */
  distanceTo(sequence: number): number {
    const offset = this.offsetOf(sequence);
    return Math.max(0, this.lowest - offset, offset - this.reach);
  }

  get waitingSince(): number {
    const since = (this.held?.first ?? this.closing)?.arrival.frame ?? this.context.clock.frame;
    return Math.max(since, this.latest?.frame ?? 0);
  }

  segment(packet: Packet): void {
    const size = packet.end - packet.start;
    const isPlain = (packet.flags & (SYN | FIN | RST)) === 0 && size !== 1 && packet.missing === 0;
    if (!isPlain || packet.sequence !== this.nextSequence || !this.hasBegun || this.isWaiting || this.isEnded) {
      this.irregularSegment(packet, size);
    } else if (size > 0) this.deliver(packet.bytes, packet.start, packet.end, packet.frame, packet.view);
  }

  /** The connection was reset. Segments that were in flight may still follow. */
  reset(moment: Moment): void {
    if (this.isEnded) return;
    this.isReset = true;
    this.closing ??= { moment, arrival: this.context.clock.now() };
    this.updateWaiting();
  }

  /** An acknowledgement of what cannot have been sent is ignored, as the sender would (RFC 9293). */
  acknowledge(sequence: number, moment: Moment): void {
    const advance = this.acknowledged === undefined ? 1 : (sequence - this.acknowledged) | 0;
    if (advance <= 0) return;
    if (!this.isSeen && advance > 1) this.reader?.unseen?.(moment);
    if (!this.isSeen || this.offsetOf(sequence) - this.reach < NEAR) this.acknowledged = sequence;
  }

  expire(): void {
    const { clock } = this.context;
    for (let piece = this.held?.first; piece; piece = this.held?.first) {
      if (!clock.hasWaited(piece.arrival, this.waitFor(piece.offset))) return;
      this.skipTo(piece);
    }
    if (this.closing && clock.hasWaited(this.closing.arrival, this.waitFor(this.reach)))
      this.finish(this.closing.moment);
  }

  /** Stops waiting and hands over what is held. */
  flush(): void {
    for (let piece = this.held?.first; piece; piece = this.held?.first) this.skipTo(piece);
  }

  shrink(): void {
    this.buffer.shrink();
  }

  finish(moment: Moment): void {
    this.flush();
    if (this.isEnded) return;
    const reach = Math.min(Math.max(this.reach, this.receivedReach()), this.finOffset);
    if (reach > this.next && (this.hasBegun || this.sliceOffsets)) {
      this.begin(this.lowest);
      this.giveUp(reach, reach > this.reach ? moment : (this.reachMoment ?? moment));
    }
    this.end(this.stamp(moment));
  }

  /** How far the other end's acknowledgements show that data went. One more than was seen may be only a FIN. */
  private receivedReach(): number {
    const unseen = this.acknowledged === undefined ? 0 : this.offsetOf(this.acknowledged) - this.reach;
    return unseen > 1 && unseen < NEAR ? this.reach + unseen : this.reach;
  }

  private waitFor(holeEnd: number): Wait {
    if (!this.hasBegun) return "start";
    const wasReceived = this.acknowledged !== undefined && this.offsetOf(this.acknowledged) >= holeEnd;
    return wasReceived || this.isReset ? "stray" : "resend";
  }

  private irregularSegment(packet: Packet, size: number): void {
    const { flags } = packet;
    const wireSize = size + packet.missing;
    // The sequence number of a bare reset is often 0.
    if (this.isEnded || (flags & RST && wireSize === 0)) return;
    const sequence = flags & SYN ? (packet.sequence + 1) | 0 : packet.sequence;
    if (!this.isSeen) {
      this.isSeen = true;
      this.firstTime = packet.frame.time;
      this.nextSequence = sequence;
    }
    const offset = this.offsetOf(sequence);
    const moment = momentOf(packet.frame);
    if (flags & SYN) {
      this.initialSequence = packet.sequence;
      this.begin(offset);
    }
    if (wireSize === 1 && this.isKeepAlive(offset, flags)) return;
    this.noteReach(offset, wireSize, flags, moment);
    if (packet.missing > 0 && offset + wireSize > this.next) {
      this.sliceOffsets ??= new Set();
      if (this.sliceOffsets.size < MAX_HELD / 1024) this.sliceOffsets.add(offset + size);
    }
    if (size > 0) this.place(offset, packet, wireSize === 1, moment);
    if (
      flags & FIN &&
      (offset + wireSize >= this.next || !this.hasBegun) &&
      this.finOffset === Number.POSITIVE_INFINITY
    ) {
      this.finOffset = offset + wireSize;
      this.closing = { moment, arrival: this.context.clock.now() };
    }
    this.drain(moment);
    while (this.held?.first && this.held.cost > MAX_HELD) this.skipTo(this.held.first);
  }

  /** A keep-alive repeats the last acknowledged byte, with any content (RFC 1122, 4.2.3.6). */
  private isKeepAlive(offset: number, flags: number): boolean {
    return (
      !(flags & (PSH | FIN | SYN)) && this.acknowledged !== undefined && this.offsetOf(this.acknowledged) === offset + 1
    );
  }

  private noteReach(offset: number, wireSize: number, flags: number, moment: Moment): void {
    if (wireSize > 0 && !this.hasBegun) this.lowest = Math.min(this.lowest, offset);
    // One past the data, a bare segment shows only a FIN.
    const showsData = wireSize > 0 || flags & FIN || offset > this.reach + 1;
    if (showsData && offset + wireSize > this.reach) {
      this.reach = offset + wireSize;
      this.reachMoment = moment;
      // The sender may have ignored the reset, so the stream ends only once it falls silent.
      if (this.isReset && this.closing) this.closing.arrival = this.context.clock.now();
    }
  }

  private place(offset: number, { bytes, view, start, end }: Packet, isLoneByte: boolean, moment: Moment): void {
    const size = end - start;
    const old = this.hasBegun ? Math.max(0, Math.min(size, this.next - offset)) : 0;
    if (this.hasBegun && offset < this.lowest && !isLoneByte)
      this.reader?.tooLate(Math.min(size, this.lowest - offset), moment);
    let conflicts = old > 0 && !isLoneByte && this.buffer.differs(this.next - offset, bytes, start, start + old);
    if (old < size) {
      const isDue =
        this.hasBegun && offset <= this.next && offset + size <= (this.held?.first?.offset ?? offset + size);
      if (!this.reader) {
        this.begin(offset);
        this.advance(offset + size - this.next);
      } else if (isDue) {
        this.deliver(bytes, start + old, end, this.stamp(moment), view);
      } else {
        this.held ??= new HeldPieces(this.context.memory);
        const fresh = { bytes, start: start + old, end };
        conflicts = this.held.add(offset + old, fresh, isLoneByte, moment, this.context.clock.now()) || conflicts;
      }
    }
    if (conflicts) this.reader?.conflict(moment);
  }

  private begin(offset: number): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    this.lowest = Math.min(offset, this.held?.first?.offset ?? offset);
    this.advance(this.lowest - this.next);
    this.reader?.begin(this.initialSequence !== undefined);
  }

  private skipTo(piece: Piece): void {
    this.begin(piece.offset);
    if (piece.offset > this.next) this.giveUp(piece.offset, piece.moment);
    this.drain(piece.moment);
  }

  private giveUp(offset: number, moment: Moment): void {
    // What lies below the first segment seen was sent before the capture began. So was what follows it, if that
    // segment is a resend; then the hole comes at once.
    const isAtOnce =
      this.next - this.lowest - this.givenUp <= FIRST_SEGMENTS &&
      (moment.time && this.firstTime ? moment.time.since(this.firstTime) : 0) < 1;
    const isEarly = this.initialSequence === undefined && (offset <= 0 || isAtOnce);
    const isOwed = this.acknowledged !== undefined && this.offsetOf(this.acknowledged) <= this.next;
    const cause = this.sliceOffsets?.delete(this.next) ? "sliced" : isEarly ? "early" : isOwed ? "lost" : "missed";
    this.reader?.gap(this.buffer, offset - this.next, cause, this.stamp(moment));
    this.buffer.clear();
    this.givenUp += offset - this.next;
    this.advance(offset - this.next);
  }

  private drain(moment: Moment): void {
    const { held } = this;
    for (let piece = held?.first; held && piece && this.hasBegun && piece.offset <= this.next; piece = held.first) {
      held.takeFirst();
      const old = this.next - piece.offset;
      if (old < piece.size)
        this.deliver(piece.block.bytes, old, piece.size, this.stamp(piece.moment), piece.block.view);
    }
    const isComplete = this.hasBegun ? this.next >= this.finOffset : !this.reader && this.closing;
    if (isComplete && !held?.first) this.end(this.stamp(this.closing?.moment ?? moment));
    this.updateWaiting();
  }

  /** Bytes are complete in the latest of the frames that brought them and those before them. */
  private stamp(moment: Moment): Moment {
    if (!this.latest || moment.frame > this.latest.frame) this.latest = moment;
    return this.latest;
  }

  private deliver(bytes: Uint8Array, from: number, to: number, moment: Moment, view?: DataView): void {
    this.advance(to - from);
    if (!this.reader) return;
    this.buffer.append(bytes, from, to, view);
    this.reader.data(this.buffer, moment);
    if (!this.reader) this.buffer.clear();
  }

  private advance(size: number): void {
    this.next += size;
    this.nextSequence = (this.nextSequence + size) | 0;
    if (this.next > this.reach) this.reach = this.next;
  }

  private end(moment: Moment): void {
    if (this.isEnded) return;
    this.isEnded = true;
    this.reader?.end(this.buffer, moment);
    if (this.finOffset < Number.POSITIVE_INFINITY) this.onFin(moment);
    this.buffer.clear();
    this.held = this.closing = this.sliceOffsets = this.reachMoment = this.latest = this.reader = undefined;
    this.updateWaiting();
  }

  private updateWaiting(): void {
    const isWaiting = Boolean(this.held?.first ?? this.closing);
    if (isWaiting === this.isWaiting) return;
    this.isWaiting = isWaiting;
    if (isWaiting) this.context.waiters.add(this);
    else this.context.waiters.delete(this);
  }
}
