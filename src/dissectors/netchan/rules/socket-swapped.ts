import type { Rule } from "../../../analysis/check/report.js";
import { hexWord } from "../../../schema/text.js";
import { netchan, SOCKET, SWAPPED_SOCKET } from "../schema.js";

/** A DOS program that forgets that the open-socket call swaps bytes. */
export const socketSwapped: Rule = (report) => {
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
        text: `node ${flow.src.host} speaks netchan on socket ${hexWord(SWAPPED_SOCKET)}, which is ${hexWord(SOCKET)} with its bytes swapped`,
        hint: "The open-socket call takes the socket big-endian. Swap its bytes before the call.",
      });
    },
  };
};
