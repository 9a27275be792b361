import { BoundedMap } from "../../../analysis/bounded-map.js";
import type { Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import { secondsBetween } from "../../../analysis/moments.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import { type Moment, momentOf } from "../../../capture/frame.js";
import type { Flow, Transfer } from "../../../engine/events.js";
import type { Endpoint } from "../../../net/address.js";
import { hashOfBytes } from "../../../reassembly/hash.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { readMission } from "../egg/mission.js";
import { saysWaiting } from "./waiting.js";

/** The console may send to one pod after another, so a pod must be polled for this long without its egg. */
const MIN_WAIT_SECONDS = 10;
/** Another egg that comes later than this is of another mission. */
const MAX_DELAY_SECONDS = 60;
/** An egg that a pod got this long before another pod got the same one is of the same mission. */
const SAME_EGG_SECONDS = 120;
/** The same for an egg with other bytes, since a console may tailor one to each pod. */
const OTHER_EGG_SECONDS = 15;

interface Delivery extends Moment {
  readonly fingerprint: number;
  readonly to: Endpoint;
}

interface Pod {
  /** From the console, once it has polled. */
  flow: Flow | undefined;
  firstPoll: Moment | undefined;
  /** The capture holds the start of a connection to it, and so any egg that it was sent. */
  wasOpened: boolean;
  /** By its last answer. A pod in another state may have a mission already. */
  isWaiting: boolean;
  lastEgg: Delivery | undefined;
  /** Another pod's egg that names this one, and what has happened since. */
  owed: { readonly egg: Delivery; readonly lostBytes: number; nextPoll?: Moment; polledFor: number } | undefined;
}

/** A pod that an egg lists as a pilot's, and that the console polls but sends no egg. */
export const pilotLeftOut: Rule = (report) => {
  const pods = new BoundedMap(
    (_: string): Pod => ({
      flow: undefined,
      firstPoll: undefined,
      wasOpened: false,
      isWaiting: true,
      lastEgg: undefined,
      owed: undefined,
    }),
  );
  const polledBy = new SlotCache(({ dst }: Flow) => pods.obtain(dst.host));
  let latest = { fingerprint: Number.NaN, pilots: [] as string[] };

  const judge = (pod: Pod): void => {
    const { flow, firstPoll, owed, wasOpened, isWaiting } = pod;
    pod.owed = undefined;
    if (!flow || !firstPoll || !owed || owed.polledFor < MIN_WAIT_SECONDS || !isWaiting) return;
    const { egg, lostBytes, polledFor } = owed;
    const wasWatched = wasOpened || secondsBetween(firstPoll, egg) >= OTHER_EGG_SECONDS;
    const isCertain = wasWatched && flow.lostBytes === lostBytes;
    report.add(egg, {
      code: "pilot-left-out",
      severity: isCertain ? "error" : "note",
      about: flow.dst,
      text: `the egg sent to ${report.roster.describe(egg.to)} has a pilot in ${report.roster.describe(flow.dst)}, which was polled for ${polledFor.toFixed(0)} s more but got no egg`,
      hint: isCertain
        ? "Check that the console counts this pod as ready and in the mission, and that it accepts the pod's answers."
        : "Its egg may have come before the capture began, or in a gap.",
    });
  };

  const deliver = ({ flow, frame, time, data, complete }: Transfer): void => {
    const egg = { frame, time, fingerprint: hashOfBytes(data), to: flow.dst };
    const receiver = pods.obtain(flow.dst.host);
    const owed = receiver.owed?.egg;
    // A later mission does not make up for the one that the pod missed.
    if (owed && owed.fingerprint !== egg.fingerprint && secondsBetween(owed, egg) > MAX_DELAY_SECONDS) judge(receiver);
    receiver.owed = undefined;
    receiver.lastEgg = egg;
    if (!complete) return;
    if (latest.fingerprint !== egg.fingerprint)
      latest = { fingerprint: egg.fingerprint, pilots: readMission(data).pilots.map(({ address }) => address) };
    for (const address of latest.pilots) {
      const pod = pods.obtain(address);
      if (!isSameMission(pod.lastEgg, egg)) pod.owed ??= { egg, lostBytes: pod.flow?.lostBytes ?? 0, polledFor: 0 };
    }
  };

  return {
    messages(type): MessageHandler | undefined {
      if (isType(type, "l4", "StateResponse")) {
        return (message) => {
          polledBy.get(message.flow.reverse).isWaiting = saysWaiting(message);
        };
      }
      if (!isType(type, "l4", "StateQuery")) return undefined;
      return (message) => {
        const pod = polledBy.get(message.flow);
        pod.flow = message.flow;
        pod.firstPoll ??= momentOf(message);
        if (!pod.owed) return;
        pod.owed.nextPoll ??= momentOf(message);
        pod.owed.polledFor = secondsBetween(pod.owed.nextPoll, message);
      };
    },
    connection({ protocol, state, flow }): void {
      if (protocol === "l4" && state === "opened") pods.obtain(flow.dst.host).wasOpened = true;
    },
    transfer(transfer): void {
      if (transfer.protocol === "l4") deliver(transfer);
    },
    finish(): void {
      for (const pod of pods.values()) judge(pod);
    },
  };
};

function isSameMission(earlier: Delivery | undefined, egg: Delivery): boolean {
  if (!earlier) return false;
  return (
    secondsBetween(earlier, egg) < (earlier.fingerprint === egg.fingerprint ? SAME_EGG_SECONDS : OTHER_EGG_SECONDS)
  );
}
