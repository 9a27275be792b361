import type { Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import type { Flow } from "../../../engine/events.js";
import { memoize } from "../../../schema/memoize.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { TickMeter } from "../tick-meter.js";

const MIN_HERTZ = 4;
const WINDOW_SECONDS = 4;

export const slowTick: Rule = (report) => {
  const windows = new SlotCache(memoize((_: Flow) => ({ meter: new TickMeter(), longestPause: 0 })));
  const state: MessageHandler = (message) => {
    const window = windows.get(message.flow);
    const { meter } = window;
    const before = meter.seconds;
    meter.add(message);
    window.longestPause = Math.max(window.longestPause, meter.seconds - before);
    // One hiccup is not starvation, so the longest pause does not count.
    const steadySeconds = meter.seconds - window.longestPause;
    if (meter.seconds < WINDOW_SECONDS || steadySeconds < WINDOW_SECONDS / 2) return;
    const { hertz = 0, ticks } = meter;
    meter.restart();
    window.longestPause = 0;
    if (hertz >= MIN_HERTZ || (ticks - 1) / steadySeconds >= MIN_HERTZ) return;
    report.add(message, {
      code: "slow-tick",
      severity: "warning",
      about: message.flow.src,
      text: `the game of ${message.src} ticks at ${hertz.toFixed(1)} Hz; about 6 Hz is healthy`,
      hint: "The host's emulator is starved. Give it more cycles, keep its window in front, and run fewer emulators on that machine.",
    });
  };
  return { messages: (type) => (isType(type, "thor", "State") ? state : undefined) };
};
