import type { ChunkedFile, FileLayout } from "./chunked-file.js";
import { type ByteRange, difference, holes, merged } from "./span.js";

/** A chunk's room in the file's memory, of which the capture filled the first `captured` bytes. */
interface Slot {
  readonly at: number;
  readonly length: number;
  captured: number;
}

/** How a sender cuts up a file. */
export interface Tiling {
  readonly firstNumber: number;
  /** The length of every chunk but the last. */
  readonly chunkSize: number;
}

/**
 * A file whose chunks give only their numbers. It is whole once they are numbered without a break, from 0 or from 1,
 * and add up to its size. That proves where each belongs, whatever size the sender's chunks have.
 */
export class NumberedFile implements ChunkedFile {
  /** By number. In `bytes` they lie in the order in which they came. */
  private readonly slots: (Slot | undefined)[] = [];
  private count = 0;
  private lowest = Number.POSITIVE_INFINITY;
  private highest = Number.NEGATIVE_INFINITY;
  private reserved = 0;
  private captured = 0;
  private longest = 0;
  private isInOrder = true;

  /** `usualSize` places the chunks of an incomplete file, where they do not show their own size. */
  constructor(
    readonly bytes: Uint8Array,
    private readonly usualSize: number,
  ) {}

  get isWhole(): boolean {
    return this.isTiled && this.captured === this.bytes.length;
  }

  /** As far as the chunks show it. Where they do not, it is the usual one. */
  get tiling(): Tiling {
    const size = this.bytes.length;
    const chunkSize = this.count > 1 ? this.longest : Math.max(this.longest, this.usualSize);
    if (this.isTiled) return { firstNumber: this.lowest, chunkSize };
    const lastEnd = this.highest * chunkSize + (this.slots[this.highest]?.length ?? 0);
    return { firstNumber: this.lowest > 0 && lastEnd > size ? 1 : 0, chunkSize };
  }

  contradicts(number: number, length: number, data: Uint8Array): boolean {
    const slot = this.slots[number];
    if (!slot) return this.reserved + length > this.bytes.length;
    const held = { offset: 0, bytes: this.bytes.subarray(slot.at, slot.at + slot.captured) };
    return slot.length !== length || difference(held, { offset: 0, bytes: data }) !== undefined;
  }

  isStart(number: number): boolean {
    return number <= Math.min(1, this.lowest);
  }

  has(number: number): boolean {
    return this.slots[number] !== undefined;
  }

  isAhead(number: number): boolean {
    return number > this.highest;
  }

  wireBytesBefore(number: number, overhead: number): number {
    return (number - Math.min(1, this.lowest)) * (this.longest + overhead);
  }

  add(number: number, length: number, data: Uint8Array): void {
    let slot = this.slots[number];
    if (!slot) {
      slot = { at: this.reserved, length, captured: 0 };
      this.slots[number] = slot;
      this.count++;
      this.reserved += length;
      this.isInOrder &&= number > this.highest;
      this.lowest = Math.min(this.lowest, number);
      this.highest = Math.max(this.highest, number);
      this.longest = Math.max(this.longest, length);
    }
    if (data.length <= slot.captured) return;
    this.bytes.set(data, slot.at);
    this.captured += data.length - slot.captured;
    slot.captured = data.length;
  }

  layOut(): FileLayout {
    const { bytes, slots } = this;
    if (this.isWhole && this.isInOrder) return { missing: [], offsetOf: (number) => slots[number]?.at ?? 0 };
    const { firstNumber, chunkSize } = this.tiling;
    const offsets = new Map<number, number>();
    const filled: ByteRange[] = [];
    let end = 0;
    const sorted = Object.entries(slots).map(([number, slot]) => [Number(number), slot as Slot] as const);
    for (const [number, { length, captured }] of sorted) {
      const offset = this.isTiled ? end : (number - firstNumber) * chunkSize;
      offsets.set(number, offset);
      end = offset + length;
      if (end <= bytes.length) filled.push([offset, offset + captured]);
    }
    // Chunks that came in order only move up, so the last goes first and no second copy of the file is needed.
    const source = this.isInOrder ? bytes : bytes.slice(0, this.reserved);
    for (const [number, { at, length, captured }] of sorted.reverse()) {
      const offset = offsets.get(number) ?? 0;
      if (offset + length <= bytes.length) bytes.set(source.subarray(at, at + captured), offset);
    }
    const missing = holes(merged(filled), bytes.length);
    return { missing, offsetOf: (number) => offsets.get(number) ?? 0 };
  }

  private get isTiled(): boolean {
    const isUnbroken = this.lowest <= 1 && this.highest - this.lowest + 1 === this.count;
    return isUnbroken && this.reserved === this.bytes.length;
  }
}
