import { type Connection, counted, type Flow } from "../../../engine/events.js";
import { BoundedMap } from "../../bounded-map.js";
import type { Rule } from "../report.js";

/** Fewer unanswered requests are only a note, because the capture may have stopped before the answer. */
const MIN_REQUESTS = 4;
const MAX_FAILURES_KEPT = 20;

/** Requests for a connection of datagrams that nobody accepts. */
export const handshakeUnanswered: Rule = (report) => {
  const clients = new BoundedMap((_: string) => ({
    request: "request",
    failures: [] as Connection[],
    lastOpened: 0,
    hop: undefined as Flow | undefined,
  }));
  return {
    messages: (type) =>
      type.handshake === "request"
        ? ({ flow, hop }) => Object.assign(clients.obtain(flow.src.host), { request: type.name, hop })
        : undefined,
    connection(event): void {
      const { flow, state } = event;
      if (flow.transport === "tcp" || (state !== "opened" && state !== "unanswered")) return;
      const client = clients.obtain(flow.src.host);
      if (state === "opened") client.lastOpened = event.frame;
      else if (client.failures.length < MAX_FAILURES_KEPT) client.failures.push(event);
    },
    finish(): void {
      const { roster } = report;
      const connected = new Set(
        [...clients.values()].flatMap(({ hop, lastOpened }) => (hop && lastOpened ? hop.src.text : [])),
      );
      for (const [subject, { request, failures, lastOpened, hop }] of clients) {
        // A relay copies a broadcast to the other clients, but not its answer.
        const isOverheard = hop !== undefined && connected.has(hop.dst.text);
        const outcome = isOverheard ? "a capture at another client does not show the answer" : "nobody answered";
        for (const event of failures) {
          const { attempts = 0, flow } = event;
          report.add(event, {
            code: "syn-unanswered",
            severity: attempts >= MIN_REQUESTS && lastOpened < event.frame && !isOverheard ? "error" : "note",
            about: flow.src,
            subject,
            text: `${roster.describe(flow.src)} sent ${counted(attempts, request)} to ${roster.describe(flow.dst)}, and ${outcome}`,
            hint: "Check that the host's game runs and has room, is on the same network or relay and the same port or socket, and receives broadcasts.",
          });
        }
      }
    },
  };
};
