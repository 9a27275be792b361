import type { Moment } from "../../capture/frame.js";
import type { Age } from "../clock.js";
import { type ByteRange, clip, difference, endOf, type Span } from "../span.js";
import { StreamBuffer, type StreamMemory } from "../stream-buffer.js";
import { ChecksumRecord } from "./checksum-record.js";
import type { StreamContext } from "./context.js";
import { HeldPieces } from "./held-pieces.js";
import type { Conflict, GapCause, StreamReader } from "./reader.js";
import { Receiver } from "./receiver.js";
import { type Suspect, Suspects, type Suspicion } from "./suspects.js";

/** The most that one direction holds while it waits for a missing segment. */
export const MAX_HELD = 8 << 20;
const MAX_SUSPECTS = 256;

/** Where held bytes belong, and when they came. */
export interface Held {
  readonly offset: number;
  readonly moment: Moment;
  readonly arrival: Age;
}

/**
 * Hands a reader the bytes of one direction in order, and of each the copy that the receiver took. Offsets are
 * sequence numbers without the wrap, counted from the first one seen.
 */
export class OrderedBytes {
  /** Unset when nobody wants the bytes. */
  reader: StreamReader | undefined = undefined;
  readonly receiver = new Receiver();
  readonly checksums = new ChecksumRecord();
  /** The offset up to which all is delivered or given up, and its sequence number. */
  next = 0;
  nextSequence = 0;
  hasBegun = false;
  protected readonly buffer: StreamBuffer;
  /** The latest frame that the delivered bytes depend on, if that is not simply the current one. */
  protected latest: Moment | undefined = undefined;
  private pieces: HeldPieces | undefined = undefined;
  private suspects: Suspects | undefined = undefined;

  constructor(protected readonly context: StreamContext) {
    this.buffer = new StreamBuffer(context.memory);
  }

  get memory(): StreamMemory {
    return this.context.memory;
  }

  offsetOf(sequence: number): number {
    return this.next + ((sequence - this.nextSequence) | 0);
  }

  /** The offset up to which the receiver has all. */
  get acknowledged(): number {
    const { acknowledged } = this.receiver;
    return acknowledged === undefined ? Number.NEGATIVE_INFINITY : this.offsetOf(acknowledged);
  }

  /** Whether the stream has had bytes for some of a segment's place. */
  overlaps(span: Span): boolean {
    return (this.hasBegun && span.offset < this.next) || (this.pieces?.under(span).length ?? 0) > 0;
  }

  /** From the first to the last byte in which a segment differs from those that are remembered or held. */
  differenceFrom(span: Span): ByteRange | undefined {
    let whole = difference(this.buffer.history, span);
    for (const piece of this.pieces?.under(span) ?? []) {
      const range = difference(piece, span);
      if (range) whole = [(whole ?? range)[0], range[1]];
    }
    return whole;
  }

  /** Takes a segment that is probably another connection's, but may be a resend that the receiver took. */
  doubt(span: Span, moment: Moment): void {
    const range = this.differenceFrom(clip(span, [this.acknowledged, endOf(span)]));
    if (range) this.report({ outcome: "undecided", range }, moment);
  }

  protected get firstHeld(): Held | undefined {
    const [piece, suspect] = [this.pieces?.first, this.suspects?.first];
    return suspect && (!piece || suspect.offset < piece.offset) ? suspect : piece;
  }

  protected get isOverfull(): boolean {
    return (this.pieces?.cost ?? 0) > MAX_HELD || (this.suspects?.count ?? 0) > MAX_SUSPECTS;
  }

  /** Takes a segment that the receiver had no reason to drop. */
  protected place(span: Span, moment: Moment): void {
    const end = endOf(span);
    // A lone old byte is a keep-alive, whose content means nothing.
    if (this.hasBegun && span.offset < this.next && span.bytes.length > 1)
      this.compareResend(clip(span, [span.offset, this.next]), moment);
    const fresh = this.hasBegun ? clip(span, [this.next, end]) : span;
    if (fresh.bytes.length === 0) return;
    if (this.hasBegun && fresh.offset === this.next && end <= (this.pieces?.first?.offset ?? end)) {
      this.deliver(fresh.bytes, 0, fresh.bytes.length, this.stamp(moment));
      return;
    }
    this.pieces ??= new HeldPieces(this.context.memory);
    const range = fresh.bytes.length > 1 ? this.differenceFrom(fresh) : undefined;
    this.pieces.add(fresh, moment, this.context.clock.now());
    if (range) this.report({ outcome: range[1] <= this.acknowledged ? "kept" : "undecided", range }, moment);
  }

  /** Takes a segment that the receiver may have dropped. */
  protected suspect({ offset, bytes }: Span, suspicion: Suspicion, isAdrift: boolean, moment: Moment): void {
    this.suspects ??= new Suspects(this.context.memory);
    const arrival = this.context.clock.now();
    this.suspects.add({ offset, bytes: new Uint8Array(bytes), suspicion, isAdrift, moment, arrival });
  }

  protected hasSuspectLike(span: Span): boolean {
    const isSame = (suspect: Suspect): boolean => endOf(suspect) >= endOf(span) && !difference(suspect, span);
    return this.suspects?.at(span.offset).some(isSame) ?? false;
  }

  protected followsSuspect(offset: number): boolean {
    return this.suspects?.hasOneEndingAt(offset) ?? false;
  }

  /** Forgets the segments whose place is in doubt, if they lie past what the sender is known to have sent. */
  protected dropAdriftPast(offset: number): void {
    this.suspects?.take((suspect) => suspect.isAdrift && suspect.offset > offset);
  }

  /** Forgets the probes that the receiver has answered by keeping its window closed. */
  protected dropRefusedProbes(): void {
    this.suspects?.take(({ suspicion, offset }) => suspicion === "probe" && offset === this.acknowledged);
  }

  /** Delivers what is due. With `isLastChance`, a suspect is used if nothing else holds the next byte. */
  protected drain(moment: Moment, isLastChance = false): void {
    if (!this.hasBegun) return;
    do {
      const { pieces } = this;
      for (let piece = pieces?.first; pieces && piece && piece.offset <= this.next; piece = pieces.first) {
        pieces.takeFirst();
        const old = this.next - piece.offset;
        if (old < piece.size)
          this.deliver(piece.block.bytes, old, piece.size, this.stamp(piece.moment), piece.block.view);
      }
    } while (this.suspects?.first && this.useSuspect(this.suspects, moment, isLastChance));
  }

  protected deliver(bytes: Uint8Array, from: number, to: number, moment: Moment, view?: DataView): void {
    if (!this.reader) {
      this.skip(to - from);
      return;
    }
    this.advance(to - from);
    this.buffer.append(bytes, from, to, view);
    this.reader.data(this.buffer, moment);
    if (!this.reader) this.buffer.clear();
  }

  /** Moves on without the bytes. */
  protected skip(size: number): void {
    this.advance(size);
    if (this.buffer.end > 0) this.buffer.clear();
    this.buffer.offset = this.next;
  }

  protected reportGap(size: number, cause: GapCause, moment: Moment): void {
    this.reader?.gap(this.buffer, size, cause, this.stamp(moment));
    this.skip(size);
  }

  /** Bytes are complete in the latest of the frames that brought them and those before them. */
  protected stamp(moment: Moment): Moment {
    if (!this.latest || moment.frame > this.latest.frame) this.latest = moment;
    return this.latest;
  }

  private advance(size: number): void {
    this.next += size;
    this.nextSequence = (this.nextSequence + size) | 0;
  }

  private compareResend(span: Span, moment: Moment): void {
    const { acknowledged, buffer } = this;
    const whole = this.differenceFrom(span);
    if (!whole) return;
    const range = this.differenceFrom(clip(span, [acknowledged, whole[1]]));
    if (!range) this.report({ outcome: "kept", range: whole }, moment);
    else if (this.receiver.hasRefused(range[1] - acknowledged, moment)) {
      const replacement = clip(span, range);
      clip(buffer.history, range).bytes.set(replacement.bytes);
      this.report({ outcome: "replaced", range, replacement }, moment);
    } else this.report({ outcome: "undecided", range }, moment);
  }

  /** Returns true if it made progress. */
  private useSuspect(suspects: Suspects, moment: Moment, isLastChance: boolean): boolean {
    // What is left of a damaged segment is of no use, because its sequence number may be what was damaged.
    const isPassed = (suspect: Suspect): boolean =>
      suspect.suspicion === "damaged" && this.checksums.isTrusted
        ? suspect.offset < this.next
        : endOf(suspect) <= this.next;
    for (const passed of suspects.take(isPassed)) this.dismiss(passed, moment);
    const [best, ...rivals] = suspects.at(this.next);
    if (!best) return false;
    const wasTaken = this.wasTaken(best, suspects);
    if (!wasTaken && !isLastChance) return false;
    const end = endOf(best);
    if (best.suspicion === "probe" && (this.acknowledged < end ? this.receiver.isWindowClosed : !wasTaken)) {
      suspects.take((suspect) => suspect === best);
      return true;
    }
    const range = [this.next, Math.min(end, this.pieces?.first?.offset ?? end)] as const;
    const used = clip(best, range);
    const stamp = this.stamp(best.moment);
    if (best.suspicion === "damaged" && this.checksums.isTrusted) this.report({ outcome: "damaged", range }, stamp);
    for (const rival of rivals) {
      const isEqualRival = rival.suspicion === best.suspicion && best.suspicion === "unlikely";
      const differing = isEqualRival ? difference(used, rival) : undefined;
      if (differing) this.report({ outcome: "undecided", range: differing }, stamp);
    }
    if (range[1] === end) suspects.take((suspect) => suspect === best);
    this.deliver(used.bytes, 0, used.bytes.length, stamp);
    return true;
  }

  private wasTaken(suspect: Suspect, suspects: Suspects): boolean {
    // An acknowledgement of a damaged segment is one of its resend, which may yet come in the file.
    if (suspect.suspicion === "damaged") return this.checksums.isOffloaded;
    const end = endOf(suspect);
    if (suspect.suspicion !== "probe") return this.acknowledged >= end;
    // An acknowledgement that goes further may be for a longer segment in the probe's place, which the tap missed.
    const isFollowed = this.acknowledged > end && suspects.hasOneStartingAt(end);
    return this.acknowledged === end || this.pieces?.first?.offset === end || isFollowed;
  }

  /** A better copy was delivered in this one's place. */
  private dismiss(suspect: Suspect, moment: Moment): void {
    if (suspect.suspicion === "probe") return;
    const range = this.differenceFrom(suspect);
    // Its checksum may have been held against it before the sender's were known to mean nothing.
    const isAsGood = suspect.suspicion === "damaged" && this.checksums.isOffloaded;
    if (range) this.report({ outcome: isAsGood ? "undecided" : "kept", range }, moment);
    else if (suspect.suspicion === "damaged") this.checksums.seeHarmlessFailure();
  }

  private report(conflict: Conflict, moment: Moment): void {
    this.reader?.conflict(conflict, moment);
  }
}
