import { BoundedMap } from "../../analysis/bounded-map.js";
import { isType } from "../../analysis/known-messages.js";
import type { Span } from "../../analysis/report/lanes.js";
import type { PageContext, PagePart } from "../../analysis/report/page-part.js";
import type { Endpoint } from "../../net/address.js";
import { isChunk } from "../../schema/model.js";
import { PodStates } from "./pod-states.js";
import { l4 } from "./schema.js";

const NO_ANSWER = { label: "no answer", tone: "fault" } as const;

/** Gives each pod a lane with its states. The console, which takes part in everything, has none. */
export function l4PagePart({ lanes, roster }: PageContext): PagePart {
  const pods = new BoundedMap((_: string, end: Endpoint): { end: Endpoint; shown?: Pick<Span, "label" | "tone"> } => ({
    end,
  }));
  const states = new PodStates(roster, (end, change) => {
    const { state, name } = change;
    const shown = state === undefined ? NO_ANSWER : { label: name ?? `state ${state}`, tone: state };
    pods.obtain(end.text, end).shown = shown;
    lanes.state(end, change, shown);
  });
  return {
    messages(type) {
      const track = states.messages(type);
      if (isType(type, l4.name, "StateResponse")) {
        return (message) => {
          const { flow } = message;
          lanes.assign(flow, flow.src);
          track?.(message);
          // On a new connection the same state is no change, but the lane must show it again.
          const shown = pods.get(flow.src.text)?.shown;
          if (shown) lanes.state(flow.src, message, shown);
        };
      }
      if (!isType(type, l4.name, "StateQuery") && !(type.protocol.name === l4.name && isChunk(type))) return undefined;
      return (message) => {
        lanes.assign(message.flow, message.flow.dst);
        track?.(message);
      };
    },
    connection(event) {
      if (event.protocol !== l4.name) return;
      if (event.state === "opened" || event.state === "joined") lanes.assign(event.flow, event.flow.dst);
      states.connection(event);
    },
    finish(capture) {
      states.finish(capture);
      for (const { end, shown } of pods.values()) if (shown === NO_ANSWER) lanes.prolong(end, capture.last);
    },
  };
}
