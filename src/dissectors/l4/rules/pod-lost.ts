import type { Rule } from "../../../analysis/check/report.js";
import { Ini } from "../../../analysis/ini.js";
import { isType } from "../../../analysis/known-messages.js";
import { secondsBetween } from "../../../analysis/moments.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import { type Moment, momentOf } from "../../../capture/frame.js";
import { type Connection, counted, type Flow, type Transfer } from "../../../engine/events.js";
import { MISSION } from "../egg/mission.js";
import { saysWaiting } from "./waiting.js";

/** How long a pod that has sent nothing since the egg may stay silent. */
const MAX_SILENCE_SECONDS = 5;
const MIN_UNANSWERED = 3;
/** What happens to a pod later than this is not put down to the loading. */
const LOADING_SECONDS = 60;

interface Loading {
  readonly egg: Moment;
  /** `LOADING_SECONDS`, or the mission's length if that is shorter. */
  readonly seconds: number;
  hasSpoken: boolean;
  /** It has reported a state other than waiting. */
  hasStarted: boolean;
  /** Polls since it last spoke. */
  unanswered: number;
  /** Since when its TCP has acknowledged nothing. */
  stalled: Moment | undefined;
}

function loadingOf(egg: Transfer): Loading {
  const missionSeconds = Number(new Ini(egg.data, "macroman").find(MISSION, ["length"]).length) || LOADING_SECONDS;
  const seconds = Math.min(LOADING_SECONDS, missionSeconds);
  return { egg: momentOf(egg), seconds, hasSpoken: false, hasStarted: false, unanswered: 0, stalled: undefined };
}

/** A pod that takes a whole egg, and soon after resets, freezes or falls silent. */
export const podLostAfterEgg: Rule = (report) => {
  /** By the flow towards the pod, until the loading is over or the connection ends. */
  const loading = new Map<Flow, Loading>();

  const lost = ({ dst }: Flow, { egg }: Loading, moment: Moment, how: string): void =>
    report.add(moment, {
      code: "pod-lost-after-egg",
      severity: "error",
      about: dst,
      replaces: ["query-unanswered", "peer-silent"],
      text: `${report.roster.describe(dst)} took the whole egg (frame ${egg.frame}), and then ${how}`,
      hint: "It probably crashed while loading the mission. Extract the egg, and compare it with one that works: podwire egg diff.",
    });

  const judgeSilence = (flow: Flow, pod: Loading, now: Moment): void => {
    if (flow.reverse.isUnseen) return;
    const seconds = secondsBetween(pod.egg, now);
    if (pod.stalled) lost(flow, pod, pod.stalled, "froze: its TCP acknowledged nothing more");
    else if (pod.unanswered >= MIN_UNANSWERED)
      lost(flow, pod, pod.egg, `left ${counted(pod.unanswered, "poll")} unanswered`);
    else if (!pod.hasSpoken && seconds >= MAX_SILENCE_SECONDS)
      lost(flow, pod, pod.egg, `sent nothing for ${seconds.toFixed(0)} s`);
  };

  const end = (event: Connection, flow: Flow, pod: Loading): void => {
    const seconds = secondsBetween(pod.egg, event);
    const isAbrupt = event.flow !== flow && (event.state === "reset" || !pod.hasSpoken);
    if (isAbrupt && seconds < pod.seconds && !pod.stalled)
      lost(flow, pod, event, `${event.state} the connection ${seconds.toFixed(1)} s later`);
    else judgeSilence(flow, pod, event);
    loading.delete(flow);
  };

  const poll: MessageHandler = ({ flow }) => {
    const pod = loading.size > 0 ? loading.get(flow) : undefined;
    if (pod) pod.unanswered++;
  };

  const reply =
    (hasState: boolean): MessageHandler =>
    (message) => {
      const pod = loading.size > 0 ? loading.get(message.flow.reverse) : undefined;
      if (!pod) return;
      const isWaiting = hasState && saysWaiting(message);
      // The answer to an earlier poll may cross the egg, and says nothing of the loading.
      if (isWaiting && !pod.hasStarted && pod.unanswered === 0) return;
      pod.hasSpoken = true;
      pod.hasStarted ||= hasState && !isWaiting;
      pod.unanswered = 0;
      // A pod that waits again has ended its mission, and may relaunch.
      if ((isWaiting && pod.hasStarted) || secondsBetween(pod.egg, message) >= pod.seconds)
        loading.delete(message.flow.reverse);
    };

  return {
    transfer(transfer): void {
      if (transfer.complete && transfer.protocol === "l4" && transfer.flow.transport === "tcp")
        loading.set(transfer.flow, loadingOf(transfer));
    },
    messages(type): MessageHandler | undefined {
      if (type.protocol.name !== "l4") return undefined;
      return isType(type, "l4", "StateQuery") ? poll : reply(isType(type, "l4", "StateResponse"));
    },
    // After a gap in the pod's stream it cannot be called silent, because its answers may be in the gap.
    finding({ flow, lostBytes }): void {
      const pod = flow && lostBytes ? loading.get(flow.reverse) : undefined;
      if (pod) Object.assign(pod, { hasSpoken: true, unanswered: 0 });
    },
    connection(event): void {
      const flow = loading.has(event.flow) ? event.flow : event.flow.reverse;
      const pod = loading.get(flow);
      if (!pod) return;
      if (event.state === "closed" || event.state === "reset") end(event, flow, pod);
      else if (event.flow === flow) pod.stalled = event.state === "stalled" ? momentOf(event) : undefined;
    },
    finish({ last }): void {
      for (const [flow, pod] of loading) judgeSilence(flow, pod, last);
    },
  };
};
