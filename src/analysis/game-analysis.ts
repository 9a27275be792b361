import type { Rule } from "./check/report.js";
import type { Roster } from "./roster.js";
import type { SummaryPart } from "./summary/part.js";

/** What a game adds to `check` and `summary`, beyond what they work out from its schema. */
export interface GameAnalysis {
  readonly rules?: readonly Rule[];
  readonly summaryParts?: (roster: Roster) => SummaryPart[];
}
