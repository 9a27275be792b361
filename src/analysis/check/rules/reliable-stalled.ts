import { counted } from "../../../engine/events.js";
import type { LinkView } from "../../../engine/layers/datagram.js";
import { BoundedMap } from "../../bounded-map.js";
import { Places, type Rule } from "../report.js";

/** About two seconds of backing off. */
const MIN_RESENDS = 4;
const MIN_HEARD = 3;

export const reliableStalled: Rule = (report) => {
  const stalls = new BoundedMap((_: LinkView) => ({ places: new Places(), resends: 0, stuckAt: 0 }));
  return {
    link(link, moment): void {
      if (link.stuckResends < MIN_RESENDS) return;
      const stall = stalls.obtain(link);
      if (link.stuckResends !== stall.resends) stall.places.add(moment);
      stall.resends = link.stuckResends;
      stall.stuckAt = link.stuckAt;
    },
    finish(): void {
      for (const [{ flow, stuckResends, heardWhileStuck }, { places, resends, stuckAt }] of stalls) {
        const wasRepaired = stuckResends < MIN_RESENDS;
        const hasLeft = !wasRepaired && heardWhileStuck < MIN_HEARD;
        const outcome = wasRepaired
          ? "before it got through"
          : hasLeft
            ? "to a peer that had fallen silent"
            : "though the receiver kept sending";
        report.add(new Places().add(places.first), {
          code: "reliable-stalled",
          severity: wasRepaired || hasLeft ? "note" : "error",
          about: flow.dst,
          text: `the ack of ${flow.dst.text} stuck at ${stuckAt}: ${flow.src.text} resent that message ${counted(resends, "time")} ${outcome}`,
          hint: hasLeft
            ? "This is normal when a player quits."
            : "The receiver is not taking reliable messages. Check that its game drains the receive queue every frame, and that packets of full size reach it.",
        });
      }
    },
  };
};
