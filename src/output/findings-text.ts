import type { Entry } from "../analysis/check/report.js";
import { counted, type Severity } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { Paint } from "./paint.js";
import { tableLines } from "./table.js";

const FRAMES_SHOWN = 8;

export function findingHeading({ severity, code, count }: Entry, paint: Paint): string {
  return `${paint(severity === "note" ? "quiet" : severity, severity)} ${paint("message", code)}${count > 1 ? ` x${count}` : ""}`;
}

export function tallyText(entries: readonly Entry[]): string {
  const count = (severity: Severity): number => entries.filter((entry) => entry.severity === severity).length;
  const parts = (["error", "warning", "note"] as const)
    .filter(count)
    .map((severity) => counted(count(severity), severity));
  return count("error") + count("warning") > 0 ? parts.join(", ") : ["No problems found", ...parts].join("; ");
}

export function findingsText(entries: readonly Entry[], paint: Paint): string {
  const blocks = entries.map((entry) => {
    const { frames, count, text, hint, evidence = [] } = entry;
    const more = frames.length > FRAMES_SHOWN || count > 20 ? ", ..." : "";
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
  return `${blocks.join("")}${tallyText(entries)}.\n`;
}
