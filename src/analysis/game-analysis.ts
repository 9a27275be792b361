import type { Rule } from "./check/report.js";
import type { PageContext, PagePart } from "./report/page-part.js";
import type { Roster } from "./roster.js";
import type { SummaryPart } from "./summary/part.js";

/** What a game adds to `check`, `summary` and `report`, beyond what they work out from its schema. */
export interface GameAnalysis {
  readonly rules?: readonly Rule[];
  readonly summaryParts?: (roster: Roster) => SummaryPart[];
  readonly pagePart?: (context: PageContext) => PagePart;
}
