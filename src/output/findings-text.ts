import type { Entry, Report } from "../analysis/check/report.js";
import { MAX_FRAMES_LISTED } from "../analysis/check/report.js";
import { readText, unreadTexts } from "../analysis/coverage/wording.js";
import { counted, type Severity } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { Paint } from "./paint.js";
import { tableLines } from "./table.js";

const FRAMES_SHOWN = 8;

export function findingHeading({ severity, code, count }: Entry, paint: Paint): string {
  return `${paint(severity === "note" ? "quiet" : severity, severity)} ${paint("message", code)}${count > 1 ? ` x${count}` : ""}`;
}

/** The last line of `check` and `summary`: what was found, in how much of the capture. */
export function verdictText({
  entries,
  hasProblems,
  coverage,
  roster,
}: Pick<Report, "entries" | "hasProblems" | "coverage" | "roster">): string {
  const count = (severity: Severity): number => entries.filter((entry) => entry.severity === severity).length;
  const tally = (["error", "warning", "note"] as const)
    .filter(count)
    .map((severity) => counted(count(severity), severity))
    .join(", ");
  const unread = unreadTexts(coverage, roster);
  const isNothingRead = unread.length > 0 && coverage.protocols.every(({ messages }) => messages === 0);
  const opening = isNothingRead
    ? "No message was decoded"
    : `No problems found${unread.length ? " in what was read" : ""}`;
  const allClear = opening + (tally && `; ${tally}`);
  return `${[hasProblems ? tally : allClear, `Read ${readText(coverage)}`, ...unread].join(". ")}.`;
}

export function findingsText(report: Report, paint: Paint): string {
  const blocks = report.entries.map((entry) => {
    const { frames, count, text, hint, evidence = [] } = entry;
    const more = frames.length > FRAMES_SHOWN || count > MAX_FRAMES_LISTED ? ", ..." : "";
    const where = paint(
      "quiet",
      `${frames.length > 1 ? "frames" : "frame"} ${frames.slice(0, FRAMES_SHOWN).join(", ")}${more}`,
    );
    return [
      `${findingHeading(entry, paint)}  ${where}`,
      `  ${printable(text)}`,
      ...tableLines(evidence, "    "),
      `  ${paint("good", "Try:")} ${hint}`,
      "",
      "",
    ].join("\n");
  });
  return `${blocks.join("")}${verdictText(report)}\n`;
}
