import type { Moment } from "../../capture/frame.js";
import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import { type Codec, DISTINCTIVE, signatureOf } from "../../schema/codec.js";
import type { Context } from "../../schema/model.js";

/** How far back from where it has got to a search may still find its message. */
export const WINDOW = 96 * 1024;

/** What speaks for a protocol so far: enough to show it, a port that it shares with other programs, or nothing. */
export type Standing = "expected" | "possible" | "unexpected";

/** The evidence that a run of messages needs. */
export const ENOUGH: Record<Standing, number> = { expected: 2, possible: DISTINCTIVE, unexpected: DISTINCTIVE + 2 };

/** The end of a segment, and the frame that brought it. */
export interface Mark {
  readonly end: number;
  readonly moment: Moment;
}

export interface SearchOptions {
  readonly standing: Standing;
  readonly context: Context;
  /** No more bytes will follow these. */
  readonly isLastChance: boolean;
}

/** Finds where a message starts in a stream, in one pass. Offsets count from where the search began. */
export abstract class MessageSearch {
  /** The bytes that were ruled out, and are no longer in the buffer. */
  skipped = 0;
  marks: Mark[] = [];
  protected scanned = 0;
  private nextMark = 0;

  constructor(
    protected readonly codec: Codec,
    protected readonly isStreamStart: boolean,
  ) {}

  /** The stream has been seen from its first byte, and does not start with a message. */
  get hasFalseStart(): boolean {
    return this.isStreamStart && this.skipped > 0;
  }

  addSegment(buffer: StreamBuffer, moment: Moment): void {
    this.marks.push({ end: this.skipped + buffer.end - buffer.start, moment });
  }

  /** Drops what cannot be a message from the buffer. Returns true once a message starts at `buffer.start`. */
  run(buffer: StreamBuffer, options: SearchOptions): boolean {
    const found = this.scan(buffer, options);
    const keepFrom = found ?? this.earliestCandidate(buffer);
    buffer.start += keepFrom - this.skipped;
    this.skipped = keepFrom;
    if (found === undefined && this.marks[0]?.end < keepFrom) {
      const kept = this.marks.filter((mark) => mark.end >= keepFrom);
      this.nextMark = Math.max(0, this.nextMark - (this.marks.length - kept.length));
      this.marks = kept;
    }
    return found !== undefined;
  }

  /** Goes on from `scanned`. Returns the offset of a message, once there is enough evidence for it. */
  protected abstract scan(buffer: StreamBuffer, options: SearchOptions): number | undefined;

  /** The lowest offset that `scan` may yet return. */
  protected abstract earliestCandidate(buffer: StreamBuffer): number;

  /** How strongly the valid message at `bytes[start .. end]` speaks for the protocol. */
  protected evidenceAt(bytes: Uint8Array, start: number, end: number, context: Context): number {
    const { protocol } = this.codec;
    const evidence = this.codec.evidenceAt(bytes, start, end, context);
    const isSigned = protocol.signatures.length > 0 && signatureOf(protocol)(bytes, start, end, context);
    return isSigned ? Math.max(evidence, DISTINCTIVE) : evidence;
  }

  /** Offsets are asked for in rising order. */
  protected isSegmentEnd(offset: number): boolean {
    while (this.marks[this.nextMark]?.end < offset) this.nextMark++;
    return this.marks[this.nextMark]?.end === offset;
  }
}
