import { type Moment, momentOf } from "../../../capture/frame.js";
import { counted } from "../../../engine/events.js";
import type { LinkView } from "../../../engine/layers/datagram.js";
import { BoundedMap } from "../../bounded-map.js";
import type { Rule } from "../report.js";

/** A sender that doubles its timeout takes about two seconds for this many resends. */
const MIN_RESENDS = 4;
/** Packets from the receiver during the stall that show it to be alive. */
const MIN_HEARD = 3;

const NOT_TAKEN =
  "The receiver is not taking reliable messages. Check that its game drains the receive queue every frame, and that packets of full size reach it.";
const OUTCOMES = {
  repaired: { severity: "note", words: "before it got through", hint: "This is normal on a link that loses packets." },
  ignored: { severity: "error", words: "though the receiver kept sending", hint: NOT_TAKEN },
  quit: { severity: "note", words: "to a peer that had fallen silent", hint: "This is normal when a player quits." },
  gone: {
    severity: "warning",
    words: "to a peer that had fallen silent",
    hint: "The receiver has crashed, hung or lost the network.",
  },
} as const;

/** A numbered message that is resent again and again, and not acknowledged. */
export const reliableStalled: Rule = (report) => {
  const stalls = new BoundedMap((_: LinkView, first: Moment) => ({ first: momentOf(first), resends: 0, stuckAt: 0 }));

  const outcomeOf = ({ protocol, flow, stuckResends, heardWhileStuck }: LinkView): keyof typeof OUTCOMES => {
    if (stuckResends < MIN_RESENDS) return "repaired";
    if (heardWhileStuck >= MIN_HEARD) return "ignored";
    return protocol.schema.quitsSilently && !report.servers.isSender(flow.reverse) ? "quit" : "gone";
  };

  return {
    link(link, moment): void {
      if (link.stuckResends < MIN_RESENDS) return;
      const stall = stalls.obtain(link, moment);
      stall.resends = link.stuckResends;
      stall.stuckAt = link.stuckAt;
    },
    finish(): void {
      for (const [link, { first, resends, stuckAt }] of stalls) {
        const { src, dst } = link.flow;
        const { severity, words, hint } = OUTCOMES[outcomeOf(link)];
        report.add(first, {
          code: "reliable-stalled",
          severity,
          about: dst,
          replaces: ["resend-storm"],
          text: `the ack of ${report.roster.describe(dst)} stuck at ${stuckAt}: ${report.roster.describe(src)} resent that message ${counted(resends, "time")} ${words}`,
          hint,
        });
      }
    },
  };
};
