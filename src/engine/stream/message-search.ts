import type { Moment } from "../../capture/frame.js";
import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import { type Codec, DISTINCTIVE } from "../../schema/codec.js";

/**
 * Evidence needed where the protocol is expected, and where only the content speaks for it. To that of its headers, a
 * chain adds 1 for each place where it meets the edge of a segment.
 */
const ENOUGH_IF_EXPECTED = 2;
const ENOUGH_BY_CONTENT = DISTINCTIVE + 2;
/** How far back a chain may start. */
const WINDOW = 96 * 1024;
const FEW_CHAINS = 64;

/** Headers that each begin where the one before says its message ends. */
interface Chain {
  readonly start: number;
  evidence: number;
  hasKnownMessage: boolean;
}

/** The end of a segment, and the frame that brought it. */
export interface Mark {
  readonly end: number;
  readonly moment: Moment;
}

/**
 * Finds where a message starts in a stream, in one pass: every valid header starts or extends a chain, and the first
 * chain with enough evidence wins. Offsets count from where the search began.
 */
export class MessageSearch {
  /** The bytes that were ruled out, and are no longer in the buffer. */
  skipped = 0;
  marks: Mark[] = [];
  private scanned = 0;
  private nextMark = 0;
  /** By the offset at which their next header is due. */
  private readonly chains = new Map<number, Chain>();

  constructor(
    private readonly codec: Codec,
    private readonly isStreamStart: boolean,
  ) {}

  /** The stream has been seen from its first byte, and does not start with a message. */
  get hasFalseStart(): boolean {
    return this.isStreamStart && this.scanned > 0 && this.chains.size === 0;
  }

  addSegment(buffer: StreamBuffer, moment: Moment): void {
    this.marks.push({ end: this.skipped + buffer.end - buffer.start, moment });
  }

  /** Drops what cannot be a message from the buffer. Returns true once a message starts at `buffer.start`. */
  run(buffer: StreamBuffer, isExpected: boolean, isLastChance: boolean): boolean {
    const winner = this.scan(buffer, isExpected, isLastChance);
    const keepFrom = winner?.start ?? this.earliestCandidate(buffer);
    buffer.start += keepFrom - this.skipped;
    this.skipped = keepFrom;
    if (!winner && this.marks[0]?.end < keepFrom) {
      const kept = this.marks.filter((mark) => mark.end >= keepFrom);
      this.nextMark = Math.max(0, this.nextMark - (this.marks.length - kept.length));
      this.marks = kept;
    }
    return winner !== undefined;
  }

  private scan({ bytes, start, end }: StreamBuffer, isExpected: boolean, isLastChance: boolean): Chain | undefined {
    const { codec, chains } = this;
    const base = start - this.skipped;
    const mustBeFirst = this.isStreamStart && !isExpected;
    const wins = (chain: Chain, bonus: number): boolean =>
      isExpected
        ? chain.evidence + bonus >= ENOUGH_IF_EXPECTED
        : chain.evidence + bonus >= ENOUGH_BY_CONTENT && (chain.hasKnownMessage || mustBeFirst);

    for (let at = base + this.scanned; at + codec.headerSize <= end; this.scanned = ++at - base) {
      if (!codec.isValid(bytes, at, end)) continue;
      const length = codec.lengthAt(bytes, at, bytes.length);
      if (end - at < Math.min(length, codec.probeSize) && !isLastChance && !this.endsInKnownMessage(bytes, at, end))
        break;
      const offset = at - base;
      const isSegmentStart = this.isSegmentEnd(offset);
      const evidence = codec.evidenceAt(bytes, at, Math.min(end, at + length));
      let chain = chains.get(offset);
      if (chain) chain.evidence += isSegmentStart ? 1 : 0;
      else if (offset === 0 && this.isStreamStart) {
        // A schema that says nothing of typical headers leaves only the place to go by.
        chain = { start: 0, evidence: codec.protocol.typical.length ? 1 : ENOUGH_IF_EXPECTED, hasKnownMessage: false };
      } else if (!mustBeFirst && (evidence > 0 || isSegmentStart || offset === 0)) {
        chain = {
          start: offset,
          evidence: !isExpected && (isSegmentStart || offset === 0) ? 1 : 0,
          hasKnownMessage: false,
        };
      } else continue;
      chain.evidence += evidence;
      chain.hasKnownMessage ||= evidence >= DISTINCTIVE;
      if (wins(chain, 0)) return chain;
      chains.delete(offset);
      if ((chains.get(offset + length)?.evidence ?? -1) < chain.evidence) chains.set(offset + length, chain);
    }
    const landed = chains.get(end - base);
    if (landed && wins(landed, 1)) return landed;
    // What would have confirmed a chain is not coming.
    return isLastChance
      ? [...chains.values()].find((chain) => chain.evidence > DISTINCTIVE && wins(chain, 1))
      : undefined;
  }

  /** Then a header before it needs no more bytes to be judged; its sender may be waiting for an answer. */
  private endsInKnownMessage(bytes: Uint8Array, from: number, end: number): boolean {
    const { codec } = this;
    for (let at = from + 1; at + codec.headerSize <= end; at++) {
      if (codec.isValid(bytes, at, end) && at + codec.lengthAt(bytes, at, bytes.length) === end)
        return codec.evidenceAt(bytes, at, end) >= DISTINCTIVE;
    }
    return false;
  }

  /** Offsets are asked for in rising order. */
  private isSegmentEnd(offset: number): boolean {
    while (this.marks[this.nextMark]?.end < offset) this.nextMark++;
    return this.marks[this.nextMark]?.end === offset;
  }

  private earliestCandidate(buffer: StreamBuffer): number {
    const isOverfull = this.scanned - this.skipped > WINDOW && buffer.end - buffer.start > WINDOW * 1.25;
    if (this.chains.size > FEW_CHAINS && !isOverfull) return this.skipped;
    let earliest = this.scanned;
    for (const [due, chain] of this.chains) {
      if (due < this.scanned || (isOverfull && chain.start < this.scanned - WINDOW)) this.chains.delete(due);
      else earliest = Math.min(earliest, chain.start);
    }
    return earliest;
  }
}
