// The words for each event, shared by the timeline, CSV and the library.

import { headlineOf, headlineText, missingText } from "../analysis/transfer-facts.js";
import { type CaptureEvent, type Connection, counted, type LinkStatistics } from "../engine/events.js";
import { printable } from "../schema/text.js";
import { written } from "./byte-writer.js";
import type { Style } from "./paint.js";
import { remarksOn, writeSummary } from "./summary-line.js";

const CONNECTION_TEXT: Record<Connection["state"], (src: string, dst: string) => string> = {
  opened: (src, dst) => `${src} connected to ${dst}`,
  joined: (src, dst) => `${src} and ${dst} were already connected`,
  refused: (src, dst) => `${dst} refused a connection from ${src}`,
  unanswered: (src, dst) => `${dst} never answered ${src}`,
  closed: (src) => `${src} closed the connection`,
  reset: (src) => `${src} reset the connection`,
  stalled: (src, dst) => `${dst} does not acknowledge what ${src} keeps resending`,
  resumed: (src, dst) => `${dst} acknowledges what ${src} sends again`,
  ended: () => "last packet of the connection",
};

function statisticsText({ packets, reliable, resends, roundTripMs, windowPeak, windowSize }: LinkStatistics): string {
  const roundTrip = roundTripMs ? `, round trip ${roundTripMs.mean.toFixed(1)} ms` : "";
  const details = reliable
    ? `, ${counted(resends, "resend")}${roundTrip}, window ${windowPeak}${windowSize ? `/${windowSize}` : ""}`
    : "";
  return `${counted(packets, "packet")} (${reliable} reliable${details})`;
}

function connectionText({ state, src, dst, attempts, sent, received }: Connection): string {
  const text =
    CONNECTION_TEXT[state](src, dst) +
    (attempts ? ` (${counted(attempts, state === "stalled" ? "attempt" : "request")})` : "");
  return sent && received ? `${text}; sent ${statisticsText(sent)}, received ${statisticsText(received)}` : text;
}

export function nameOf(event: CaptureEvent): string {
  switch (event.kind) {
    case "message":
      return event.message;
    case "connection":
      return event.state;
    case "transfer":
      return `${event.name} ${event.complete ? "complete" : "incomplete"}`;
    case "finding":
      return event.code;
    case "frame":
      return "frame";
  }
}

/** One line about an event, safe to print on a terminal. */
export function summaryOf(event: CaptureEvent): string {
  switch (event.kind) {
    case "message":
      return written((out) => writeSummary(out, event)) + remarksOn(event);
    case "connection":
      return connectionText(event);
    case "transfer":
      return `${event.complete ? `${event.size} bytes` : missingText(event)} ${headlineText(headlineOf(event))}`.trimEnd();
    case "finding":
      return printable(event.text);
    case "frame":
      return event.capturedLength < event.wireLength
        ? `${event.capturedLength} of ${counted(event.wireLength, "byte")}`
        : `${event.capturedLength} bytes`;
  }
}

export function styleOf(event: CaptureEvent): Style {
  if (event.kind === "message") return event.malformed ? "error" : event.type.isUnknown ? "unknown" : "message";
  if (event.kind === "transfer") return event.complete ? "good" : "error";
  if (event.kind === "finding") return event.severity === "note" ? "quiet" : event.severity;
  return event.kind === "connection" && ["refused", "unanswered", "reset", "stalled"].includes(event.state)
    ? "warning"
    : "quiet";
}
