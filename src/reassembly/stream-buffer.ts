import { type Block, BytePool, newBlock } from "./byte-pool.js";
import type { Span } from "./span.js";

/** Consumed bytes are kept so that a resend can be compared with them: all that are unacknowledged, within bounds. */
const [MIN_HISTORY, MAX_HISTORY] = [32 * 1024, 1 << 20];
/** Ended streams whose history is kept, to tell late copies from a new connection with the same numbers. */
const MAX_RETIRED = 24;
const RETIRED_SIZE = 8 * 1024;
const SMALL = 512;
const LARGE = 128 * 1024;
/** Up to here a loop is faster than making a subarray. */
const SHORT_COPY = 128;
const NOTHING = newBlock(0);

/** Hands out stream memory, and counts all that reassembly holds. */
export class StreamMemory {
  used = 0;
  readonly pool = new BytePool();
  private readonly retired: (StreamBuffer | undefined)[] = [];
  private nextRetired = 0;

  /** Clears the buffer of an ended stream, some time later. */
  retire(buffer: StreamBuffer): void {
    buffer.keepOnlyFirst(RETIRED_SIZE);
    this.retired[this.nextRetired]?.clear();
    this.retired[this.nextRetired] = buffer;
    this.nextRetired = (this.nextRetired + 1) % MAX_RETIRED;
  }

  take(size: number): Block {
    let capacity = SMALL;
    while (capacity < size) capacity += Math.min(3 * capacity, LARGE);
    this.used += capacity;
    return this.pool.take(capacity);
  }

  giveBack(block: Block): void {
    this.used -= block.bytes.length;
    this.pool.giveBack(block);
  }
}

/**
 * The in-order bytes of one direction. The reader takes `bytes[start .. end]` and moves `start` past what it used,
 * which may then be written over.
 */
export class StreamBuffer {
  bytes: Uint8Array = NOTHING.bytes;
  private block = NOTHING;
  start = 0;
  end = 0;
  /** The stream offset of `end`. */
  offset = 0;
  /** The stream offset up to which no resend can change the bytes, if the capture shows it. */
  settled: number | undefined = undefined;

  constructor(private readonly memory: StreamMemory) {}

  /** `sourceView` makes short copies faster. */
  append(source: Uint8Array, from: number, to: number, sourceView?: DataView): void {
    if (this.end + to - from > this.bytes.length) this.makeRoom(to - from);
    const { bytes, view } = this.block;
    let at = this.end;
    this.end += to - from;
    this.offset += to - from;
    if (to - from > SHORT_COPY || !sourceView) {
      bytes.set(source.subarray(from, to), at);
      return;
    }
    let n = from;
    for (; n + 4 <= to; n += 4, at += 4) view.setInt32(at, sourceView.getInt32(n, true), true);
    for (; n < to; n++) bytes[at++] = source[n];
  }

  /** The stream offset of a place in `bytes`. */
  offsetAt(index: number): number {
    return this.offset - this.end + index;
  }

  /** The bytes that are still remembered. */
  get history(): Span {
    return { offset: this.offsetAt(0), bytes: this.bytes.subarray(0, this.end) };
  }

  /** Forgets the consumed bytes. */
  shrink(): void {
    if (this.start === this.end) this.clear();
    else if (this.start > 0) this.moveTo(this.memory.take(this.end - this.start), this.start);
  }

  /** Gives a large block back at once, while it is still in the processor's cache. Nothing can be appended after it. */
  keepOnlyFirst(size: number): void {
    if (this.bytes.length < LARGE) return;
    const kept = Math.min(size, this.end);
    this.offset = this.offsetAt(kept);
    this.start = this.end = kept;
    this.moveTo(this.memory.take(kept), 0);
  }

  clear(): void {
    this.replaceBlock(NOTHING);
    this.start = this.end = 0;
  }

  private makeRoom(extra: number): void {
    const unsettled = this.settled === undefined ? 2 * MIN_HISTORY : this.offset - this.settled;
    const history = Math.min(Math.max(unsettled, MIN_HISTORY), MAX_HISTORY);
    const keepFrom = Math.min(this.start, Math.max(0, this.end - history));
    // Half as much again, so that moving costs a fixed share of appending.
    const wanted = 1.5 * (this.end - keepFrom) + extra;
    const fitsInPlace = wanted <= this.bytes.length;
    this.moveTo(fitsInPlace ? this.block : this.memory.take(wanted), keepFrom);
  }

  private replaceBlock(block: Block): void {
    this.memory.giveBack(this.block);
    this.block = block;
    this.bytes = block.bytes;
  }

  private moveTo(target: Block, keepFrom: number): void {
    if (target === this.block) this.bytes.copyWithin(0, keepFrom, this.end);
    else {
      if (this.end > keepFrom) target.bytes.set(this.bytes.subarray(keepFrom, this.end));
      this.replaceBlock(target);
    }
    this.start -= keepFrom;
    this.end -= keepFrom;
  }
}
