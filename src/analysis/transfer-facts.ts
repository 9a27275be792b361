import { counted, type Transfer } from "../engine/events.js";
import type { ByteRange } from "../reassembly/chunked-file.js";
import { printable } from "../schema/text.js";
import { findValues } from "./ini.js";

const MAX_RANGES_NAMED = 20;

/** What tells this file from others at a glance: an egg's map and scenario. */
export function headlineOf({ type, data, missing }: Transfer): Record<string, string> {
  const { content } = type.schema;
  if (content?.format !== "ini") return {};
  // Past a hole nothing says which section a line is in, and the line before it may be cut.
  const beforeHole = data.subarray(0, missing[0]?.[0]);
  const wholeLines = missing.length ? beforeHole.subarray(0, beforeHole.findLastIndex((byte) => byte < 14) + 1) : data;
  return findValues(wholeLines, content.encoding, content.section, content.headline);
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

export function missingText({ missing, size }: Pick<Transfer, "missing" | "size">): string {
  const total = missing.reduce((sum, [start, end]) => sum + end - start, 0);
  const more =
    missing.length > MAX_RANGES_NAMED ? ` and ${counted(missing.length - MAX_RANGES_NAMED, "more range")}` : "";
  return `${total} of ${size} bytes missing: ${missing.slice(0, MAX_RANGES_NAMED).map(rangeText).join(", ")}${more}`;
}
