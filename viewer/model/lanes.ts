import { integers, isType } from "../../src/analysis/known-messages.js";
import type { Flow } from "../../src/engine/events.js";
import type { Endpoint } from "../../src/net/address.js";
import { nameOf, summaryOf } from "../../src/output/describe.js";
import { fieldAt, isChunk } from "../../src/schema/model.js";
import { type Session, type ShownEvent, secondsOf } from "./session.js";

const ADDRESS = /(\[[\da-f:]+\]|[\da-f]+)([.:][\da-f]+)+/g;

export interface Span {
  readonly from: number;
  to: number;
  readonly frame: number;
  /** A pod's state; undefined while it has reported none. */
  readonly state?: number;
  readonly label: string;
}

export interface Mark {
  readonly at: number;
  readonly frame: number;
  readonly shape: "file" | "fault" | "end" | "chat";
  readonly label: string;
}

/** One pod or player over time. */
export interface Lane {
  readonly name: string;
  readonly address: string;
  readonly spans: Span[];
  readonly marks: Mark[];
  open?: Span;
}

/** The pod of a TCP connection, or the client of a netchan one, as far as an event shows. */
function subjectOf(event: ShownEvent, flow: Flow): Endpoint | undefined {
  const isTcp = flow.transport === "tcp";
  if (event.kind === "connection" && ["opened", "refused", "unanswered"].includes(event.state))
    return isTcp ? flow.dst : flow.src;
  if (event.kind !== "message") return event.kind === "transfer" ? flow.dst : undefined;
  const { type } = event;
  if (isType(type, "l4", "StateResponse") || isType(type, "thor", "Input")) return flow.src;
  if (isType(type, "l4", "StateQuery") || isType(type, "thor", "State") || isChunk(type)) return flow.dst;
  return undefined;
}

function subjectsOf(events: readonly ShownEvent[]): Map<Flow, Endpoint> {
  const subjects = new Map<Flow, Endpoint>();
  for (const event of events) {
    const subject = event.flow && !subjects.has(event.flow) && subjectOf(event, event.flow);
    if (event.flow && subject) subjects.set(event.flow, subject).set(event.flow.reverse, subject);
  }
  return subjects;
}

function begin(lane: Lane, at: number, frame: number, label: string, state?: number): void {
  // The moment between a connection and its first answer is no state.
  const isBrief = lane.open && lane.open.state === undefined && state !== undefined && at - lane.open.from < 1;
  const from = isBrief ? (lane.spans.pop() as Span).from : at;
  lane.open = { from, to: at, frame, label, state };
  lane.spans.push(lane.open);
}

function draw(lane: Lane, event: ShownEvent, at: number): void {
  const { frame } = event;
  const mark = (shape: Mark["shape"]): number =>
    lane.marks.push({ at, frame, shape, label: `${nameOf(event)}: ${summaryOf(event)}` });
  if (lane.open) lane.open.to = Math.max(lane.open.to, at);
  if (event.kind === "transfer") mark(event.complete ? "file" : "fault");
  else if (event.kind === "connection") {
    if (event.state === "opened" || event.state === "joined") begin(lane, at, frame, "connected");
    else {
      lane.open = undefined;
      mark("end");
    }
  } else if (event.kind === "message" && isType(event.type, "l4", "StateResponse")) {
    const state = integers(event.fields).applicationState;
    if (state !== lane.open?.state)
      begin(lane, at, frame, fieldAt(event.type.fields, "applicationState").enum?.[state] ?? `state ${state}`, state);
  } else if (event.kind === "message" && isType(event.type, "thor", "Chat") && event.src === lane.address) mark("chat");
}

/** A finding goes in the lane of its frame's event or, for a frame without one, in the lane whose address it names. */
function markFindings(session: Session, subjects: ReadonlyMap<Flow, Endpoint>, lanes: ReadonlyMap<string, Lane>): void {
  for (const { code, severity, text, frame } of session.findings) {
    // An incomplete file has its own mark.
    if (severity === "note" || code.endsWith("-incomplete")) continue;
    const event =
      session.events.find((each) => each.frame === frame) ?? session.events.findLast((each) => each.frame < frame);
    const subject = event?.frame === frame && event.flow && subjects.get(event.flow);
    const named: readonly string[] = text.match(ADDRESS) ?? [];
    const lane = subject
      ? lanes.get(subject.text)
      : [...lanes.values()].find(
          ({ address }) => named.includes(address) || named.includes(address.replace(/[:.][\da-f]+$/, "")),
        );
    if (event) lane?.marks.push({ at: secondsOf(session, event), frame, shape: "fault", label: `${code}: ${text}` });
  }
}

export function lanesOf(session: Session): Lane[] {
  const subjects = subjectsOf(session.events);
  const lanes = new Map<string, Lane>();
  for (const event of session.events) {
    const { flow, frame } = event;
    const subject =
      flow &&
      (subjects.get(flow) ??
        (event.kind === "message" && event.protocol === "ipx" && !event.type.isUnknown
          ? undefined
          : flow.transport === "tcp"
            ? flow.dst
            : flow.src));
    if (!subject) continue;
    const lane = lanes.get(subject.text) ?? {
      name: session.nameOf(subject),
      address: subject.text,
      spans: [],
      marks: [],
    };
    lanes.set(subject.text, lane);
    const at = secondsOf(session, event.kind === "transfer" && !event.complete ? event.first : event);
    // Traffic without connections, such as another game's, is shown from its first packet to its last.
    if (!lane.open && event.kind === "message" && !subjects.has(flow) && lane.spans.length === 0)
      begin(lane, at, frame, "sending");
    draw(lane, event, at);
  }
  markFindings(session, subjects, lanes);
  return [...lanes.values()].filter(
    ({ spans, marks }) => spans.some(({ label, from, to }) => label !== "sending" || to > from) || marks.length > 0,
  );
}
