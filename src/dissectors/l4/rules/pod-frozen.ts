import { BoundedMap } from "../../../analysis/bounded-map.js";
import type { Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import type { Connection, Flow } from "../../../engine/events.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { saysWaiting } from "./waiting.js";

/** Only a pod that waits for a mission relaunches by itself, so in any other state a freeze is a fault even if it comes back. */
export const podFrozen: Rule = (report) => {
  const pods = new BoundedMap((_: string) => ({ isWaiting: true, stall: undefined as Connection | undefined }));
  const podAt = new SlotCache(({ src }: Flow) => pods.obtain(src.text));
  return {
    messages(type): MessageHandler | undefined {
      if (!isType(type, "l4", "StateResponse")) return undefined;
      return (message) => {
        podAt.get(message.flow).isWaiting = saysWaiting(message);
      };
    },
    connection(event): void {
      const { flow, state } = event;
      const pod = pods.get(flow.dst.text);
      if (!pod) return;
      if (state === "opened" && pod.stall) {
        report.add(pod.stall, {
          code: "peer-silent",
          severity: "error",
          about: flow.dst,
          subject: `${flow.dst.text} in a mission`,
          replaces: ["peer-silent"],
          text: `${report.roster.describe(flow.dst)} froze while it was not waiting for a mission, and was started again (frame ${event.frame})`,
          hint: "It probably crashed in the mission. Look at its last messages, and at its emulator's log.",
        });
      }
      if (state !== "reset") pod.stall = state === "stalled" && !pod.isWaiting ? event : undefined;
    },
  };
};
