// Reads several files as one capture: in the order of their times, and with the frames that they share given once.
import type { CaptureError } from "./errors.js";
import { MAX_INTERFACES } from "./format.js";
import type { Frame } from "./frame.js";
import { type CaptureFile, type FileEnd, OpenFile } from "./open-file.js";
import { fingerprintOf, SharedFrames } from "./shared-frames.js";

/** Each open file holds a chunk and its frames in memory. */
const MAX_OPEN_FILES = 32;
const NO_TIME = Number.POSITIVE_INFINITY;

export interface FrameTaker {
  /** The frame's bytes are valid as long as their chunk is. */
  frame(frame: Frame): void;
  fileEnd(end: FileEnd): void;
}

/** A file, and the time of its first frame in microseconds. */
interface Dated {
  readonly file: CaptureFile;
  readonly start: number;
}

/** Whole microseconds, because one file may hold a frame's time to the nanosecond and another not. */
function microsOf({ time }: Frame): number | undefined {
  return time === null ? undefined : time.seconds * 1e6 + Math.floor(time.nanos / 1000);
}

/** NO_TIME for a file that has no frame with a time. */
export async function startOf(file: CaptureFile): Promise<number> {
  let start: number | undefined;
  const open = new OpenFile(file, (frame) => {
    start ??= microsOf(frame);
  });
  while (start === undefined && !open.isEnded) await open.readChunk();
  await open.close();
  return start ?? NO_TIME;
}

/**
 * Gives the frames of all files to `taker`, numbered from 1. Frames of one file stay in their order, even where its
 * clock steps back. A live file keeps its place in the list. Yields after every chunk, and yields the error of a file
 * that is no capture.
 */
export async function* readInTimeOrder(
  files: readonly CaptureFile[],
  taker: FrameTaker,
): AsyncGenerator<CaptureError | undefined> {
  const merger = new Merger(taker);
  let stored: Dated[] = [];
  for (const file of files) {
    if (file.isLive || files.length === 1) {
      yield* merger.read(stored);
      yield* merger.read([{ file, start: NO_TIME }]);
      stored = [];
    } else stored.push({ file, start: await startOf(file) });
  }
  yield* merger.read(stored);
}

/** An open file, with the frames of its last chunk that wait for their turn. */
class Source {
  readonly file: OpenFile;
  readonly shared = new SharedFrames();
  /** Files that hold the same moments but not the same frames come from different taps, numbered from 0. */
  tap: number | undefined = undefined;
  /** The file's own number for the last frame that has left the queue. */
  lastNumber = 0;
  /** The next frame, with its time and fingerprint. */
  head: Frame | undefined = undefined;
  micros: number;
  fingerprint = 0;
  private queue: Frame[] = [];
  private taken = 0;

  constructor({ file, start }: Dated, onFrame: (frame: Frame) => void) {
    this.file = new OpenFile(file, onFrame);
    this.micros = start;
  }

  enqueue(frame: Frame): void {
    this.queue.push(frame);
    if (!this.head) this.advance();
  }

  advance(): void {
    this.head = this.queue[this.taken++];
    if (this.head) {
      this.micros = microsOf(this.head) ?? this.micros;
      this.fingerprint = fingerprintOf(this.head, this.micros);
    } else {
      this.queue = [];
      this.taken = 0;
    }
  }
}

class Merger {
  /** The latest first. */
  private waiting: Dated[] = [];
  private readonly open: Source[] = [];
  private lastNumber = 0;
  /** The latest time at which a frame was given while several files were open. */
  private overlapEnd = Number.NEGATIVE_INFINITY;

  constructor(private readonly taker: FrameTaker) {}

  async *read(files: readonly Dated[]): AsyncGenerator<CaptureError | undefined> {
    const { open } = this;
    this.waiting = files.toSorted((a, b) => a.start - b.start || 0).reverse();
    this.overlapEnd = Number.NEGATIVE_INFINITY;
    try {
      for (let source = this.giveFrames(); source; source = this.giveFrames()) {
        const { file } = source;
        if (file.isEnded) {
          await this.close(source);
          yield file.fault?.problem === "unreadable" ? file.fault : undefined;
        } else {
          await file.readChunk();
          yield undefined;
        }
      }
    } finally {
      while (open.length) await this.close(open[0]);
    }
  }

  /** Gives queued frames until a file has none left, and returns that file; undefined when all files are done. */
  private giveFrames(): Source | undefined {
    for (;;) {
      let earliest: Source | undefined;
      for (const source of this.open) {
        this.dropShared(source);
        if (!source.head) return source;
        if (!earliest || source.micros < earliest.micros) earliest = source;
      }
      if (earliest && !this.isNextFileDue(earliest.micros)) this.giveHead(earliest);
      else if (this.waiting.length) this.openNextFile();
      else return undefined;
    }
  }

  private isNextFileDue(micros: number): boolean {
    const start = this.waiting.at(-1)?.start ?? NO_TIME;
    return start <= micros && start !== NO_TIME && this.open.length < MAX_OPEN_FILES;
  }

  private openNextFile(): void {
    const source: Source = new Source(this.waiting.pop() as Dated, (frame) => {
      if (!source.head && this.isAlone(frame)) this.give(source, frame);
      else source.enqueue(frame);
    });
    this.open.push(source);
  }

  /** No other file can hold this frame, or one before it. Nearly all frames are like that, and skip the queue. */
  private isAlone(frame: Frame): boolean {
    if (this.open.length > 1) return false;
    if (this.waiting.length === 0 && this.overlapEnd < 0) return true;
    const micros = microsOf(frame);
    return micros === undefined || (micros > this.overlapEnd && !this.isNextFileDue(micros));
  }

  private dropShared(source: Source): void {
    for (let { head } = source; head; { head } = source) {
      const tap = source.shared.take(source.fingerprint);
      if (tap === undefined) return;
      source.tap = tap;
      source.lastNumber = head.frame;
      source.advance();
    }
  }

  private giveHead(source: Source): void {
    this.give(source, source.head as Frame);
    for (const other of this.open) {
      if (other === source) continue;
      other.shared.add(source.fingerprint, source.tap ?? 0);
      this.overlapEnd = Math.max(this.overlapEnd, source.micros);
    }
    source.advance();
  }

  private give(source: Source, frame: { -readonly [Key in keyof Frame]: Frame[Key] }): void {
    source.tap ??= this.freeTap();
    // The step is more than 1 after a block that Wireshark numbers although it is no packet.
    this.lastNumber += frame.frame - source.lastNumber;
    source.lastNumber = frame.frame;
    frame.frame = this.lastNumber;
    frame.interfaceId += source.tap * MAX_INTERFACES;
    this.taker.frame(frame);
  }

  private freeTap(): number {
    let tap = 0;
    while (this.open.some((source) => source.tap === tap)) tap++;
    return tap;
  }

  private async close(source: Source): Promise<void> {
    this.open.splice(this.open.indexOf(source), 1);
    this.taker.fileEnd(source.file);
    await source.file.close();
  }
}
