import { trafficText } from "../../../engine/capture-decoder.js";
import type { Rule } from "../report.js";

/** Must finish last: where another finding explains the silence, this one is only a note. */
export const noKnownTraffic: Rule = (report) => ({
  finish(capture): void {
    if (capture.hasEvents) return;
    const isExplained = report.entries.some(({ severity }) => severity !== "note");
    report.add(capture.first ?? capture.last, {
      code: "no-known-traffic",
      severity: isExplained ? "note" : "warning",
      subject: "capture",
      text: `none of podwire's protocols is in the capture's ${trafficText(capture)}`,
      hint: "Check the interface (dumpcap -D) and the capture filter. To force a protocol onto a port, use -d udp.port==PORT,PROTOCOL.",
    });
  },
});
