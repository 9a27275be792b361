import { detectFormat, MAGIC_LENGTH } from "./detect.js";
import { cut } from "./errors.js";
import type { Format, FrameSink } from "./format.js";
import type { Frame } from "./frame.js";

/**
 * Turns the chunks of one pcap or pcapng file into frames, wherever the chunks are split. A frame points into its chunk,
 * unless it straddled two.
 */
export class CaptureReader {
  private readonly sink: FrameSink;
  private format: Format | undefined = undefined;
  private received = 0;
  /** The file offset at which the format goes on; ahead of `received` while it skips. */
  private position = 0;
  /** Room for what the format needs at `position`, while only a part of that has arrived. */
  private partial: Uint8Array | undefined = new Uint8Array(MAGIC_LENGTH);

  constructor(onFrame: (frame: Frame) => void) {
    this.sink = { lastNumber: 0, dropped: 0, onFrame };
  }

  /** How many packets the file records as dropped by the program that captured them. */
  get dropped(): number {
    return this.sink.dropped;
  }

  /** Throws a CaptureError, after giving every frame before the fault. The rest of the file is then of no use. */
  write({ buffer, byteOffset, length }: Uint8Array): void {
    // A Buffer would make every access to a frame's bytes polymorphic.
    const chunk = new Uint8Array(buffer, byteOffset, length);
    const base = this.received;
    const end = base + chunk.length;
    while (this.partial) {
      const filled = this.received - this.position;
      const piece = chunk.subarray(this.received - base, this.position + this.partial.length - base);
      this.partial.set(piece, filled);
      this.received += piece.length;
      if (filled + piece.length < this.partial.length) return;
      this.read(this.partial, this.position);
    }
    this.received = end;
    if (this.position < end) this.read(chunk, base);
  }

  /** Throws a CaptureError if the file was empty or cut. */
  end(): void {
    const format = this.format ?? detectFormat(new Uint8Array(this.received), this.sink);
    if (this.position === this.received && format.openRecordOffset === undefined) return;
    const offset = format.openRecordOffset ?? this.position;
    throw cut(offset, `the file ends ${this.received - offset} bytes into ${offset ? "a record" : "its header"}`);
  }

  private read(bytes: Uint8Array, base: number): void {
    this.format ??= detectFormat(bytes, this.sink);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const stop = this.format.read(bytes, view, this.position - base, base);
    this.position = base + stop;
    // Always fresh memory, because a frame may still point into the last.
    this.partial = stop < bytes.length ? new Uint8Array(this.format.needed) : undefined;
    this.partial?.set(bytes.subarray(stop));
  }
}
