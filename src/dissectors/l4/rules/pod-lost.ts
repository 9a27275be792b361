import { Places, type Rule } from "../../../analysis/check/report.js";
import { integers, isType } from "../../../analysis/known-messages.js";
import { type MessageHandler, secondsBetween } from "../../../analysis/observer.js";
import { type Moment, momentOf } from "../../../capture/frame.js";
import { counted, type Flow } from "../../../engine/events.js";

/** How long a pod that has sent nothing since the egg may stay silent. */
const MAX_SILENCE_SECONDS = 5;
const MIN_UNANSWERED = 3;
/** A reset later than this is not put down to the loading. */
const LOADING_SECONDS = 60;

interface Loading {
  readonly egg: Moment;
  hasSpoken: boolean;
  wasPolled: boolean;
  /** Since it last spoke. */
  unanswered: number;
}

export const podLostAfterEgg: Rule = (report) => {
  /** By the flow towards the pod, until it answers a poll or the connection ends. */
  const loading = new Map<Flow, Loading>();

  const lost = (flow: Flow, { egg }: Loading, moment: Moment, how: string): void =>
    report.add(new Places().add(moment), {
      code: "pod-lost-after-egg",
      severity: "error",
      subject: flow.dst.text,
      text: `${report.roster.describe(flow.dst)} took the whole egg (frame ${egg.frame}), and then ${how}`,
      hint: "It probably crashed while loading the mission. Extract the egg, and compare it with one that works: podwire egg diff.",
    });

  const judgeSilence = (flow: Flow, pod: Loading, now: Moment): void => {
    if (flow.reverse.isUnseen) return;
    const seconds = secondsBetween(pod.egg, now);
    if (pod.unanswered >= MIN_UNANSWERED)
      lost(flow, pod, pod.egg, `left ${counted(pod.unanswered, "poll")} unanswered`);
    else if (!pod.hasSpoken && seconds >= MAX_SILENCE_SECONDS)
      lost(flow, pod, pod.egg, `sent nothing for ${seconds.toFixed(0)} s`);
  };

  return {
    transfer(transfer): void {
      if (transfer.complete && transfer.protocol === "l4")
        loading.set(transfer.flow, { egg: momentOf(transfer), hasSpoken: false, wasPolled: false, unanswered: 0 });
    },
    messages(type): MessageHandler | undefined {
      if (type.protocol.name !== "l4") return undefined;
      const [isQuery, isResponse] = [isType(type, "l4", "StateQuery"), isType(type, "l4", "StateResponse")];
      return ({ flow, fields }) => {
        if (loading.size === 0) return;
        const pod = loading.get(isQuery ? flow : flow.reverse);
        if (!pod) return;
        if (isQuery) Object.assign(pod, { wasPolled: true, unanswered: pod.unanswered + 1 });
        else if (!isResponse) Object.assign(pod, { hasSpoken: true, unanswered: 0 });
        // The answer to an earlier poll may cross the egg, and says nothing of the loading.
        else if (pod.wasPolled || integers(fields).applicationState !== type.schema.usual?.applicationState)
          loading.delete(flow.reverse);
      };
    },
    // What the pod said may be in the gap.
    finding({ flow }): void {
      if (flow) loading.delete(flow.reverse);
    },
    connection(event): void {
      const { flow, state } = event;
      if (state !== "closed" && state !== "reset") return;
      const [leaving, left] = [loading.get(flow.reverse), loading.get(flow)];
      const seconds = leaving ? secondsBetween(leaving.egg, event) : 0;
      if (leaving && seconds < LOADING_SECONDS && (state === "reset" || !leaving.hasSpoken)) {
        lost(flow.reverse, leaving, event, `${state} the connection ${seconds.toFixed(1)} s later`);
      } else if (leaving ?? left) judgeSilence(leaving ? flow.reverse : flow, (leaving ?? left) as Loading, event);
      loading.delete(flow);
      loading.delete(flow.reverse);
    },
    finish({ last }): void {
      for (const [flow, pod] of loading) judgeSilence(flow, pod, last);
    },
  };
};
