import type { Frame } from "./frame.js";

/** At least this many frames are remembered, and at most twice as many. */
const REMEMBERED = 4096;

/** 53 bits that stand for a frame's bytes and its time. */
export function fingerprintOf({ bytes, view, start, capturedLength, wireLength }: Frame, micros: number): number {
  const end = start + capturedLength;
  let low = (micros % 2 ** 32) ^ 0;
  let high = wireLength ^ (micros / 2 ** 32);
  for (let at = start; at < end; at += at + 4 <= end ? 4 : 1) {
    const word = at + 4 <= end ? view.getInt32(at) : bytes[at];
    low = Math.imul(low ^ (low >>> 15) ^ word, 0x9e3779b1);
    high = Math.imul(high ^ (high >>> 13) ^ low, 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** Frames that were just read from other files. If this file has the same frame, it is skipped, once for each of those. */
export class SharedFrames {
  /** By fingerprint, the taps that the frame was read from. */
  private newer = new Map<number, number[]>();
  private older = new Map<number, number[]>();

  add(fingerprint: number, tap: number): void {
    const taps = this.newer.get(fingerprint);
    if (taps && taps.length < REMEMBERED) taps.push(tap);
    if (taps) return;
    if (this.newer.size === REMEMBERED) [this.older, this.newer] = [this.newer, new Map()];
    this.newer.set(fingerprint, [tap]);
  }

  /** The tap that has given this frame, if any. */
  take(fingerprint: number): number | undefined {
    return this.older.get(fingerprint)?.pop() ?? this.newer.get(fingerprint)?.pop();
  }
}
