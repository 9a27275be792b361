import type { Moment } from "../../capture/frame.js";
import type { Observer } from "../observer.js";
import type { Roster } from "../roster.js";

const NAMES_SHOWN = 3;

/** One item of a summary's section, before it is laid out as text. */
export interface Row {
  /** Aligned with those of the section's other rows. */
  readonly cells: readonly string[];
  /** Shown below the row, joined by commas. */
  readonly list?: readonly string[];
  /** Shown below the row. */
  readonly table?: readonly (readonly string[])[];
}

/** A section that a game adds to the summary. */
export interface SummaryPart extends Observer {
  /** The key of `list` in the summary's JSON. */
  readonly key: string;
  readonly title: string;
  /** How many rows the text shows. */
  readonly rowsShown: number;
  readonly list: readonly object[];
  /** Items past the limit of those kept. */
  readonly omitted: number;
  rows(): Row[];
}

/** "16:31:05" */
export function clockText(time: Moment["time"]): string {
  return time?.toString().slice(11, 19) ?? "--:--:--";
}

/** "Puck, Icarus, 10.0.0.7:1501 and 2 more" */
export function namesText(roster: Roster, addresses: readonly string[]): string {
  const shown = addresses
    .slice(0, NAMES_SHOWN)
    .map((text) => roster.nameOf({ host: text.replace(/:\d+$/, ""), text }) ?? text);
  return shown.join(", ") + (addresses.length > shown.length ? ` and ${addresses.length - shown.length} more` : "");
}
