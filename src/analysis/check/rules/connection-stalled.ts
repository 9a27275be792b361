import type { Connection, Flow } from "../../../engine/events.js";
import { BoundedMap } from "../../bounded-map.js";
import { secondsBetween } from "../../moments.js";
import { conversationKey } from "../../observer.js";
import type { Rule } from "../report.js";
import { RELAUNCH_SECONDS } from "./connection-failed.js";

/**
 * An end whose TCP stops acknowledging. The sender's TCP then resends one segment and holds back all later requests, so
 * the rule that counts unanswered requests would miss it.
 */
export const connectionStalled: Rule = (report) => {
  /** By the silent end. */
  const stalls = new BoundedMap((_: string, stall: Connection) => stall);
  const closed = new BoundedMap((_: Flow) => true);

  /** `sequel` is the end of the stall, or a new connection to the same end. */
  const tell = (stall: Connection, sequel?: Connection): void => {
    const { src, dst } = stall.flow;
    const seconds = sequel ? secondsBetween(stall, sequel) : 0;
    const hasResumed = sequel?.state === "resumed";
    const did = hasResumed ? "acknowledged it" : "took a new connection";
    const isFault = !sequel || (!hasResumed && seconds > RELAUNCH_SECONDS);
    stalls.delete(dst.text);
    report.add(stall, {
      code: hasResumed ? "blackout" : "peer-silent",
      severity: isFault ? "error" : "note",
      about: dst,
      replaces: ["query-unanswered"],
      text: `${report.roster.describe(dst)} did not acknowledge what ${report.roster.describe(src)} kept resending${sequel ? `, and ${did} ${seconds.toFixed(0)} s later` : ""}`,
      hint: isFault
        ? "Not even its TCP answers, so the machine or its emulator froze, was killed, or lost the network."
        : "This is normal while a game relaunches, or an emulator is paused.",
    });
  };

  return {
    connection(event): void {
      const { flow, state, dst } = event;
      const stall = stalls.get(dst);
      if (state === "closed") closed.obtain(conversationKey(flow));
      else if (stall && (state === "opened" || (state === "resumed" && stall.flow === flow))) tell(stall, event);
      // Once a connection is closing, either end may leave before the last acknowledgement.
      else if (state === "stalled" && !closed.has(conversationKey(flow))) stalls.obtain(dst, event);
    },
    finish(): void {
      for (const stall of stalls.values()) tell(stall);
    },
  };
};
