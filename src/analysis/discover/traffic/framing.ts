// Finds where the messages of a TCP stream end. Programs mostly send whole messages, so the right framing is the one
// whose messages end where the segments do.
import type { Endian } from "../../../schema/types.js";
import { integerAt, type Row } from "../rows.js";
import { best, share, sum, tallied } from "../statistics.js";
import { textSize } from "../text.js";

const LENGTH_REACH = 24;
const MAX_ADDED = 32;
const MESSAGES_TRIED = 200;
const MIN_MESSAGES = 6;
/** Some programs send a header and its body, or a text and its terminator, in a segment each. */
const MIN_AGREEMENT = 0.45;

/** Bytes of one direction with no gap. */
export interface Stream {
  readonly bytes: Uint8Array;
  /** Where each segment ends. */
  readonly ends: readonly number[];
}

/** A message is `add` bytes longer than the number at `offset` says. */
export interface LengthFraming {
  readonly by: "length";
  readonly offset: number;
  readonly size: number;
  readonly endian: Endian;
  readonly add: number;
}

/** By `segment`, each segment is taken for a message. */
export type Framing =
  LengthFraming | { readonly by: "terminator"; readonly bytes: readonly number[] } | { readonly by: "segment" };

export interface Span {
  readonly start: number;
  /** With any terminator. */
  readonly end: number;
}

const rowIn = ({ bytes }: Stream, start = 0, end = bytes.length): Row => ({ sample: { bytes }, start, end });

function spansByLength(
  stream: Stream,
  { offset, size, endian, add }: LengthFraming,
  from: number,
  limit: number,
): Span[] {
  const row = rowIn(stream);
  const spans: Span[] = [];
  for (let start = from; start + offset + size <= row.end && spans.length < limit; ) {
    const end = start + integerAt(row, start + offset, size, endian) + add;
    if (end < start + offset + size || end > row.end) break;
    spans.push({ start, end });
    start = end;
  }
  return spans;
}

function spansByTerminator({ bytes }: Stream, terminator: readonly number[]): Span[] {
  const spans: Span[] = [];
  for (let start = 0, at = 0; at < bytes.length; at++) {
    if (at < start || terminator.some((byte, n) => bytes[at + n] !== byte)) continue;
    spans.push({ start, end: at + terminator.length });
    start = at + terminator.length;
  }
  return spans;
}

function hitsIn({ ends }: Stream, spans: readonly Span[]): number {
  let next = 0;
  return sum(spans, ({ end }) => {
    while (ends[next] < end) next++;
    return Number(ends[next] === end);
  });
}

export function spansOf(stream: Stream, framing: Framing, limit = Number.POSITIVE_INFINITY): Span[] {
  if (framing.by === "segment") return stream.ends.map((end, n) => ({ start: stream.ends[n - 1] ?? 0, end }));
  if (framing.by === "terminator") return spansByTerminator(stream, framing.bytes);
  // A stream may open with a greeting that is no message, or be captured from the middle of one.
  const attempts = [0, stream.ends[0]].map((from) => spansByLength(stream, framing, from, limit));
  return best(attempts, (spans) => hitsIn(stream, spans)) as Span[];
}

/** How well a framing fits, or 0 if it does not. A cut inside a segment counts against it a little. */
function fitOf(streams: readonly Stream[], framing: Framing): number {
  let [hits, messages, segments] = [0, 0, 0];
  const sizes = new Set<number>();
  for (const stream of streams) {
    const spans = spansOf(stream, framing, MESSAGES_TRIED);
    const reach = spans.length === MESSAGES_TRIED ? spans[spans.length - 1].end : stream.bytes.length;
    hits += hitsIn(stream, spans);
    messages += spans.length;
    // A segment that is full ends where the network says, not the program.
    segments += stream.ends.filter((end, n) => end <= reach && end - (stream.ends[n - 1] ?? 0) < 1200).length;
    for (const { start, end } of spans) sizes.add(end - start);
    // Most guesses fail at once.
    if (segments >= 8 && hits < 0.2 * segments) return 0;
  }
  const isSound =
    hits >= MIN_MESSAGES && hits >= MIN_AGREEMENT * segments && (sizes.size > 1 || framing.by !== "length");
  return isSound ? (hits / Math.max(hits, segments)) * (1 + hits / messages / 4) : 0;
}

function* lengthFramings(): Generator<LengthFraming> {
  for (let offset = 0; offset < LENGTH_REACH; offset++) {
    for (const size of [4, 2, 1]) {
      for (const endian of size === 1 ? (["big"] as const) : (["little", "big"] as const))
        for (let add = 0; add <= MAX_ADDED; add++) yield { by: "length", offset, size, endian, add };
    }
  }
}

/** The bytes that most segments end in, if what lies between them is text. */
function terminatorOf(streams: readonly Stream[]): Framing | undefined {
  const lasts = streams.flatMap(({ bytes, ends }) => ends.map((end) => bytes.subarray(Math.max(0, end - 2), end)));
  const [last] = best(tallied(lasts.map((pair) => pair.at(-1) as number)), ([, count]) => count) ?? [0];
  const isCrLf = last === 10 && share(lasts, (pair) => pair[0] === 13) >= MIN_AGREEMENT;
  const framing = { by: "terminator", bytes: isCrLf ? [13, 10] : [last] } as const;
  const texts = streams.flatMap((stream) =>
    spansOf(stream, framing).map(({ start, end }) => rowIn(stream, start, end - framing.bytes.length)),
  );
  const isText = share(texts, (text) => text.end > text.start && textSize(text, 0) === text.end - text.start) >= 0.8;
  return isText && fitOf(streams, framing) > 0 ? framing : undefined;
}

/** `endian` decides between a length of several bytes and its mirror image, which fit alike while messages are short. */
export function inferFraming(streams: readonly Stream[], endianOf: (framing: LengthFraming) => Endian): Framing {
  const terminator = terminatorOf(streams);
  if (terminator) return terminator;
  const longest = streams.toSorted((a, b) => b.ends.length - a.ends.length).slice(0, 6);
  const fits = [...lengthFramings()]
    .map((framing) => ({ framing, fit: fitOf(longest, framing) }))
    .filter(({ fit }) => fit > 0);
  if (fits.length === 0) return { by: "segment" };
  const highest = Math.max(...fits.map(({ fit }) => fit));
  const equals = fits.filter(({ fit }) => fit === highest).map(({ framing }) => framing);
  const endian = endianOf(equals[0]);
  const rank = ({ offset, size, add, endian: own }: LengthFraming): number =>
    (size === 1 ? -8 : own === endian ? 8 : 0) +
    (offset % size === 0 ? size : 0) +
    (add === 0 || add === offset + size || add === offset ? 1.5 : 0);
  return best(equals, rank) as LengthFraming;
}
