import { detectFormat, MAGIC_LENGTH } from "./detect.js";
import { cut } from "./errors.js";
import type { Format, FrameSink } from "./format.js";
import type { Frame } from "./frame.js";

/** Turns chunks of pcap or pcapng files into frames. A frame points into its chunk, unless it straddled two. */
export class CaptureReader {
  private readonly sink: FrameSink;
  private file: FileReader;
  private failed = false;

  constructor(onFrame: (frame: Frame) => void) {
    this.sink = { lastNumber: 0, dropped: 0, onFrame };
    this.file = new FileReader(this.sink);
  }

  /** How many packets the files so far record as dropped by the program that captured them. */
  get dropped(): number {
    return this.sink.dropped;
  }

  /** Throws CaptureError, after delivering every frame before the fault. The rest of that file is then ignored. */
  write(chunk: Uint8Array): void {
    if (this.failed) return;
    try {
      // A Buffer would make every access to a frame's bytes polymorphic.
      this.file.write(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length));
    } catch (error) {
      this.failed = true;
      throw error;
    }
  }

  /** Gets ready for the next file, and throws CaptureError if this one was empty or cut. */
  endFile(): void {
    const { file, failed } = this;
    this.file = new FileReader(this.sink);
    this.failed = false;
    if (!failed) file.end();
  }
}

/** Hands a format whole records, wherever the chunks are split. */
class FileReader {
  private format: Format | undefined = undefined;
  private received = 0;
  /** The file offset at which the format goes on; ahead of `received` while it skips. */
  private position = 0;
  /** Room for what the format needs at `position`, while only a part of that has arrived. */
  private partial: Uint8Array | undefined = new Uint8Array(MAGIC_LENGTH);

  constructor(private readonly sink: FrameSink) {}

  write(chunk: Uint8Array): void {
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
