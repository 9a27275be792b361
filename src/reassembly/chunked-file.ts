import { type ByteRange, clip, difference, holes } from "./span.js";

/** Where the chunks of a file ended up. */
export interface FileLayout {
  readonly missing: readonly ByteRange[];
  /** The offset of the chunk that was added at a place. */
  offsetOf(place: number): number;
}

/** A file that is put together from chunks. A chunk's place is its offset or its number, by the kind of file. */
export interface ChunkedFile {
  readonly bytes: Uint8Array;
  readonly isWhole: boolean;
  /** Whether a chunk cannot be of this file. Of its `length` bytes, the capture holds `data`. */
  contradicts(place: number, length: number, data: Uint8Array): boolean;
  /** Whether a file could start with a chunk at this place. */
  isStart(place: number): boolean;
  has(place: number): boolean;
  /** Whether a place comes after every chunk so far. */
  isAhead(place: number): boolean;
  /** The least that a file's chunks before this place take on the wire, if each takes `overhead` beyond its data. */
  wireBytesBefore(place: number, overhead: number): number;
  add(place: number, length: number, data: Uint8Array): void;
  /** Puts every chunk at its offset in `bytes`. Nothing can be added afterwards. */
  layOut(): FileLayout;
}

/** A file whose chunks give their offsets. */
export class OffsetFile implements ChunkedFile {
  /** Sorted, and neither overlapping nor touching. */
  private readonly received: [number, number][] = [];

  constructor(readonly bytes: Uint8Array) {}

  get isWhole(): boolean {
    return this.received[0]?.[0] === 0 && this.received[0][1] === this.bytes.length;
  }

  contradicts(offset: number, _length: number, data: Uint8Array): boolean {
    if (this.isAhead(offset)) return false;
    const [file, chunk] = [
      { offset: 0, bytes: this.bytes },
      { offset, bytes: data },
    ];
    return this.received.some((range) => range[1] > offset && difference(clip(file, range), chunk));
  }

  isStart(offset: number): boolean {
    return offset === 0;
  }

  has(offset: number): boolean {
    return this.received.some(([start, end]) => start <= offset && offset < end);
  }

  isAhead(offset: number): boolean {
    return offset >= (this.received.at(-1)?.[1] ?? 0);
  }

  wireBytesBefore(offset: number, overhead: number): number {
    return offset + overhead;
  }

  add(offset: number, _length: number, data: Uint8Array): void {
    if (data.length === 0) return;
    this.bytes.set(data, offset);
    const { received } = this;
    const end = offset + data.length;
    const last = received.at(-1);
    if (last && last[1] === offset) {
      last[1] = end;
      return;
    }
    const from = received.findLastIndex((range) => range[1] < offset) + 1;
    const touched = received.slice(from).filter((range) => range[0] <= end);
    const merged: [number, number] = [
      Math.min(offset, touched[0]?.[0] ?? offset),
      Math.max(end, touched.at(-1)?.[1] ?? end),
    ];
    received.splice(from, touched.length, merged);
  }

  layOut(): FileLayout {
    return { missing: this.isWhole ? [] : holes(this.received, this.bytes.length), offsetOf: (offset) => offset };
  }
}
