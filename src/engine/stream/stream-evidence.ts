import { type ByteRange, mergedToAtMost, type Span } from "../../reassembly/span.js";
import type { Conflict } from "../../reassembly/tcp/reader.js";
import type { TcpStream } from "../../reassembly/tcp/stream.js";

/** Past this many, the oldest are remembered less exactly, as one doubtful range. */
const MAX_KEPT = 128;
const NONE = [] as const;

/** What TCP has shown, after the fact, about the bytes that a flow's messages were read from. All are stream offsets. */
export class StreamEvidence {
  /** The receiver may have had other bytes here. */
  doubts: readonly ByteRange[] = NONE;
  /** The receiver had these in place of what was read. */
  replacements: readonly Span[] = NONE;
  /** Added to an index into the bytes of the message that is being emitted, it gives that byte's offset. */
  messageShift = 0;

  constructor(readonly stream: Pick<TcpStream, "whenSettled">) {}

  get isClean(): boolean {
    return this.doubts.length === 0 && this.replacements.length === 0;
  }

  add(conflict: Conflict): void {
    if (conflict.outcome === "kept") return;
    if (conflict.outcome === "replaced" && this.replacements.length < MAX_KEPT) {
      const { offset, bytes } = conflict.replacement;
      this.replacements = [...this.replacements, { offset, bytes: new Uint8Array(bytes) }];
      return;
    }
    this.doubts = mergedToAtMost(MAX_KEPT, [...this.doubts, conflict.range]);
  }
}
