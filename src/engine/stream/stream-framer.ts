import { type Moment, momentOf } from "../../capture/frame.js";
import { copyOf } from "../../reassembly/byte-pool.js";
import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import type { Conflict, GapCause, StreamReader } from "../../reassembly/tcp/reader.js";
import type { Codec } from "../../schema/codec.js";
import { type MessageType, NO_CONTEXT } from "../../schema/model.js";
import { counted, type Emit, type Flow, findingAt, type Message } from "../events.js";
import { readMessage } from "../message.js";
import { wrongByteOrder } from "./byte-order.js";
import { MessageSearch } from "./message-search.js";
import {
  conflictFinding,
  gapFinding,
  ONE_DIRECTION,
  type StreamFinding,
  skippedFinding,
  tooLateFinding,
  undecodedFinding,
} from "./stream-findings.js";

/** How much of a stream that was joined midway is searched before it is taken for something else. */
const MAX_SEARCH = 256 * 1024;

/** What the two directions of a connection share. */
export interface Conversation {
  readonly codec: Codec;
  /** The port or the content says that this is the protocol. */
  readonly isWanted: boolean;
  readonly emit: Emit;
  /** Each message gets bytes of its own, since the stream's are written over. */
  readonly copiesMessages: boolean;
  recognise(): void;
  /** This direction is certainly something else. */
  reject(framer: StreamFramer): void;
}

/** Cuts one direction of a TCP connection into messages. */
export class StreamFramer implements StreamReader {
  /** Set while it is not known where the next message starts. */
  private search: MessageSearch | undefined = undefined;
  /** Where the search began, a message should have. */
  private wasMessageDue = false;
  private hasDecoded = false;
  /** What is left of a message that a gap cut. */
  private toSkip = 0;

  constructor(
    private readonly conversation: Conversation,
    private readonly flow: Flow,
  ) {}

  begin(isFromStart: boolean): void {
    this.search = new MessageSearch(this.conversation.codec, isFromStart);
    this.wasMessageDue = isFromStart;
    this.flow.isUnseen = false;
  }

  data(buffer: StreamBuffer, moment: Moment): void {
    if (this.toSkip > 0) {
      const size = Math.min(this.toSkip, buffer.end - buffer.start);
      buffer.start += size;
      this.toSkip -= size;
    }
    if (!this.search) this.cut(buffer, buffer.end, moment);
    if (!this.search || this.isSwapped(buffer, this.search, moment)) return;
    this.search.addSegment(buffer, momentOf(moment));
    this.resume(buffer, false);
    const isHopeless = this.search && (this.search.hasFalseStart || this.search.skipped > MAX_SEARCH);
    if (isHopeless && !this.conversation.isWanted) this.conversation.reject(this);
  }

  gap(buffer: StreamBuffer, size: number, cause: GapCause, moment: Moment): void {
    const rest = this.toSkip || this.breakOff(buffer, moment);
    this.report(gapFinding(size, cause), moment);
    // Inside a message whose header was read, the next one's place is still known, and no other can be lost.
    this.toSkip = Math.max(0, rest - size);
    if (size <= rest) return;
    this.flow.lostBytes += size - rest;
    this.search = new MessageSearch(this.conversation.codec, false);
    this.wasMessageDue = false;
  }

  unseen(moment: Moment): void {
    if (!this.flow.isUnseen) this.report(ONE_DIRECTION, moment);
    this.flow.isUnseen = true;
  }

  conflict(conflict: Conflict, moment: Moment): void {
    this.flow.evidence?.add(conflict);
    this.report(conflictFinding(conflict), moment);
  }

  tooLate(size: number, moment: Moment): void {
    this.report(tooLateFinding(size), moment);
  }

  end(buffer: StreamBuffer, moment: Moment): void {
    this.breakOff(buffer, moment);
    if (this.conversation.isWanted)
      this.conversation.emit({ kind: "flow-end", frame: moment.frame, time: moment.time, flow: this.flow });
  }

  private isSwapped({ bytes, start, end }: StreamBuffer, search: MessageSearch, moment: Moment): boolean {
    if (this.hasDecoded) return false;
    const { conversation } = this;
    const isFirst = this.wasMessageDue && search.skipped === 0;
    const from = isFirst ? start : start + (search.marks.at(-1)?.end ?? 0) - search.skipped;
    const finding = wrongByteOrder(conversation.codec, bytes, from, end, isFirst && conversation.isWanted);
    if (!finding) return false;
    conversation.recognise();
    this.report(finding, moment);
    conversation.reject(this);
    return true;
  }

  /** Emits the messages that are whole by `end`. */
  private cut(buffer: StreamBuffer, end: number, moment: Moment): void {
    const { codec, emit } = this.conversation;
    const { bytes } = buffer;
    while (end - buffer.start >= codec.headerSize) {
      const { start } = buffer;
      if (!codec.isValid(bytes, start, end)) {
        this.loseTrack(buffer, moment);
        return;
      }
      const stop = start + codec.lengthAt(bytes, start, bytes.length);
      if (stop > end) return;
      buffer.start = stop;
      emit(this.read(moment, buffer, start, stop));
    }
  }

  private read(
    moment: Moment,
    buffer: StreamBuffer,
    start: number,
    end: number,
    known?: MessageType,
    missing = 0,
  ): Message {
    const { codec, copiesMessages } = this.conversation;
    const { bytes } = buffer;
    const { evidence } = this.flow;
    if (evidence) evidence.messageShift = buffer.offsetAt(copiesMessages ? start : 0);
    return copiesMessages
      ? readMessage(
          known ?? codec.identify(bytes, start, end),
          this.flow,
          moment,
          copyOf(bytes, start, end),
          0,
          end - start,
          NO_CONTEXT,
          missing,
        )
      : readMessage(
          known ?? codec.identify(bytes, start, end),
          this.flow,
          moment,
          bytes,
          start,
          end,
          NO_CONTEXT,
          missing,
        );
  }

  private loseTrack(buffer: StreamBuffer, moment: Moment): void {
    const { bytes, start } = buffer;
    const { codec, emit } = this.conversation;
    const header = this.read(moment, buffer, start, start + codec.headerSize, codec.unknown);
    header.malformed = `not a valid header; it claims a message of ${counted(codec.lengthAt(bytes, start, bytes.length), "byte")}`;
    emit(header);
    this.search = new MessageSearch(codec, false);
    this.wasMessageDue = true;
  }

  /** Searches on, and once a message is found gives each buffered one the frame that completed it. */
  private resume(buffer: StreamBuffer, isLastChance: boolean): void {
    for (
      let search = this.search;
      search?.run(buffer, this.conversation.isWanted, isLastChance);
      search = this.search
    ) {
      const { skipped } = search;
      const marks = search.marks.filter((mark) => mark.end > skipped);
      const base = buffer.start - skipped;
      this.hasDecoded = true;
      this.conversation.recognise();
      this.skip(skipped, marks[0].moment);
      this.search = undefined;
      for (const { end, moment } of marks) {
        if (!this.search) this.cut(buffer, base + end, moment);
        (this.search as MessageSearch | undefined)?.marks.push({ end: base + end - buffer.start, moment });
      }
    }
  }

  /** Deals with the bytes that will never become a whole message. Returns how many their message lacks, if known. */
  private breakOff(buffer: StreamBuffer, moment: Moment): number {
    const { codec, emit } = this.conversation;
    this.resume(buffer, true);
    const { bytes, start, end } = buffer;
    buffer.start = end;
    if (this.search || end - start < codec.headerSize) {
      const size = (this.search?.skipped ?? 0) + end - start;
      this.wasMessageDue &&= this.search !== undefined && (this.search.skipped > 0 || size >= codec.probeSize);
      this.skip(size, this.search?.marks.at(-1)?.moment ?? moment);
      return 0;
    }
    const length = codec.lengthAt(bytes, start, bytes.length);
    const message = this.read(moment, buffer, start, end, undefined, length - (end - start));
    emit(message);
    // It may be any message, cut before the fields that identify it.
    if (message.type.isUnknown && end - start < codec.probeSize) this.flow.lostBytes += length;
    return length - (end - start);
  }

  private skip(size: number, moment: Moment): void {
    if (size === 0) return;
    this.flow.lostBytes += size;
    this.report(
      this.wasMessageDue ? undecodedFinding(size, this.conversation.codec.protocol.name) : skippedFinding(size),
      moment,
    );
  }

  private report(finding: StreamFinding, moment: Moment): void {
    const { codec, emit } = this.conversation;
    emit(findingAt(moment, { ...finding, protocol: codec.protocol.name, flow: this.flow }));
  }
}
