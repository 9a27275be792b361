import type { Observer } from "../observer.js";
import type { Report, Rule } from "./report.js";
import { arpUnanswered } from "./rules/arp-unanswered.js";
import { connectionRefused, connectionUnanswered } from "./rules/connection-failed.js";
import { decoderFindings, incompleteTransfers, malformedMessages, slicedFrames } from "./rules/decoding.js";
import { socketSwapped, synUnanswered } from "./rules/handshake.js";
import { ipxHeader } from "./rules/ipx-header.js";
import { ipxUnregistered } from "./rules/ipx-unregistered.js";
import { noKnownTraffic } from "./rules/no-traffic.js";
import { packetFlood } from "./rules/packet-flood.js";
import { podAnswers } from "./rules/pod-answers.js";
import { podLostAfterEgg } from "./rules/pod-lost.js";
import { reliableStalled } from "./rules/reliable-stalled.js";
import { slowTick } from "./rules/slow-tick.js";

// docs/findings.md lists each rule's codes and thresholds.
const RULES: readonly Rule[] = [
  decoderFindings,
  slicedFrames,
  malformedMessages,
  incompleteTransfers,
  arpUnanswered,
  connectionRefused,
  connectionUnanswered,
  podAnswers,
  podLostAfterEgg,
  ipxHeader,
  ipxUnregistered,
  socketSwapped,
  synUnanswered,
  reliableStalled,
  packetFlood,
  slowTick,
  noKnownTraffic,
];

/** Observers that add what they find to the report. */
export function checkers(report: Report): Observer[] {
  return RULES.map((rule) => rule(report));
}
