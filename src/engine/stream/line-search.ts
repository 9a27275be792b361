import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import type { Codec } from "../../schema/codec.js";
import { findBytes } from "../../schema/js/runtime.js";
import { ENOUGH, MessageSearch, type SearchOptions, WINDOW } from "./message-search.js";

/** The search where a terminator ends a message. What follows one is a message; the bytes before the first may be. */
export class LineSearch extends MessageSearch {
  /** Where the run of valid lines starts that reaches up to `scanned`. */
  private runStart: number | undefined = undefined;
  /** That of the latest lines, since one that had none. */
  private evidence = 0;
  /** A line starts at `scanned`. */
  private isAligned = this.isStreamStart;
  /** The bytes after `scanned` that hold no terminator. */
  private seen = 0;

  constructor(
    codec: Codec,
    isStreamStart: boolean,
    private readonly terminator: Uint8Array,
  ) {
    super(codec, isStreamStart);
  }

  protected scan({ bytes, start, end }: StreamBuffer, { standing, context }: SearchOptions): number | undefined {
    const { codec, terminator } = this;
    const base = start - this.skipped;
    const isExpected = standing === "expected";
    while (!(isExpected && this.runStart !== undefined) && this.evidence < ENOUGH[standing]) {
      const at = base + this.scanned;
      const found = findBytes(bytes, at + Math.max(0, this.seen - terminator.length), end, terminator);
      if (found < 0) {
        this.seen = end - at;
        if (this.seen <= WINDOW) return undefined;
        if (isExpected && this.isAligned && this.scanned === 0) return 0;
        this.skipTo(end - base - terminator.length, false);
        return undefined;
      }
      const stop = found + terminator.length;
      const isValid = codec.isValid(bytes, at, stop, context);
      const evidence = isValid ? this.evidenceAt(bytes, at, stop, context) : 0;
      const runStart =
        this.runStart !== undefined && this.scanned - this.runStart < WINDOW ? this.runStart : this.scanned;
      const total = evidence > 0 ? this.evidence + evidence : 0;
      const isMessage = isValid && (this.isAligned || evidence > 0);
      this.skipTo(stop - base, true);
      if (isMessage) [this.runStart, this.evidence] = [runStart, total];
    }
    return this.runStart;
  }

  protected earliestCandidate(): number {
    return this.runStart ?? this.scanned;
  }

  private skipTo(offset: number, isAligned: boolean): void {
    this.scanned = offset;
    this.isAligned = isAligned;
    this.runStart = undefined;
    this.seen = this.evidence = 0;
  }
}
