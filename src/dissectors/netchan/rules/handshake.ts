import { BoundedMap } from "../../../analysis/bounded-map.js";
import type { Rule } from "../../../analysis/check/report.js";
import { type Connection, counted, type Flow } from "../../../engine/events.js";
import { netchan, SOCKET, SWAPPED_SOCKET } from "../schema.js";

/** A second of requests. With fewer, the capture may simply have stopped. */
const MIN_REQUESTS = 4;

export const synUnanswered: Rule = (report) => {
  const clients = new BoundedMap((_: string) => ({
    failures: [] as Connection[],
    lastOpened: 0,
    hop: undefined as Flow | undefined,
  }));
  return {
    messages: (type) =>
      type.protocol.name === netchan.name && type.name === "Syn"
        ? ({ flow, hop }) => {
            clients.obtain(flow.src.host).hop = hop;
          }
        : undefined,
    connection(event): void {
      if (event.protocol !== netchan.name) return;
      if (event.state === "opened") clients.obtain(event.flow.src.host).lastOpened = event.frame;
      else if (event.state === "unanswered") {
        const { failures } = clients.obtain(event.flow.src.host);
        if (failures.length < 20) failures.push(event);
      }
    },
    finish(): void {
      const connected = new Set(
        [...clients.values()].flatMap(({ hop, lastOpened }) => (hop && lastOpened ? hop.src.text : [])),
      );
      for (const [subject, { failures, lastOpened, hop }] of clients) {
        // A relay copies a Syn to the other clients, but not its answer.
        const isOverheard = hop !== undefined && connected.has(hop.dst.text);
        for (const event of failures) {
          const { attempts = 0 } = event;
          report.add(event, {
            code: "syn-unanswered",
            severity: attempts >= MIN_REQUESTS && lastOpened < event.frame && !isOverheard ? "error" : "note",
            about: event.flow.src,
            subject,
            text: `${event.src} sent ${counted(attempts, "Syn")} to ${event.dst}, and ${isOverheard ? "a capture at another client does not show the answer" : "no host answered"}`,
            hint: "Check that the host's game runs, is on the same relay and socket, and receives broadcasts.",
          });
        }
      }
    },
  };
};

export const socketSwapped: Rule = (report) => {
  const hex = (socket: number): string => `0x${socket.toString(16).padStart(4, "0")}`;
  return {
    connection(event): void {
      const { flow, state } = event;
      const isSwapped = event.protocol === netchan.name && [flow.src.port, flow.dst.port].includes(SWAPPED_SOCKET);
      if (flow.transport !== "ipx" || !isSwapped || state === "ended" || state === "closed") return;
      report.add(event, {
        code: "ipx-socket-swapped",
        // It works as long as every player makes the same mistake.
        severity: state === "unanswered" ? "error" : "note",
        about: flow.src,
        subject: flow.src.host,
        text: `node ${flow.src.host} speaks netchan on socket ${hex(SWAPPED_SOCKET)}, which is ${hex(SOCKET)} with its bytes swapped`,
        hint: "The open-socket call takes the socket big-endian. Swap its bytes before the call.",
      });
    },
  };
};
