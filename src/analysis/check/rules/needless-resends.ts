import type { Moment } from "../../../capture/frame.js";
import { counted, type Flow } from "../../../engine/events.js";
import { memoize } from "../../../schema/memoize.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import type { Rule } from "../report.js";

const WINDOW_SECONDS = 10;
const MIN_RESENDS = 100;
/** Go-Back-N resends a whole window for each loss, so a few resends for each message are normal on a bad link. */
const MIN_RESENDS_PER_MESSAGE = 6;
/** If fewer new messages get through, the ack is stuck, and `reliable-stalled` reports that. */
const MIN_NEW_MESSAGES = 16;

/** A sender whose numbered messages get through, but only among many times as many resends. */
export const needlessResends: Rule = (report) => {
  const windows = new SlotCache(memoize((_: Flow) => ({ start: null as Moment["time"], reliable: 0, resends: 0 })));
  return {
    link({ flow, reliable, resends }, moment): void {
      const window = windows.get(flow);
      const seconds = moment.time && window.start ? moment.time.since(window.start) : WINDOW_SECONDS;
      const [fresh, resent] = [reliable - window.reliable, resends - window.resends];
      const isStorm =
        seconds < WINDOW_SECONDS &&
        fresh >= MIN_NEW_MESSAGES &&
        resent >= Math.max(MIN_RESENDS, MIN_RESENDS_PER_MESSAGE * fresh);
      if (isStorm) {
        report.add(moment, {
          code: "resend-storm",
          severity: "warning",
          about: flow.dst,
          text: `${report.roster.describe(flow.src)} made ${counted(resent, "resend")} for ${counted(fresh, "message")} to ${report.roster.describe(flow.dst)} in ${seconds.toFixed(1)} s`,
          hint: "Either most packets are lost, or the sender's timeout is shorter than the round trip.",
        });
      }
      if (isStorm || Math.abs(seconds) >= WINDOW_SECONDS)
        Object.assign(window, { start: moment.time, reliable, resends });
    },
  };
};
