import type { GameAnalysis } from "../game-analysis.js";
import type { Observer } from "../observer.js";
import type { Report, Rule } from "./report.js";
import { connectionRefused, connectionUnanswered } from "./rules/connection-failed.js";
import { connectionStalled } from "./rules/connection-stalled.js";
import { decoderFindings, incompleteTransfers, malformedMessages, slicedFrames } from "./rules/decoding.js";
import { handshakeUnanswered } from "./rules/handshake.js";
import { needlessResends } from "./rules/needless-resends.js";
import { packetFlood } from "./rules/packet-flood.js";
import { reliableStalled } from "./rules/reliable-stalled.js";
import { unansweredRequests } from "./rules/requests.js";
import { resendStorm } from "./rules/resend-storm.js";
import { schemaMisfit } from "./rules/schema-misfit.js";
import { silence } from "./rules/silence.js";
import { unreadTraffic } from "./rules/unread.js";

// docs/findings.md lists each rule's codes and thresholds.
const GENERAL_RULES: readonly Rule[] = [
  decoderFindings,
  slicedFrames,
  malformedMessages,
  incompleteTransfers,
  connectionRefused,
  connectionUnanswered,
  connectionStalled,
  handshakeUnanswered,
  reliableStalled,
  needlessResends,
  packetFlood,
  unansweredRequests,
  silence,
  resendStorm,
  schemaMisfit,
];

/** Observers that add what they find to the report. */
export function checkers(report: Report, games: readonly GameAnalysis[]): Observer[] {
  const ownRules = games.flatMap(({ rules = [] }) => rules);
  return [report.servers, ...[...GENERAL_RULES, ...ownRules, unreadTraffic].map((rule) => rule(report))];
}
