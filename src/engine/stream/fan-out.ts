import type { Moment } from "../../capture/frame.js";
import { StreamBuffer, type StreamMemory } from "../../reassembly/stream-buffer.js";
import type { Conflict, GapCause, StreamReader } from "../../reassembly/tcp/reader.js";

/** Gives one stream to several readers, each in a buffer of its own, since they consume it at different rates. */
export class FanOut implements StreamReader {
  private readonly buffers = new Map<StreamReader, StreamBuffer>();

  /** `readers` gives those that still want the stream. */
  constructor(
    private readonly readers: () => readonly (StreamReader | undefined)[],
    private readonly memory: StreamMemory,
  ) {}

  begin(isFromStart: boolean): void {
    this.each((reader) => reader.begin(isFromStart));
  }

  data(source: StreamBuffer, moment: Moment): void {
    const { bytes, start, end } = source;
    this.each((reader, buffer) => {
      buffer.offset = source.offsetAt(start);
      buffer.append(bytes, start, end);
      reader.data(buffer, moment);
    });
    source.start = end;
  }

  gap(_source: StreamBuffer, size: number, cause: GapCause, moment: Moment): void {
    this.each((reader, buffer) => {
      reader.gap(buffer, size, cause, moment);
      buffer.clear();
    });
  }

  unseen(moment: Moment): void {
    this.each((reader) => reader.unseen?.(moment));
  }

  conflict(conflict: Conflict, moment: Moment): void {
    this.each((reader) => reader.conflict(conflict, moment));
  }

  tooLate(size: number, moment: Moment): void {
    this.each((reader) => reader.tooLate(size, moment));
  }

  end(_source: StreamBuffer, moment: Moment): void {
    this.each((reader, buffer) => reader.end(buffer, moment));
    this.release();
  }

  release(): void {
    for (const buffer of this.buffers.values()) buffer.clear();
    this.buffers.clear();
  }

  private each(action: (reader: StreamReader, buffer: StreamBuffer) => void): void {
    for (const reader of this.readers()) {
      // An earlier reader may have claimed the stream just now.
      if (!reader || !this.readers().includes(reader)) continue;
      const buffer = this.buffers.get(reader) ?? new StreamBuffer(this.memory);
      this.buffers.set(reader, buffer);
      action(reader, buffer);
    }
    const remaining = this.readers();
    for (const [reader, buffer] of this.buffers) {
      if (remaining.includes(reader)) continue;
      buffer.clear();
      this.buffers.delete(reader);
    }
  }
}
