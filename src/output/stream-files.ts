import { appendFileSync, rmSync } from "node:fs";
import { namePart } from "../analysis/file-names.js";
import type { Moment } from "../capture/frame.js";
import type { Endpoint } from "../net/address.js";
import type { StreamBuffer } from "../reassembly/stream-buffer.js";
import type { TcpConnection } from "../reassembly/tcp-connection.js";
import type { StreamReader } from "../reassembly/tcp-stream.js";
import type { Folder } from "./folder.js";

/** Bytes stay in the stream's buffer until there are this many, so that no file has to be kept open. */
const WRITE_AT = 48 * 1024;
const MAX_GAPS_LISTED = 100;

export interface SavedStream extends Moment {
  readonly src: string;
  readonly dst: string;
  readonly size: number;
  /** The file holds nothing for a gap; `offset` is where in the file the missing bytes belong. */
  readonly gaps: readonly { readonly offset: number; readonly size: number }[];
  readonly missingBytes: number;
  readonly conflicts: number;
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
  }

  conflict(): void {
    this.conflicts++;
  }

  tooLate(size: number): void {
    this.noteGap(0, size);
  }

  end(buffer: StreamBuffer): void {
    this.write(buffer);
    const { src, dst, first, draft, size, gaps, missingBytes, conflicts } = this;
    if (size === 0 && missingBytes === 0) return;
    const stem = `${namePart(src.text)}_to_${namePart(dst.text)}_frame${first.frame}${missingBytes ? "_with-gaps" : ""}`;
    const file = draft && this.owner.folder.publish(draft, stem, "stream");
    if (draft) this.drafts.delete(draft);
    this.owner.onSaved({ ...first, src: src.text, dst: dst.text, size, gaps, missingBytes, conflicts, file });
  }

  private noteGap(offset: number, size: number): void {
    this.missingBytes += size;
    if (this.gaps.length < MAX_GAPS_LISTED) this.gaps.push({ offset, size });
  }

  private write(buffer: StreamBuffer): void {
    if (buffer.start === buffer.end) return;
    this.draft ??= this.owner.folder.newDraft();
    this.drafts.add(this.draft);
    appendFileSync(this.draft, buffer.bytes.subarray(buffer.start, buffer.end));
    this.size += buffer.end - buffer.start;
    buffer.start = buffer.end;
  }
}
