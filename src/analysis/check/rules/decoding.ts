import { counted } from "../../../engine/events.js";
import { missingText } from "../../transfer-facts.js";
import { Places, type Rule } from "../report.js";

/** What the decoder itself came across: gaps, a cut file, the wrong byte order. */
export const decoderFindings: Rule = (report) => ({
  finding(finding): void {
    const { code, severity, text, hint, flow } = finding;
    const ends = flow && `${report.roster.describe(flow.src)} to ${report.roster.describe(flow.dst)}`;
    const subject = code === "capture-sliced" ? code : flow ? [flow.src.host, flow.dst.host].sort().join() : text;
    report.add(finding, { code, severity, about: flow?.dst, subject, text: ends ? `${ends}: ${text}` : text, hint });
  },
});

export const slicedFrames: Rule = (report) => {
  const cut = new Places();
  return {
    // On TCP, the gap that a slice leaves is a finding already.
    messages: () => (message) => {
      if (message.missing > 0 && message.flow.transport !== "tcp") cut.add(message);
    },
    finish({ sliced, hasEvents }): void {
      if (!sliced || (cut.count === 0 && hasEvents)) return;
      const text = `the capture keeps only the first ${counted(sliced.capturedLength, "byte")} of a packet`;
      const hint = "Capture again without dumpcap's -s option, or with -s 0.";
      report.add(cut.count ? cut : sliced, {
        code: "capture-sliced",
        severity: "error",
        text,
        hint,
      });
    },
  };
};

export const malformedMessages: Rule = (report) => ({
  messages: () => (message) => {
    const { malformed, hasBadChecksum, flow } = message;
    if (malformed === undefined || message.missing > 0) return;
    const look = `podwire decode -V -x -Y "frame.number == ${message.frame}"`;
    report.add(message, {
      code: hasBadChecksum ? "bad-checksum" : "message-malformed",
      severity: "warning",
      about: flow.src,
      subject: `${flow.src.host} ${message.protocol} ${message.message}`,
      text: `${report.roster.describe(flow.src)} sent a ${hasBadChecksum ? "damaged" : "malformed"} ${message.protocol} ${message.message}: ${malformed}`,
      hint: hasBadChecksum
        ? `If all are wrong, the sender or the schema computes it differently; if a few, they were damaged. See ${look}`
        : `Look at its bytes: ${look}`,
    });
  },
});

export const incompleteTransfers: Rule = (report) => ({
  transfer(transfer): void {
    const { name, flow, complete } = transfer;
    if (complete) return;
    report.add(transfer, {
      code: `${name}-incomplete`,
      severity: "error",
      about: flow.dst,
      subject: flow.dst.host,
      text: `the ${name} sent to ${report.roster.describe(flow.dst)} from frame ${transfer.first.frame} on is incomplete, ${missingText(transfer)}`,
      hint: `Start the capture before the ${name} is sent, and stop it after. If the capture has no gap there, the sender broke off.`,
    });
  },
});
