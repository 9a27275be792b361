import type { Timestamp } from "../../../capture/frame.js";
import type { Flow } from "../../../engine/events.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import type { Rule } from "../report.js";

/** A game paced by the DOS clock sends about 18 packets a second. */
const MAX_PACKETS_PER_SECOND = 100;

interface Window {
  start: Timestamp | null;
  packets: number;
  isReported: boolean;
  reliable: number;
  reliableAtStart: number;
}

export const packetFlood: Rule = (report) => {
  const windows = new SlotCache(
    (_: Flow): Window => ({ start: null, packets: 0, isReported: false, reliable: 0, reliableAtStart: 0 }),
  );
  const progressOn = (flow: Flow): number => windows.get(flow).reliable + windows.get(flow.reverse).reliable;
  return {
    link({ flow, reliable }, moment): void {
      const window = windows.get(flow);
      const seconds = moment.time && window.start ? moment.time.since(window.start) : undefined;
      window.reliable = reliable;
      if (seconds === undefined || seconds >= 1 || seconds <= -1) {
        window.start = moment.time;
        window.packets = 0;
        window.isReported = false;
        window.reliableAtStart = progressOn(flow);
        return;
      }
      if (++window.packets <= MAX_PACKETS_PER_SECOND || window.isReported || seconds <= 0) return;
      // Packets that carry or acknowledge new reliable messages are paced by the window, however fast they come.
      if (window.packets - (progressOn(flow) - window.reliableAtStart) <= MAX_PACKETS_PER_SECOND) return;
      window.isReported = true;
      report.add(moment, {
        code: "packet-flood",
        severity: "warning",
        about: flow.src,
        text: `${flow.src.text} sends ${Math.round(window.packets / seconds)} packets a second to ${flow.dst.text}`,
        hint: "Pace the game loop: send input once per tick, not once per pass.",
      });
    },
  };
};
