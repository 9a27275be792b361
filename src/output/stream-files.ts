import { appendFileSync, closeSync, openSync, rmSync } from "node:fs";
import { namePart } from "../analysis/file-names.js";
import type { Moment } from "../capture/frame.js";
import type { Endpoint } from "../net/address.js";
import { type ByteRange, clip, mergedToAtMost, type Span } from "../reassembly/span.js";
import type { StreamBuffer } from "../reassembly/stream-buffer.js";
import type { TcpConnection } from "../reassembly/tcp/connection.js";
import { type Conflict, leavesDoubt, type StreamReader } from "../reassembly/tcp/reader.js";
import { type Folder, writeAll } from "./folder.js";

/** Bytes stay in the stream's buffer until there are this many, so that no file has to be kept open. */
const WRITE_AT = 48 * 1024;
const MAX_LISTED = 100;

export interface SavedStream extends Moment {
  readonly src: string;
  readonly dst: string;
  readonly size: number;
  /** The file holds nothing for a gap; `offset` is where in the file the missing bytes belong. */
  readonly gaps: readonly { readonly offset: number; readonly size: number }[];
  readonly missingBytes: number;
  /** Segments that the capture has in differing copies, or only damaged. */
  readonly conflicts: number;
  /** Where in the file the receiver may have had other bytes. */
  readonly doubtful: readonly ByteRange[];
  /** Undefined if all the bytes are missing. */
  readonly file: string | undefined;
}

/** Saves each direction of each TCP connection as it is. */
export class StreamFiles {
  private readonly drafts = new Set<string>();

  constructor(
    readonly folder: Folder,
    readonly onSaved: (stream: SavedStream) => void,
  ) {}

  accept({ ends, streams, first }: TcpConnection): void {
    for (const side of [0, 1])
      streams[side].reader = new StreamFile(this, this.drafts, ends[side], ends[1 - side], first);
  }

  /** Removes what a failed run leaves unfinished. */
  discardDrafts(): void {
    for (const draft of this.drafts) rmSync(draft, { force: true });
  }
}

class StreamFile implements StreamReader {
  private draft: string | undefined = undefined;
  private size = 0;
  private missingBytes = 0;
  private conflicts = 0;
  private doubtful: ByteRange[] = [];
  /** In stream offsets, until the bytes have their place in the file. */
  private doubtsAhead: ByteRange[] = [];
  /** The stream offsets of the bytes that were written since the last gap. */
  private written: ByteRange | undefined = undefined;
  private readonly gaps: { offset: number; size: number }[] = [];

  constructor(
    private readonly owner: StreamFiles,
    private readonly drafts: Set<string>,
    private readonly src: Endpoint,
    private readonly dst: Endpoint,
    private readonly first: Moment,
  ) {}

  begin(): void {
    // A file starts with the first byte captured, whether or not that is the stream's first.
  }

  data(buffer: StreamBuffer): void {
    if (buffer.end - buffer.start >= WRITE_AT) this.write(buffer);
  }

  gap(buffer: StreamBuffer, size: number): void {
    this.write(buffer);
    this.noteGap(this.size, size);
    this.written = undefined;
  }

  conflict(conflict: Conflict): void {
    this.conflicts++;
    if (conflict.outcome === "replaced") this.correct(conflict.replacement);
    if (!leavesDoubt(conflict)) return;
    this.doubtsAhead = mergedToAtMost(MAX_LISTED, [...this.doubtsAhead, conflict.range]);
    this.placeDoubts();
  }

  tooLate(size: number): void {
    this.noteGap(0, size);
  }

  end(buffer: StreamBuffer): void {
    this.write(buffer);
    const { src, dst, first, draft, size, gaps, missingBytes, conflicts, doubtful } = this;
    if (size === 0 && missingBytes === 0) return;
    const flaws = `${missingBytes ? "_with-gaps" : ""}${doubtful.length ? "_doubtful" : ""}`;
    const stem = `${namePart(src.text)}_to_${namePart(dst.text)}_frame${first.frame}${flaws}`;
    const file = draft && this.owner.folder.publish(draft, stem, "stream");
    if (draft) this.drafts.delete(draft);
    this.owner.onSaved({ ...first, src: src.text, dst: dst.text, size, gaps, missingBytes, conflicts, doubtful, file });
  }

  private noteGap(offset: number, size: number): void {
    this.missingBytes += size;
    if (this.gaps.length < MAX_LISTED) this.gaps.push({ offset, size });
  }

  private write(buffer: StreamBuffer): void {
    if (buffer.start === buffer.end) return;
    this.draft ??= this.owner.folder.newDraft();
    this.drafts.add(this.draft);
    appendFileSync(this.draft, buffer.bytes.subarray(buffer.start, buffer.end));
    this.size += buffer.end - buffer.start;
    this.written = [this.written?.[0] ?? buffer.offsetAt(buffer.start), buffer.offset];
    buffer.start = buffer.end;
    this.placeDoubts();
  }

  /** The buffer has been corrected already, so this is for the bytes that have left it. */
  private correct(replacement: Span): void {
    if (!this.draft || !this.written) return;
    const { offset, bytes } = clip(replacement, this.written);
    if (bytes.length === 0) return;
    const fd = openSync(this.draft, "r+");
    try {
      writeAll(fd, bytes, this.size - this.written[1] + offset);
    } finally {
      closeSync(fd);
    }
  }

  private placeDoubts(): void {
    if (!this.written || this.doubtsAhead.length === 0) return;
    const [from, to] = this.written;
    const shift = this.size - to;
    const placed = this.doubtsAhead.map(
      ([start, end]): ByteRange => [Math.max(start, from) + shift, Math.min(end, to) + shift],
    );
    this.doubtful = mergedToAtMost(MAX_LISTED, [...this.doubtful, ...placed]);
    this.doubtsAhead = this.doubtsAhead.filter(([, end]) => end > to);
  }
}
