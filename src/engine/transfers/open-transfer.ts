import { type Moment, momentOf } from "../../capture/frame.js";
import type { Block } from "../../reassembly/byte-pool.js";
import { type ChunkedFile, type FileLayout, OffsetFile } from "../../reassembly/chunked-file.js";
import { NumberedFile } from "../../reassembly/numbered-file.js";
import { type ByteRange, clip, endOf, merged } from "../../reassembly/span.js";
import type { TransferType } from "../../schema/model.js";
import type { Flow, Message, Transfer } from "../events.js";
import type { Chunk } from "./chunk.js";
import { type ChunkShape, differencesOf } from "./differences.js";

/** The memory that each chunk takes beside its bytes. */
export const CHUNK_COST = 100;

/** Where in its TCP stream a chunk's message and its data start. */
interface Source {
  readonly place: number;
  readonly length: number;
  readonly messageAt: number;
  readonly dataAt: number;
}

/** A file whose chunks are coming in, on one flow. */
export class OpenTransfer {
  readonly flow: Flow;
  readonly file: ChunkedFile;
  readonly first: Moment;
  last: Moment;
  chunks = 0;
  /** The stream offset after the last byte that the file depends on. */
  streamEnd = Number.NEGATIVE_INFINITY;
  private lostBefore = 0;
  private variants = 0;
  private longest: ChunkShape = { length: 0, room: 0 };
  private shortest: ChunkShape = { length: Number.POSITIVE_INFINITY, room: 0 };
  private readonly sources: Source[] = [];

  /** `block` is pooled memory to build the file in. */
  constructor(
    readonly key: number,
    readonly type: TransferType,
    message: Message,
    readonly size: number,
    readonly block: Block | undefined,
  ) {
    this.flow = message.flow;
    this.first = this.last = momentOf(message);
    const bytes = block?.bytes.subarray(0, size) ?? new Uint8Array(size);
    this.file = type.variant ? new NumberedFile(bytes, this.usualSize) : new OffsetFile(bytes);
  }

  /** It has only one loosely fitting message, which may be no chunk at all. */
  get isTentative(): boolean {
    return this.chunks === 1 && this.variants === 1 && !this.file.isWhole;
  }

  private get usualSize(): number {
    return this.type.schema.offsetUnit ?? 1;
  }

  /** Chunks carry no mark of their file, so where one could be from a later file of the same size, it is taken to be. */
  isContinuedBy(message: Message, { place, length, total, data }: Chunk): boolean {
    const { file } = this;
    if (total !== this.size || file.contradicts(place, length, data)) return false;
    const lost = message.lostBefore - this.lostBefore;
    if (file.isStart(place)) return this.chunks === 1 && lost === 0 && !message.malformed && file.has(place);
    if (lost === 0) return true;
    if (!file.isAhead(place)) return false;
    // TCP counts a loss exactly. Elsewhere every lost message counts as the largest possible, so a chat line would
    // pass for a first chunk; there the loss must have room for the rest of this file too.
    if (this.flow.transport !== "tcp") return lost < total;
    return lost < file.wireBytesBefore(place, dataStartOf(message, data) - message.start);
  }

  add(message: Message, { place, length, data, room }: Chunk): void {
    this.file.add(place, length, data);
    if (message.frame !== this.last.frame) this.last = momentOf(message);
    this.lostBefore = message.lostBefore;
    this.chunks++;
    if (message.type === this.type.variant) this.variants++;
    if (length > this.longest.length) this.longest = { length, room };
    if (length < this.shortest.length) this.shortest = { length, room };
    const shift = this.flow.evidence?.messageShift;
    if (shift === undefined) return;
    const dataAt = dataStartOf(message, data) + shift;
    this.sources.push({ place, length: data.length, messageAt: message.start + shift, dataAt });
    this.streamEnd = dataAt + data.length;
  }

  /** The file as it stands. One that lacks chunks is reported at `moment`. */
  toEvent(moment: Moment): Transfer {
    const { type, flow, file, first, last } = this;
    const { frame, time } = file.isWhole || moment.frame < last.frame ? last : moment;
    const layout = file.layOut();
    const doubtful = this.applyEvidence(layout);
    const missing = doubtful.length > 0 ? merged([...layout.missing, ...doubtful]) : layout.missing;
    for (const [start, end] of missing) file.bytes.fill(0, start, end);
    return {
      kind: "transfer",
      frame,
      time,
      src: flow.src.text,
      dst: flow.dst.text,
      protocol: type.chunk.protocol.name,
      name: type.name,
      size: this.size,
      complete: missing.length === 0,
      missing,
      doubtful,
      differences:
        file instanceof NumberedFile ? differencesOf(file.tiling, this.usualSize, this.longest, this.shortest) : [],
      data: file.bytes,
      first,
      type,
      flow,
    };
  }

  /** Puts in the bytes that resends replaced, and returns the ranges of the file that stay in doubt. */
  private applyEvidence({ offsetOf }: FileLayout): ByteRange[] {
    const { evidence } = this.flow;
    if (!evidence || evidence.isClean) return [];
    const doubtful: ByteRange[] = [];
    for (const { place, length, messageAt, dataAt } of this.sources) {
      const shift = offsetOf(place) - dataAt;
      const dataEnd = dataAt + length;
      // Another header would have made another chunk of it.
      const touchesHeader = (start: number, end: number): boolean => start < dataAt && end > messageAt;
      for (const replacement of evidence.replacements) {
        const { offset, bytes } = clip(replacement, [dataAt, dataEnd]);
        if (touchesHeader(replacement.offset, endOf(replacement))) doubtful.push([dataAt + shift, dataEnd + shift]);
        else if (bytes.length > 0) this.file.bytes.set(bytes, offset + shift);
      }
      for (const [start, end] of evidence.doubts) {
        if (touchesHeader(start, end)) doubtful.push([dataAt + shift, dataEnd + shift]);
        else if (start < dataEnd && end > dataAt) doubtful.push([start + shift, Math.min(end, dataEnd) + shift]);
      }
    }
    return merged(doubtful.map(([start, end]) => [start, Math.min(end, this.size)]));
  }
}

/** The index in a message's bytes at which its data starts. */
function dataStartOf({ bytes, end }: Message, data: Uint8Array): number {
  return data.length > 0 ? data.byteOffset - bytes.byteOffset : end;
}
