// Two findings share one view of each pod, because a wrong answer and no answer exclude each other.

import { BoundedMap } from "../../../analysis/bounded-map.js";
import { Places, type Report, type Rule } from "../../../analysis/check/report.js";
import { integers, isType } from "../../../analysis/known-messages.js";
import { type MessageHandler, secondsBetween } from "../../../analysis/observer.js";
import { SlotCache } from "../../../analysis/slot-cache.js";
import { type Moment, momentOf } from "../../../capture/frame.js";
import { counted, type Message } from "../../../engine/events.js";
import type { Endpoint } from "../../../net/address.js";
import { type Fields, type MessageType, messageType } from "../../../schema/model.js";
import { buildTree, fieldsOf } from "../../../schema/tree.js";

const MIN_UNANSWERED = 3;
/** With fewer queries, the first must have waited this long. */
const MIN_WAIT_SECONDS = 5;

interface Pod {
  end: Endpoint | undefined;
  /** Since the last answer. The first is kept apart, to spare the usual poll an allocation. */
  openCount: number;
  readonly firstOpen: { frame: number; time: Message["time"] };
  open: Places | undefined;
  /** When its connection ended, if it has not been polled since. */
  closed: Moment | undefined;
  hasAnswered: boolean;
  /** It has given a state other than 0. */
  hasState: boolean;
  /** Something else explains its silence. */
  isExcused: boolean;
  odd:
    | { readonly places: Places; readonly type: MessageType; readonly fields: Fields; readonly isWrong: boolean }
    | undefined;
  lookalikes: { readonly places: Places; readonly type: MessageType; readonly fields: Fields } | undefined;
  /** One had both the ID and the length of an answer. */
  hasCloseLookalike: boolean;
}

function realValues({ schema, size, protocol }: MessageType): Record<string, number> {
  const { length } = protocol.schema;
  return { ...schema.match, ...(length && size ? { [length.field]: size - (length.add ?? 0) } : {}), ...schema.usual };
}

function reportUnexpected(
  report: Report,
  end: Endpoint,
  { places, type, fields }: NonNullable<Pod["lookalikes"]>,
  isWrong: boolean,
): void {
  const real = realValues(type);
  const names = type.fields.map(({ name }) => name).filter((name) => name in real);
  const differing = names.filter((name) => fields[name] !== real[name]);
  report.add(places, {
    code: "response-unexpected",
    severity: isWrong ? "error" : "note",
    subject: end.text,
    text: `${report.roster.describe(end)} answers polls unlike a real pod: ${differing.map((name) => `${name} ${fields[name] ?? "missing"}, not ${real[name]}`).join("; ")}`,
    hint: "Send the real pod's values. A real console has rejected a stand-in that answered with clientID 4, flags 0, host 1 and state 0.",
    evidence: [
      ["field", "this pod", "real pod"],
      ...names.map((name) => [name, String(fields[name] ?? "missing"), String(real[name])]),
    ],
  });
}

function openQueries(pod: Pod): Places {
  pod.open ??= new Places().add(pod.firstOpen);
  return pod.open;
}

function reportUnanswered(report: Report, pod: Pod, end: Endpoint, sequel?: string): void {
  report.add(openQueries(pod), {
    code: "query-unanswered",
    severity: sequel || pod.isExcused ? "note" : "error",
    subject: end.text,
    text: `${report.roster.describe(end)} left ${counted(pod.openCount, "poll")} in a row unanswered${sequel ? `, and then ${sequel}` : ""}`,
    hint: "The connection is open, but the game does not reply. Check that the pod has finished starting, and that its emulator is not paused or hung.",
  });
}

export const podAnswers: Rule = (report) => {
  const pods = new BoundedMap(
    (): Pod => ({
      end: undefined,
      openCount: 0,
      firstOpen: { frame: 0, time: null },
      open: undefined,
      closed: undefined,
      hasAnswered: false,
      hasState: false,
      isExcused: false,
      odd: undefined,
      lookalikes: undefined,
      hasCloseLookalike: false,
    }),
  );
  const podAt = new SlotCache(({ dst }: Message["flow"]) => Object.assign(pods.obtain(dst.text), { end: dst }));
  const settle = (pod: Pod, end: Endpoint, sequel: string): void => {
    if (pod.openCount >= MIN_UNANSWERED) reportUnanswered(report, pod, end, sequel);
    pod.openCount = 0;
    pod.open = undefined;
    pod.isExcused = false;
  };

  const query: MessageHandler = (message) => {
    const pod = podAt.get(message.flow);
    pod.closed = undefined;
    // The console's acknowledgements show answers that the capture lacks.
    if (message.flow.reverse.isUnseen) {
      pod.openCount = 0;
      pod.open = undefined;
    } else if (pod.openCount++ > 0) openQueries(pod).add(message);
    else {
      pod.firstOpen.frame = message.frame;
      pod.firstOpen.time = message.time;
    }
  };

  const response = (type: MessageType): MessageHandler => {
    const real = integers(realValues(type));
    return (message) => {
      const pod = podAt.get(message.flow.reverse);
      settle(pod, message.flow.src, "answered again");
      pod.hasAnswered = true;
      const { messageFlags, messageLength, respondingHostID, applicationState } = integers(message.fields);
      const hasOtherHost = respondingHostID !== real.respondingHostID;
      // Other hosts, states and applications are not recorded, so alone they are no fault.
      const isWrong = (messageFlags & real.messageFlags) === 0 || messageLength !== real.messageLength;
      pod.hasState ||= applicationState !== 0;
      if (message.missing > 0 || !(isWrong || hasOtherHost)) return;
      if (!pod.odd || (isWrong && !pod.odd.isWrong))
        pod.odd = { places: new Places(), type, fields: message.fields, isWrong };
      if (isWrong === pod.odd.isWrong) pod.odd.places.add(message);
    };
  };

  const unknown = (expected: MessageType): MessageHandler => {
    const real = integers(realValues(expected));
    return (message) => {
      const pod = pods.get(message.src);
      const { messageID, messageLength } = integers(message.fields);
      const [hasId, hasLength] = [messageID === real.messageID, messageLength === real.messageLength];
      if (!pod || pod.openCount === 0 || pod.hasAnswered || !(hasId || hasLength)) return;
      pod.hasCloseLookalike ||= hasId && hasLength;
      pod.lookalikes ??= {
        places: new Places(),
        type: expected,
        fields: fieldsOf(buildTree(expected, message.bytes, message.start, message.end).nodes),
      };
      pod.lookalikes.places.add(message);
    };
  };

  return {
    messages(type): MessageHandler | undefined {
      if (isType(type, "l4", "StateQuery")) return query;
      if (isType(type, "l4", "StateResponse")) return response(type);
      return type.isUnknown && type.protocol.name === "l4"
        ? unknown(messageType(type.protocol, "StateResponse"))
        : undefined;
    },
    connection(event): void {
      const { flow, state } = event;
      const pod = pods.get(flow.dst.text) ?? pods.get(flow.src.text);
      if (pod && (state === "closed" || state === "reset")) pod.closed = momentOf(event);
      else if (pod?.hasAnswered && state === "opened") settle(pod, flow.dst, "took a new connection");
    },
    // The answers may be in the bytes that were lost or not decoded.
    finding({ flow, severity }): void {
      const pod = flow && severity !== "note" && pods.get(flow.src.text);
      if (pod) pod.isExcused = true;
    },
    // Silence after an egg has a finding of its own.
    transfer({ dst, complete }): void {
      const pod = pods.get(dst);
      if (pod?.hasAnswered && complete) pod.isExcused = true;
    },
    finish({ last }): void {
      for (const pod of pods.values()) {
        const { end, odd, lookalikes, openCount } = pod;
        if (!end) continue;
        if (odd) reportUnexpected(report, end, odd, odd.isWrong || !pod.hasState);
        const hasWaited =
          openCount >= MIN_UNANSWERED ||
          (openCount > 0 && !pod.hasAnswered && secondsBetween(pod.firstOpen, pod.closed ?? last) >= MIN_WAIT_SECONDS);
        if (lookalikes && !pod.hasAnswered) {
          // A real answer may be just behind a single unknown message that is like one by chance.
          const isByChance = lookalikes.places.count === 1 && !hasWaited && !pod.hasCloseLookalike;
          reportUnexpected(report, end, lookalikes, !isByChance);
        } else if (hasWaited) reportUnanswered(report, pod, end);
      }
    },
  };
};
