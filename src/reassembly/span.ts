/** From the first offset up to, but without, the second. */
export type ByteRange = readonly [start: number, end: number];

/** Bytes, and the offset of the first in their stream or file. */
export interface Span {
  readonly offset: number;
  readonly bytes: Uint8Array;
}

export function endOf({ offset, bytes }: Span): number {
  return offset + bytes.length;
}

/** The part of a span that lies in a range. It shares the span's memory. */
export function clip(span: Span, [start, end]: ByteRange): Span {
  const offset = Math.max(start, span.offset);
  return { offset, bytes: span.bytes.subarray(offset - span.offset, Math.max(offset, end) - span.offset) };
}

/** From the first to the last offset at which two spans disagree. */
export function difference(a: Span, b: Span): ByteRange | undefined {
  let start = Math.max(a.offset, b.offset);
  let end = Math.min(endOf(a), endOf(b));
  while (start < end && a.bytes[start - a.offset] === b.bytes[start - b.offset]) start++;
  while (start < end && a.bytes[end - 1 - a.offset] === b.bytes[end - 1 - b.offset]) end--;
  return start < end ? [start, end] : undefined;
}

/** The same offsets as sorted ranges that neither overlap nor touch. */
export function merged(ranges: readonly ByteRange[]): ByteRange[] {
  const result: [number, number][] = [];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else if (start < end) result.push([start, end]);
  }
  return result;
}

/** Like `merged`, but past `count` ranges the first ones are joined, with all that lies between them. */
export function mergedToAtMost(count: number, ranges: readonly ByteRange[]): ByteRange[] {
  const result = merged(ranges);
  const surplus = result.length - count;
  if (surplus > 0) result.splice(0, surplus + 1, [result[0][0], result[surplus][1]]);
  return result;
}

/** What merged ranges leave out of `0 .. size`. */
export function holes(ranges: readonly ByteRange[], size: number): ByteRange[] {
  const edges = [0, ...ranges.flat(), size];
  const all = Array.from({ length: edges.length / 2 }, (_, n): ByteRange => [edges[2 * n], edges[2 * n + 1]]);
  return all.filter(([start, end]) => start < end);
}
