import type { Flow } from "../../../dissectors/events.js";
import { isType } from "../../known-messages.js";
import type { MessageHandler } from "../../observer.js";
import { SlotCache } from "../../slot-cache.js";
import { TickMeter } from "../../tick-meter.js";
import type { Rule } from "../report.js";

const MIN_HERTZ = 4;
const WINDOW_SECONDS = 4;

export const slowTick: Rule = (report) => {
  const meters = new SlotCache((_: Flow) => new TickMeter());
  const state: MessageHandler = (message) => {
    const meter = meters.get(message.flow);
    meter.add(message);
    if (meter.seconds < WINDOW_SECONDS) return;
    const { hertz = 0 } = meter;
    meter.restart();
    if (hertz >= MIN_HERTZ) return;
    report.add(message, {
      code: "slow-tick",
      severity: "warning",
      subject: message.src,
      text: `the game of ${message.src} ticks at ${hertz.toFixed(1)} Hz; about 6 Hz is healthy`,
      hint: "The host's emulator is starved. Give it more cycles, keep its window in front, and run fewer emulators on that machine.",
    });
  };
  return { messages: (type) => (isType(type, "thor", "State") ? state : undefined) };
};
