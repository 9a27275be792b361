import type { Entry } from "../analysis/check/report.js";
import type { PageAnalysis } from "../analysis/report/page-analysis.js";
import type { PageFacts } from "../analysis/report/page-data.js";
import type { CaptureFacts } from "../engine/capture-decoder.js";
import { verdictText } from "./findings-text.js";

/** A page is made to be sent to others, so it leaves out what the findings say of machines outside the game. */
function withoutStrangers(entries: readonly Entry[]): Entry[] {
  return entries
    .filter(({ code, severity }) => code !== "arp-unanswered" || severity !== "note")
    .map((entry) => (entry.code === "traffic-undecoded" ? { ...entry, evidence: undefined } : entry));
}

/** Ends the analysis. `shorten` takes out of a finding's text what should not be sent, such as a file's path. */
export function pageFactsOf(
  analysis: PageAnalysis,
  capture: CaptureFacts,
  shorten: (text: string) => string = (text) => text,
): PageFacts {
  const facts = analysis.finish(capture);
  const { hasProblems, coverage, roster } = analysis.report;
  const entries = withoutStrangers(analysis.report.entries);
  const findings = entries.map((entry) => {
    const { code, severity, text, hint, frame, count, evidence } = entry;
    return {
      code,
      severity,
      text: shorten(text),
      hint,
      frame,
      seconds: analysis.scope.secondsOf(entry),
      count,
      evidence,
    };
  });
  const verdict = { isAllClear: !hasProblems, text: verdictText({ entries, hasProblems, coverage, roster }) };
  return { ...facts, findings, verdict };
}
