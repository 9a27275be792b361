import { trafficText } from "../../../engine/capture-decoder.js";
import { CoverageMeter } from "../../coverage/coverage.js";
import { conversationRows, dropsText, HOW_TO_START, undecodedText, unreadLinkText } from "../../coverage/wording.js";
import type { Rule } from "../report.js";

const CONVERSATIONS_SHOWN = 5;

/** What the other rules could not judge. It must finish last, because it asks whether they found anything. */
export const unreadTraffic: Rule = (report) => {
  const meter = new CoverageMeter();
  return {
    messages: (type) => meter.messages(type),
    finish(capture): void {
      const coverage = meter.coverageOf(capture);
      const start = capture.first ?? capture.last;
      report.coverage = coverage;
      if (capture.dropped > 0) {
        report.add(capture.last, {
          code: "capture-drops",
          severity: "warning",
          text: `${dropsText(capture.dropped)}, so the capture is not whole`,
          hint: "Capture again with a larger buffer (dumpcap -B 64) and a capture filter, onto a local disk.",
        });
      }
      for (const link of coverage.unreadLinks) {
        report.add(start, {
          code: "link-unread",
          severity: "warning",
          subject: link[0],
          text: unreadLinkText(link),
          hint: "Capture on the Ethernet or loopback interface that the game uses (dumpcap -D lists them), and not in monitor mode.",
        });
      }
      if (!capture.hasEvents) {
        report.add(start, {
          code: "no-known-traffic",
          severity: report.hasProblems ? "note" : "warning",
          text: `none of podwire's protocols is in the capture's ${trafficText(capture)}`,
          hint: "Check the interface (dumpcap -D) and the capture filter. To force a protocol onto a port, use -d udp.port==PORT,PROTOCOL.",
        });
      }
      const busiest = coverage.conversations.slice(0, CONVERSATIONS_SHOWN);
      if (busiest.length === 0) return;
      report.add(busiest[0].first, {
        code: "traffic-undecoded",
        severity: "note",
        text: undecodedText(coverage, report.roster) as string,
        hint: HOW_TO_START,
        evidence: [["port", "ends", "count", "payload"], ...conversationRows(busiest, report.roster)],
      });
    },
  };
};
