import type { CaptureEvent } from "../../engine/events.js";
import type { ProtocolSchema } from "../../schema/types.js";
import type { Entry } from "../check/report.js";
import { mixValue } from "../excerpt/fingerprints.js";
import type { Lane } from "./lanes.js";
import type { Place } from "./scope.js";

/** What a page can show smoothly, and what a mail can carry. */
export const MAX_PAGE_MESSAGES = 300_000;
export const MAX_PAGE_BYTES = 100_000_000;

export const PAGE_DATA_ID = "podwire-data";
export const PAGE_CAPTURE_ID = "podwire-capture";

export type PageFinding = Place & Pick<Entry, "code" | "severity" | "text" | "hint" | "count" | "evidence">;

/** What the analyses found in the whole capture, of which the page may hold only a part. */
export interface PageFacts {
  readonly frames: number;
  readonly start: { readonly seconds: number; readonly nanos: number } | null;
  /** The time that the page shows, in seconds from the start. */
  readonly from: number;
  readonly to: number;
  readonly findings: readonly PageFinding[];
  /** The last line of `check`. */
  readonly verdict: { readonly isAllClear: boolean; readonly text: string };
  readonly lanes: readonly Lane[];
  readonly roles: readonly (readonly [address: string, role: string])[];
  /** For each game's own view, by protocol. */
  readonly games: Readonly<Record<string, unknown>>;
}

/** What a report holds beside its gzipped pcapng. */
export interface PageData {
  readonly title: string;
  /** The user's last schema file, as it was written. The workbench edits it. */
  readonly schemaFile?: { readonly name: string; readonly text: string };
  /** What that file adds to: the built-in schemas, with any earlier files. */
  readonly schemas: readonly ProtocolSchema[];
  /** The options that gave those. */
  readonly earlierOptions: readonly string[];
  readonly decodeAs: readonly string[];
  readonly roster: readonly (readonly [address: string, name: string])[];
  readonly facts: PageFacts;
  /** Each embedded frame's number, less that of the one before. */
  readonly frameSteps: readonly number[];
  /** The numbers of the frames that have no time. */
  readonly untimed: readonly number[];
  /** Set if a filter narrowed the capture. `keys` has the `keyOf` each event that it matched. */
  readonly narrowed?: { readonly filter: string; readonly keys: readonly number[] };
}

/**
 * A hash that tells an event from others. Leaving frames out makes gaps, hides conflicts and changes what a filter
 * matches, so a narrowed page shows an event only if the whole capture gave the same one, and the filter matched it.
 */
export function keyOf(event: Exclude<CaptureEvent, { kind: "frame" }>): number {
  const place = mixValue(0, event.frame);
  switch (event.kind) {
    case "finding":
      return mixValue(place, event.code);
    case "transfer":
      return mixValue(place, [event.name, event.size, event.missing]);
    case "connection":
      return mixValue(place, event.state);
    case "message":
      return mixValue(place, [event.missing, event.bytes.subarray(event.start, event.end)]);
  }
}

export function capturesTitle([first, ...others]: readonly string[]): string {
  return others.length ? `${first} and ${others.length} more` : first;
}
