import { type Moment, momentOf } from "../../capture/frame.js";
import { copyOf } from "../../reassembly/byte-pool.js";
import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import type { Conflict, GapCause, StreamReader } from "../../reassembly/tcp/reader.js";
import { INVALID, NEED_MORE } from "../../schema/codec.js";
import type { Context, MessageType } from "../../schema/model.js";
import type { FindingText } from "../events.js";
import { counted, type Flow, findingAt } from "../events.js";
import { asPiece, Datagram } from "../layers/datagram.js";
import { plans } from "../layers/plan.js";
import { readMessage } from "../message.js";
import { wrongByteOrder } from "./byte-order.js";
import { ChainSearch } from "./chain-search.js";
import type { StreamConversation } from "./conversation.js";
import { LineSearch } from "./line-search.js";
import type { MessageSearch } from "./message-search.js";
import {
  conflictFinding,
  gapFinding,
  ONE_DIRECTION,
  skippedFinding,
  tooLateFinding,
  undecodedFinding,
} from "./stream-findings.js";

/** How much of a stream is searched for a protocol that is not expected, before it is taken for something else. */
const MAX_SEARCH = 256 * 1024;

/** Cuts one direction of a TCP connection into messages. */
export class StreamFramer implements StreamReader {
  private readonly flow: Flow;
  /** By its layout, a message is told from the others with all the bytes that follow it. */
  private readonly isByLayout: boolean;
  /** Set while it is not known where the next message starts. */
  private search: MessageSearch | undefined = undefined;
  /** What `search` runs on. */
  private searched: StreamBuffer | undefined = undefined;
  /** The search began at a place where a message had to start, so the bytes that it skips are a fault. */
  private wasMessageDue = false;
  private hasDecoded = false;
  /** What is left of a message that a gap cut. */
  private toSkip = 0;
  /** The bytes of the next message that have been looked at without finding its end. */
  private seen = 0;

  constructor(
    private readonly conversation: StreamConversation,
    private readonly side: number,
  ) {
    this.flow = conversation.session.flows[side];
    this.isByLayout = conversation.codec.protocol.framing.kind === "layout";
  }

  /** The frame of the earliest bytes that wait for the search. */
  get firstHeldFrame(): number {
    return this.search?.marks[0]?.moment.frame ?? Number.POSITIVE_INFINITY;
  }

  begin(isFromStart: boolean): void {
    this.startSearch(isFromStart, isFromStart);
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
    this.searched = buffer;
    this.search.addSegment(buffer, momentOf(moment));
    this.resume(buffer, false);
    const { standing } = this.conversation;
    if (!this.search || standing === "expected") return;
    if (this.search.skipped > MAX_SEARCH || (standing === "unexpected" && this.search.hasFalseStart))
      this.conversation.reject(this.side);
  }

  /** Searches the same bytes again, now that the other direction has shown the protocol. */
  retry(): void {
    if (this.searched && this.search?.marks.length) this.resume(this.searched, false);
  }

  gap(buffer: StreamBuffer, size: number, cause: GapCause, moment: Moment): void {
    const rest = this.toSkip || this.breakOff(buffer, moment);
    this.report(gapFinding(size, cause), moment);
    // Inside a message whose length was read, the next one's place is still known, and no other can be lost.
    this.toSkip = Math.max(0, rest - size);
    if (size <= rest) return;
    this.flow.lostBytes += size - rest;
    this.startSearch(false, false);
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
    this.search = this.searched = undefined;
    if (this.conversation.isWanted)
      this.conversation.emit({ kind: "flow-end", frame: moment.frame, time: moment.time, flow: this.flow });
  }

  /** What the next message is read with, by what is known of the roles so far. */
  private get context(): Context {
    const { memory, protocol, clientSide } = this.conversation.session;
    return memory.contextOf(protocol, this.side ^ clientSide, undefined);
  }

  private startSearch(isStreamStart: boolean, isMessageDue: boolean): void {
    const { codec } = this.conversation;
    const { framing } = codec.protocol;
    this.search =
      framing.kind === "terminator"
        ? new LineSearch(codec, isStreamStart, framing.terminator)
        : new ChainSearch(codec, isStreamStart);
    this.wasMessageDue = isMessageDue;
    this.seen = 0;
  }

  private isSwapped({ bytes, start, end }: StreamBuffer, search: MessageSearch, moment: Moment): boolean {
    if (this.hasDecoded) return false;
    const { conversation } = this;
    const isFirst = this.wasMessageDue && search.skipped === 0;
    const from = isFirst ? start : start + (search.marks.at(-1)?.end ?? 0) - search.skipped;
    const finding = wrongByteOrder(conversation.codec, bytes, from, end, isFirst && conversation.isWanted);
    if (!finding) return false;
    conversation.recognise(this.side);
    this.report(finding, moment);
    conversation.reject(this.side);
    return true;
  }

  /** Takes the messages that are whole by `end`. */
  private cut(buffer: StreamBuffer, end: number, moment: Moment): void {
    const { codec, session } = this.conversation;
    const { bytes } = buffer;
    const { isByLayout } = this;
    while (buffer.start < end) {
      const { start } = buffer;
      let context = isByLayout ? session.contextOf(codec, this.side, bytes, start, end) : this.context;
      const length = codec.frame(bytes, start, end, context, this.seen);
      if (length === INVALID) {
        this.loseTrack(buffer, end, moment);
        return;
      }
      this.seen = length === NEED_MORE ? end - start : 0;
      const stop = start + length;
      if (length === NEED_MORE || stop > end) return;
      if (!session.areRolesKnown) context = session.contextOf(codec, this.side, bytes, start, stop);
      buffer.start = stop;
      this.take(
        codec.identify(bytes, start, isByLayout ? end : stop, context),
        context,
        buffer,
        start,
        stop,
        0,
        moment,
      );
    }
  }

  /** The capture lacks the last `missing` bytes of the message. */
  private take(
    type: MessageType,
    context: Context,
    buffer: StreamBuffer,
    from: number,
    to: number,
    missing: number,
    moment: Moment,
  ): void {
    const { surroundings, session } = this.conversation;
    const { flow } = this;
    const start = surroundings.lendsBytes ? from : 0;
    const end = start + to - from;
    const bytes = surroundings.lendsBytes ? buffer.bytes : copyOf(buffer.bytes, from, to);
    if (flow.evidence) flow.evidence.messageShift = buffer.offsetAt(from) - start;
    if (plans.get(type).isPlain)
      surroundings.emit(readMessage(type, flow, moment, bytes, start, end, context, missing));
    else {
      const piece = asPiece(new Datagram(moment, bytes, start, end, missing), type, context);
      surroundings.layers().take(piece, session, undefined, this.side);
    }
  }

  /** No message starts at `buffer.start`. A header with a length is shown, since it tells what went wrong. */
  private loseTrack({ bytes, start }: StreamBuffer, end: number, moment: Moment): void {
    const { codec, emit } = this.conversation;
    const { context } = this;
    const length = codec.lengthAt(bytes, start, end, context);
    if (codec.protocol.framing.kind === "length" && !Number.isNaN(length)) {
      const header = copyOf(bytes, start, start + codec.headerSize);
      const message = readMessage(codec.unknown, this.flow, moment, header, 0, header.length, context);
      message.malformed = `not a valid header; it claims a message of ${counted(length, "byte")}`;
      emit(message);
    }
    this.startSearch(false, true);
  }

  /** Searches on, and once a message is found gives each buffered one the frame that completed it. */
  private resume(buffer: StreamBuffer, isLastChance: boolean): void {
    const { conversation } = this;
    for (let search = this.search; search; search = this.search) {
      if (!search.run(buffer, { standing: conversation.standing, context: this.context, isLastChance })) return;
      const { skipped } = search;
      const marks = search.marks.filter((mark) => mark.end > skipped);
      const base = buffer.start - skipped;
      const wasWanted = conversation.isWanted;
      this.hasDecoded = true;
      conversation.recognise(this.side);
      this.skip(skipped, marks[0].moment);
      this.search = this.searched = undefined;
      for (const { end, moment } of marks) {
        if (!this.search) this.cut(buffer, base + end, moment);
        (this.search as MessageSearch | undefined)?.marks.push({ end: base + end - buffer.start, moment });
      }
      if (this.search) this.searched = buffer;
      if (!wasWanted) conversation.framers[1 - this.side]?.retry();
    }
  }

  /** Deals with the bytes that will never become a whole message. Returns how many their message lacks, if known. */
  private breakOff(buffer: StreamBuffer, moment: Moment): number {
    const { codec } = this.conversation;
    this.resume(buffer, true);
    const { bytes, start, end } = buffer;
    const { context } = this;
    buffer.start = end;
    const length = this.search || start === end ? NEED_MORE : codec.frame(bytes, start, end, context, this.seen);
    if (length <= NEED_MORE) {
      const size = (this.search?.skipped ?? 0) + end - start;
      this.wasMessageDue &&= this.search !== undefined && (this.search.skipped > 0 || size >= codec.probeSize);
      this.skip(size, this.search?.marks.at(-1)?.moment ?? moment);
      return 0;
    }
    const type = codec.identify(bytes, start, end, context);
    this.take(type, context, buffer, start, end, length - (end - start), moment);
    // It may be any message, cut before the fields that identify it.
    if (type.isUnknown && end - start < codec.probeSize) this.flow.lostBytes += length;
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

  private report(finding: FindingText, moment: Moment): void {
    const { codec, emit } = this.conversation;
    emit(findingAt(moment, { ...finding, protocol: codec.protocol.name, flow: this.flow }));
  }
}
