import { counted, type Transfer } from "../engine/events.js";
import { type ByteRange, holes, merged } from "../reassembly/span.js";
import { printable } from "../schema/text.js";
import { Ini } from "./ini.js";

const MAX_RANGES_NAMED = 20;

/**
 * A text file up to the last whole line before its first hole. Past a hole, nothing says which section a line is in.
 */
export function wholeLinesOf({ data, missing }: Transfer): Uint8Array {
  if (missing.length === 0) return data;
  const isLineEnd = (byte: number): boolean => byte === 0 || byte === 10 || byte === 13;
  return data.subarray(0, data.subarray(0, missing[0][0]).findLastIndex(isLineEnd) + 1);
}

/** What tells this file from others at a glance: an egg's map and scenario. */
export function headlineOf(transfer: Transfer): Record<string, string> {
  const { content } = transfer.type.schema;
  if (content?.format !== "ini") return {};
  return new Ini(wholeLinesOf(transfer), content.encoding).find(content.section, content.headline);
}

export function headlineText(headline: Record<string, string>): string {
  return Object.entries(headline)
    .map(([key, value]) => `${key}=${printable(value)}`)
    .join(" ");
}

/** First and last offset, as people write a range. */
export function rangeText([start, end]: ByteRange): string {
  return `${start}-${end - 1}`;
}

type Shortfalls = Pick<Transfer, "missing" | "doubtful" | "size">;

/** What a file lacks, by kind. Kinds that it has none of are left out. */
export function shortfallsOf({ missing, doubtful, size }: Shortfalls): [kind: string, ranges: readonly ByteRange[]][] {
  const absent = holes(merged([...holes(missing, size), ...doubtful]), size);
  return Object.entries({ missing: absent, doubtful }).filter(([, ranges]) => ranges.length > 0);
}

/** "1000 of 7514 bytes missing: 4000-4999" */
export function missingText(transfer: Shortfalls): string {
  const parts = shortfallsOf(transfer).map(([kind, ranges]) => {
    const total = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    const more =
      ranges.length > MAX_RANGES_NAMED ? ` and ${counted(ranges.length - MAX_RANGES_NAMED, "more range")}` : "";
    return `${total} of ${transfer.size} bytes ${kind}: ${ranges.slice(0, MAX_RANGES_NAMED).map(rangeText).join(", ")}${more}`;
  });
  return parts.join("; ");
}
