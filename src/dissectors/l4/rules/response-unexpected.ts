import { BoundedMap } from "../../../analysis/bounded-map.js";
import { Places, type Report, type Rule } from "../../../analysis/check/report.js";
import { integers, isType } from "../../../analysis/known-messages.js";
import type { MessageHandler } from "../../../analysis/observer.js";
import type { Flow } from "../../../engine/events.js";
import type { Endpoint } from "../../../net/address.js";
import { type Fields, type MessageType, messageType } from "../../../schema/model.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { buildTree, fieldsOf } from "../../../schema/tree.js";

/** Answers that differ from a real pod's, with the fields of the first. */
interface OddAnswers {
  readonly places: Places;
  readonly type: MessageType;
  readonly fields: Fields;
  isWrong: boolean;
}

interface Pod {
  readonly end: Endpoint;
  hasAnswered: boolean;
  /** It has given a state other than 0. */
  hasState: boolean;
  odd: OddAnswers | undefined;
  /** Unknown messages with the ID or the length of a StateResponse. */
  lookalikes: OddAnswers | undefined;
}

function realValues({ schema, size, protocol }: MessageType): Record<string, number> {
  const { length } = protocol.schema;
  return {
    ...schema.match,
    ...(length && size ? { [length.field]: size - (length.add ?? 0) } : {}),
    ...schema.usual,
  } as Record<string, number>;
}

function tell(report: Report, end: Endpoint, { places, type, fields }: OddAnswers, isWrong: boolean): void {
  const real = realValues(type);
  const names = type.fields.map(({ name }) => name).filter((name) => name in real);
  const differing = names.filter((name) => fields[name] !== real[name]);
  report.add(places, {
    code: "response-unexpected",
    severity: isWrong ? "error" : "note",
    about: end,
    replaces: ["query-unanswered"],
    text: `${report.roster.describe(end)} answers polls unlike a real pod: ${differing.map((name) => `${name} ${fields[name] ?? "missing"}, not ${real[name]}`).join("; ")}`,
    hint: "Send the real pod's values. A real console has rejected a stand-in that answered with clientID 4, flags 0, host 1 and state 0.",
    evidence: [
      ["field", "this pod", "real pod"],
      ...names.map((name) => [name, String(fields[name] ?? "missing"), String(real[name])]),
    ],
  });
}

/** A stand-in pod that answers polls in a way that a real console rejects. */
export const responseUnexpected: Rule = (report) => {
  const pods = new BoundedMap(
    (_: string, end: Endpoint): Pod => ({
      end,
      hasAnswered: false,
      hasState: false,
      odd: undefined,
      lookalikes: undefined,
    }),
  );
  const polledBy = new SlotCache(({ dst }: Flow) => pods.obtain(dst.text, dst));

  const response = (type: MessageType): MessageHandler => {
    const real = realValues(type);
    return (message) => {
      const pod = polledBy.get(message.flow.reverse);
      const { messageFlags, messageLength, respondingHostID, applicationState } = integers(message.fields);
      // Other hosts, states and applications are not recorded, so alone they are no fault.
      const isWrong = (messageFlags & real.messageFlags) === 0 || messageLength !== real.messageLength;
      pod.hasAnswered = true;
      pod.hasState ||= applicationState !== 0;
      if (message.missing > 0 || (!isWrong && respondingHostID === real.respondingHostID)) return;
      if (!pod.odd || (isWrong && !pod.odd.isWrong))
        pod.odd = { places: new Places(), type, fields: { ...message.fields }, isWrong };
      if (isWrong === pod.odd.isWrong) pod.odd.places.add(message);
    };
  };

  const unknown = (expected: MessageType): MessageHandler => {
    const real = realValues(expected);
    return (message) => {
      const pod = pods.get(message.src);
      if (!pod || pod.hasAnswered) return;
      const { messageID, messageLength } = integers(message.fields);
      const [hasId, hasLength] = [messageID === real.messageID, messageLength === real.messageLength];
      if (!hasId && !hasLength) return;
      pod.lookalikes ??= {
        places: new Places(),
        type: expected,
        fields: fieldsOf(buildTree({ ...message, type: expected }).nodes),
        isWrong: false,
      };
      // A single message may resemble an answer by chance, with the real one just behind it.
      pod.lookalikes.isWrong ||= (hasId && hasLength) || pod.lookalikes.places.count > 0;
      pod.lookalikes.places.add(message);
    };
  };

  return {
    messages(type): MessageHandler | undefined {
      if (isType(type, "l4", "StateQuery")) return ({ flow }) => polledBy.get(flow);
      if (isType(type, "l4", "StateResponse")) return response(type);
      const isUnknown = type.isUnknown && type.protocol.name === "l4";
      return isUnknown ? unknown(messageType(type.protocol, "StateResponse")) : undefined;
    },
    finish(): void {
      for (const { end, odd, lookalikes, hasAnswered, hasState } of pods.values()) {
        if (odd) tell(report, end, odd, odd.isWrong || !hasState);
        if (lookalikes && !hasAnswered) tell(report, end, lookalikes, lookalikes.isWrong);
      }
    },
  };
};
