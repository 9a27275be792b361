const PAGE_FRAMES = 1 << 15;

/** A set of frame numbers, at one bit each. */
export class FrameSet {
  size = 0;
  /** The highest number in it; 0 while it is empty. */
  last = 0;
  private readonly pages: (Uint8Array | undefined)[] = [];

  has(frame: number): boolean {
    const page = this.pages[Math.floor(frame / PAGE_FRAMES)];
    return page !== undefined && (page[(frame % PAGE_FRAMES) >> 3] & (1 << (frame & 7))) !== 0;
  }

  add(frame: number): void {
    if (this.has(frame)) return;
    const index = Math.floor(frame / PAGE_FRAMES);
    const page = this.pages[index] ?? new Uint8Array(PAGE_FRAMES / 8);
    this.pages[index] = page;
    page[(frame % PAGE_FRAMES) >> 3] |= 1 << (frame & 7);
    this.size++;
    this.last = Math.max(this.last, frame);
  }

  addAll(frames: Iterable<number>): void {
    for (const frame of frames) this.add(frame);
  }

  *[Symbol.iterator](): Generator<number> {
    for (let frame = 1; frame <= this.last; frame++) if (this.has(frame)) yield frame;
  }
}
