/** From the first offset up to, but without, the second. */
export type ByteRange = readonly [start: number, end: number];

/** A file that is put together from chunks. */
export class ChunkedFile {
  /** Sorted, and neither overlapping nor touching. */
  readonly received: [number, number][] = [];

  constructor(readonly bytes: Uint8Array) {}

  get isWhole(): boolean {
    return this.received[0]?.[0] === 0 && this.received[0][1] === this.bytes.length;
  }

  get missing(): ByteRange[] {
    if (this.isWhole) return [];
    const edges = [0, ...this.received.flat(), this.bytes.length];
    const holes = Array.from({ length: edges.length / 2 }, (_, n): ByteRange => [edges[2 * n], edges[2 * n + 1]]);
    return holes.filter(([start, end]) => start < end);
  }

  /** Where the furthest chunk ends. */
  get reach(): number {
    return this.received.at(-1)?.[1] ?? 0;
  }

  contradicts(offset: number, chunk: Uint8Array): boolean {
    if (offset >= this.reach) return false;
    return this.received.some(([start, end]) => {
      const stop = Math.min(end, offset + chunk.length);
      for (let at = Math.max(start, offset); at < stop; at++) if (this.bytes[at] !== chunk[at - offset]) return true;
      return false;
    });
  }

  add(offset: number, chunk: Uint8Array): void {
    if (chunk.length === 0) return;
    this.bytes.set(chunk, offset);
    const { received } = this;
    const end = offset + chunk.length;
    const last = received[received.length - 1];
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
}
