import type { GameAnalysis } from "../game-analysis.js";
import type { Observer } from "../observer.js";
import type { Report, Rule } from "./report.js";
import { connectionRefused, connectionUnanswered } from "./rules/connection-failed.js";
import { decoderFindings, incompleteTransfers, malformedMessages, slicedFrames } from "./rules/decoding.js";
import { noKnownTraffic } from "./rules/no-traffic.js";
import { packetFlood } from "./rules/packet-flood.js";
import { reliableStalled } from "./rules/reliable-stalled.js";

// docs/findings.md lists each rule's codes and thresholds.
const GENERAL_RULES: readonly Rule[] = [
  decoderFindings,
  slicedFrames,
  malformedMessages,
  incompleteTransfers,
  connectionRefused,
  connectionUnanswered,
  reliableStalled,
  packetFlood,
];

/** Observers that add what they find to the report. */
export function checkers(report: Report, games: readonly GameAnalysis[]): Observer[] {
  const ownRules = games.flatMap(({ rules = [] }) => rules);
  return [...GENERAL_RULES, ...ownRules, noKnownTraffic].map((rule) => rule(report));
}
