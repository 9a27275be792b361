import type { Ini } from "../../../analysis/ini.js";

const NAMES: Readonly<Record<number, string>> = { 0: "NUL", 10: "LF", 13: "CR" };

export interface LineSurvey {
  /** The number of the first line with each kind of line end: CRLF, CR, LF or NUL. */
  readonly ends: ReadonlyMap<string, number>;
  readonly longest: { readonly number: number; readonly length: number };
}

export function surveyLines(ini: Ini): LineSurvey {
  const ends = new Map<string, number>();
  let longest = { number: 0, length: 0 };
  for (const { number, start, end, next } of ini.lines()) {
    const name = next - end === 2 ? "CRLF" : NAMES[ini.bytes[end]];
    if (name && !ends.has(name)) ends.set(name, number);
    if (end - start > longest.length) longest = { number, length: end - start };
  }
  return { ends, longest };
}

/** "CRLF", or "CR and LF" for a mix. */
export function lineEndsText({ ends }: LineSurvey): string {
  return [...ends.keys()].join(" and ") || "no";
}
