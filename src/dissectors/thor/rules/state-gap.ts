import { BoundedMap } from "../../../analysis/bounded-map.js";
import type { Rule } from "../../../analysis/check/report.js";
import { MIN_SILENCE_SECONDS } from "../../../analysis/check/rules/silence.js";
import { integers, isType } from "../../../analysis/known-messages.js";
import { type MutableMoment, secondsBetween, setMoment } from "../../../analysis/moments.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import { counted, type Flow } from "../../../engine/events.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { carriesOn, ticksBetween } from "../tick-meter.js";

/** Fewer ticks than this a second is a host that stood still or crawled, rather than States that were lost. */
const MIN_RUNNING_HERTZ = 2;
/** A longer pause between two States shows a crawling host, which has a finding of its own. */
const MAX_USUAL_PAUSE_SECONDS = 1;
/** A client that sends fewer Inputs has stood still as well, as when both emulators are paused. */
const MIN_INPUTS_PER_SECOND = 2;

/** What a host sends to one client. */
interface Feed {
  readonly lastState: MutableMoment;
  tick: number;
  wasRunning: boolean;
  /** From the client, since the last State. */
  inputs: number;
}

/** A client that gets no State in mid-match. The general rule misses it if keep-alives go on, or if both ends are cut off. */
export const stateGap: Rule = (report) => {
  const feeds = new BoundedMap(
    (_: Flow): Feed => ({ lastState: { frame: 0, time: null }, tick: 0, wasRunning: false, inputs: 0 }),
  );
  const feedOf = new SlotCache((flow: Flow) => feeds.obtain(flow));

  const judge = ({ src, dst }: Flow, { lastState, inputs }: Feed, pause: number, ticks: number): void => {
    const wasLost = ticks / pause >= MIN_RUNNING_HERTZ;
    if (!wasLost && inputs / pause < MIN_INPUTS_PER_SECOND) return;
    report.add(lastState, {
      code: "blackout",
      severity: "warning",
      about: src,
      subject: `${src.text} ${dst.text}`,
      replaces: ["blackout"],
      text: `${dst.text} got no State from ${src.text} for ${pause.toFixed(1)} s, ${wasLost ? `in which the game ran on for ${counted(ticks, "tick")}` : "in which the host's game stood still"}`,
      hint: wasLost
        ? "The States were lost on their way. Check the network and the relay, or capture at the host."
        : "The host froze. Keep its emulator's window in front, and give it more cycles.",
    });
  };

  const state: MessageHandler = (message) => {
    const { tick } = integers(message.fields);
    if (tick === undefined) return;
    const feed = feedOf.get(message.flow);
    const { lastState } = feed;
    const pause = secondsBetween(lastState, message);
    if (feed.wasRunning && pause >= MIN_SILENCE_SECONDS && carriesOn(feed.tick, tick, pause))
      judge(message.flow, feed, pause, ticksBetween(feed.tick, tick));
    feed.wasRunning = lastState.frame > 0 && pause < MAX_USUAL_PAUSE_SECONDS;
    feed.tick = tick;
    feed.inputs = 0;
    setMoment(lastState, message);
  };

  return {
    messages(type): MessageHandler | undefined {
      if (isType(type, "thor", "Input")) return ({ flow }) => feedOf.get(flow.reverse).inputs++;
      return isType(type, "thor", "State") ? state : undefined;
    },
  };
};
