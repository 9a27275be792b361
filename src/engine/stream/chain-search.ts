import type { StreamBuffer } from "../../reassembly/stream-buffer.js";
import { DISTINCTIVE, INVALID, NEED_MORE } from "../../schema/codec.js";
import { nodesIn } from "../../schema/expression.js";
import { memoize } from "../../schema/memoize.js";
import type { Context, Protocol } from "../../schema/model.js";
import { ENOUGH, MessageSearch, type SearchOptions, type Standing, WINDOW } from "./message-search.js";

const FEW_CHAINS = 64;
const SHORT_MESSAGE = 256;

/** Messages that each begin where the one before ends. */
interface Chain {
  readonly start: number;
  /** That of its messages, and 1 for each place where it meets the edge of a segment. */
  evidence: number;
  hasKnownMessage: boolean;
}

/** A schema that says nothing of typical headers may still have a magic number, which makes a valid header rare. */
const hasOnlyMagic = memoize(
  ({ typical, where }: Protocol) =>
    typical.length === 0 && where.some(({ result }) => nodesIn(result).some(({ op }) => op === "==")),
);

/**
 * The search where a length field or the layout ends a message. Every valid message starts or extends a chain, and the
 * first chain with enough evidence wins.
 */
export class ChainSearch extends MessageSearch {
  /** By the offset at which their next message is due. */
  private readonly chains = new Map<number, Chain>();

  protected scan({ bytes, start, end }: StreamBuffer, options: SearchOptions): number | undefined {
    const { codec, chains } = this;
    const { standing, context, isLastChance } = options;
    const base = start - this.skipped;
    const mustBeFirst = this.isStreamStart && standing === "unexpected";
    const wins = (chain: Chain, bonus: number): boolean =>
      chain.evidence + bonus >= ENOUGH[standing] && (standing === "expected" || chain.hasKnownMessage || mustBeFirst);

    for (let at = base + this.scanned; at + Math.max(1, codec.headerSize) <= end; this.scanned = ++at - base) {
      const offset = at - base;
      if (mustBeFirst && offset > 0 && !chains.has(offset)) continue;
      const length = codec.frame(bytes, at, end, context);
      if (length === INVALID) continue;
      if (offset === 0 && this.isStreamStart && standing === "expected" && codec.protocol.typical.length === 0)
        // A schema that says nothing of typical headers leaves only the place to go by.
        return length === NEED_MORE ? undefined : 0;
      const isCut = length === NEED_MORE || end - at < Math.min(length, codec.probeSize);
      if (isCut && !isLastChance && end - at < WINDOW && !this.endsInKnownMessage(bytes, at, end, context)) break;
      if (length === NEED_MORE) continue;

      const magic = standing === "expected" && hasOnlyMagic(codec.protocol) ? 1 : 0;
      const evidence = Math.max(magic, this.evidenceAt(bytes, at, Math.min(end, at + length), context));
      const chain = this.chainAt(offset, evidence, standing);
      if (!chain) continue;
      chain.evidence += evidence;
      chain.hasKnownMessage ||= evidence >= DISTINCTIVE;
      if (wins(chain, 0)) return chain.start;
      chains.delete(offset);
      if ((chains.get(offset + length)?.evidence ?? -1) < chain.evidence) chains.set(offset + length, chain);
    }
    const landed = chains.get(end - base);
    if (landed && wins(landed, 1)) return landed.start;
    // What would have confirmed a chain is not coming.
    if (!isLastChance) return undefined;
    return [...chains.values()].find((chain) => chain.evidence > DISTINCTIVE && wins(chain, 1))?.start;
  }

  protected earliestCandidate(buffer: StreamBuffer): number {
    const isOverfull = this.scanned - this.skipped > WINDOW && buffer.end - buffer.start > WINDOW * 1.25;
    if (this.chains.size > FEW_CHAINS && !isOverfull) return this.skipped;
    let earliest = this.scanned;
    for (const [due, chain] of this.chains) {
      if (due < this.scanned || (isOverfull && chain.start < this.scanned - WINDOW)) this.chains.delete(due);
      else earliest = Math.min(earliest, chain.start);
    }
    return earliest;
  }

  /** The chain that a valid message extends or starts, with the evidence of the message's place added. */
  private chainAt(offset: number, evidence: number, standing: Standing): Chain | undefined {
    const isSegmentStart = offset === 0 || this.isSegmentEnd(offset);
    const known = this.chains.get(offset);
    if (known && isSegmentStart) known.evidence++;
    if (known || (evidence === 0 && !isSegmentStart)) return known;
    // Where little evidence is enough, and headers can give it, a segment's start counts only at the stream's.
    const headersTell = standing === "expected" && this.codec.protocol.typical.length > 0;
    const placeCounts = isSegmentStart && (!headersTell || (offset === 0 && this.isStreamStart));
    return { start: offset, evidence: placeCounts ? 1 : 0, hasKnownMessage: false };
  }

  /** Then a header before it needs no more bytes to be judged; its sender may be waiting for an answer. */
  private endsInKnownMessage(bytes: Uint8Array, from: number, end: number, context: Context): boolean {
    const { codec } = this;
    for (
      let at = Math.max(from + 1, end - Math.max(codec.probeSize, SHORT_MESSAGE));
      at + Math.max(1, codec.headerSize) <= end;
      at++
    ) {
      if (at + codec.frame(bytes, at, end, context) === end)
        return this.evidenceAt(bytes, at, end, context) >= DISTINCTIVE;
    }
    return false;
  }
}
