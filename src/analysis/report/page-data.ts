import type { ProtocolSchema } from "../../schema/types.js";
import type { Entry } from "../check/report.js";

/** What a page can show smoothly, and what a mail can carry. */
export const MAX_PAGE_MESSAGES = 300_000;
export const MAX_PAGE_BYTES = 100_000_000;

export const PAGE_DATA_ID = "podwire-data";
export const PAGE_CAPTURE_ID = "podwire-capture";

export type PageFinding = Pick<
  Entry,
  "code" | "severity" | "text" | "hint" | "frame" | "frames" | "count" | "evidence"
>;

/** What a report holds beside its gzipped pcapng. */
export interface PageData {
  readonly title: string;
  readonly schemas: readonly ProtocolSchema[];
  readonly roster: readonly (readonly [address: string, name: string])[];
  /** Found in the whole capture, of which the page has only a part. */
  readonly findings: readonly PageFinding[];
  readonly totalFrames: number;
  readonly start: { readonly seconds: number; readonly nanos: number } | null;
  /** Each embedded frame's number, less that of the one before. */
  readonly frameSteps: readonly number[];
  /** The numbers of the frames that have no time. */
  readonly untimed: readonly number[];
  /** Set if a filter narrowed the capture. Leaving frames out makes gaps, so `faults` has the frames of the real ones. */
  readonly narrowed?: { readonly filter: string; readonly faults: readonly number[] };
}
