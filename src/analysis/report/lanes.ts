import type { Moment } from "../../capture/frame.js";
import type { Connection, Flow, Message, Transfer } from "../../engine/events.js";
import type { Endpoint } from "../../net/address.js";
import { BoundedMap } from "../bounded-map.js";
import { conversationKey, type MessageHandler, type Observer } from "../observer.js";
import type { Place, Scope } from "./scope.js";

/** An end that sends no datagram for longer than this has a gap in its lane. */
const SILENCE_SECONDS = 3;
/** A connection that has its first state within this time is shown in that state from its start. */
const GREETING_SECONDS = 1;
const MAX_SPANS = 50_000;
const TOO_MANY = { label: "more changes than a report shows", tone: "fault" } as const;

/** A stretch of time in one condition. It begins at `seconds`. */
export interface Span extends Place {
  until: number;
  readonly label: string;
  /** `traffic` says only that the end is there. A number is a state that it reports, and picks a colour. */
  readonly tone: "traffic" | "fault" | number;
}

export interface Mark extends Place {
  readonly shape: "file" | "fault" | "end" | "chat";
  readonly label: string;
}

/** One end, such as a pod or a player, over time. */
export interface Lane {
  readonly end: Endpoint;
  readonly spans: Span[];
  readonly marks: Mark[];
}

interface GrowingLane extends Lane {
  open?: Span;
  /** The lane goes on until the last of these TCP connections is over. */
  readonly connections: Set<Flow>;
  isShown: boolean;
}

/** Gives each end a lane that shows when it was there. A game can choose the ends, and add states and marks. */
export class Lanes implements Observer {
  private readonly lanes = new BoundedMap(
    (_: string, { host, port, text }: Endpoint): GrowingLane => ({
      end: { host, port, text },
      spans: [],
      marks: [],
      connections: new Set(),
      isShown: false,
    }),
  );
  private readonly chosenEnds = new WeakMap<Flow, Endpoint | null>();
  private spanCount = 0;

  constructor(private readonly scope: Scope) {}

  /** An end that was there for only a moment has no lane. */
  get list(): Lane[] {
    return [...this.lanes.values()]
      .filter(({ isShown }) => isShown)
      .map(({ end, spans, marks }) => ({ end, spans, marks }))
      .filter(({ spans, marks }) => marks.length > 0 || spans.some(isTelling));
  }

  /** Shows a conversation in the lane of one of its ends only, or in none. */
  assign(flow: Flow, end: Endpoint | null): void {
    this.chosenEnds.set(conversationKey(flow), end);
  }

  /** Says what condition an end is in since a moment, which may lie some way back. */
  state(end: Endpoint, since: Moment, condition: Pick<Span, "label" | "tone">): void {
    const lane = this.laneOf(end);
    const { open } = lane;
    if (open?.label === condition.label) return;
    const seconds = Math.max(open?.seconds ?? Number.NEGATIVE_INFINITY, this.scope.secondsOf(since));
    if (open?.tone === "traffic" && seconds - open.seconds < GREETING_SECONDS) {
      Object.assign(open, condition, { frame: since.frame, until: seconds });
      return;
    }
    if (open) open.until = seconds;
    this.begin(lane, since, condition);
  }

  /** Says that an end's condition lasted until a moment, although nothing more was heard of it. */
  prolong(end: Endpoint, until: Moment): void {
    const { open } = this.laneOf(end);
    if (open) open.until = Math.max(open.until, this.scope.secondsOf(until));
  }

  /** `moment` is that of the event that is being analysed, or has its frame. */
  mark(end: Endpoint, moment: Moment, shape: Mark["shape"], label: string): void {
    if (!this.scope.isShown()) return;
    const lane = this.laneOf(end);
    lane.isShown = true;
    lane.marks.push({ frame: moment.frame, seconds: this.scope.secondsOf(moment), shape, label });
  }

  messages(): MessageHandler {
    return (message) => {
      const { flow } = message;
      const chosen = this.chosenEnds.get(conversationKey(flow));
      if (chosen !== null) this.extend(chosen ?? flow.src, message);
      if (chosen === undefined && flow.transport === "tcp") this.extend(flow.dst, message);
    };
  }

  connection(event: Connection): void {
    const { flow, state } = event;
    const chosen = this.chosenEnds.get(conversationKey(flow));
    // "ended" is only silence, which the lane shows as it is.
    if (chosen === null || state === "ended") return;
    if (state === "refused" || state === "unanswered") {
      this.mark(flow.dst, event, "end", `connection ${state}`);
      return;
    }
    for (const end of chosen ? [chosen] : [flow.src, flow.dst]) {
      if (state === "closed" || state === "reset") this.leave(end, event);
      else if (state !== "opened" && state !== "joined") this.prolong(end, event);
      else if (flow.transport === "tcp") this.enter(end, event, chosen !== undefined);
    }
  }

  transfer(transfer: Transfer): void {
    const { flow, frame, first, name, complete } = transfer;
    // A file is known to be incomplete only much later, perhaps when the connection ends.
    const { time } = complete || this.scope.phaseOf(first) !== "within" ? transfer : first;
    this.mark(
      flow.dst,
      { frame, time },
      complete ? "file" : "fault",
      `${name} ${complete ? "complete" : "incomplete"}`,
    );
  }

  private laneOf(end: Endpoint): GrowingLane {
    return this.lanes.obtain(end.text, end);
  }

  /** `isAlone` says that the end has one connection at a time, so that an earlier one is over, closed or not. */
  private enter(end: Endpoint, connection: Connection, isAlone: boolean): void {
    const lane = this.laneOf(end);
    if (isAlone) {
      lane.connections.clear();
      lane.open = undefined;
    }
    lane.connections.add(conversationKey(connection.flow));
    this.extend(end, connection);
  }

  private leave(end: Endpoint, connection: Connection): void {
    const lane = this.laneOf(end);
    const { flow, state } = connection;
    if (lane.connections.delete(conversationKey(flow))) this.extend(end, connection);
    if (lane.connections.size === 0) lane.open = undefined;
    this.mark(end, connection, "end", `${flow.src.text} ${state} the connection`);
  }

  /** The end's lane reaches at least as far as this event. */
  private extend(end: Endpoint, event: Message | Connection): void {
    const lane = this.laneOf(end);
    const { open } = lane;
    const seconds = this.scope.secondsOf(event);
    const isStream = event.flow.transport === "tcp";
    lane.isShown ||= this.scope.isShown();
    if (open && (isStream || open.tone !== "traffic" || seconds - open.until <= SILENCE_SECONDS)) {
      open.until = Math.max(open.until, seconds);
    } else if (isStream ? event.kind === "connection" || lane.spans.length === 0 : end.text === event.src) {
      this.begin(lane, event, { label: isStream ? "connected" : "sending", tone: "traffic" });
    }
  }

  private begin(lane: GrowingLane, moment: Moment, condition: Pick<Span, "label" | "tone">): void {
    const { spans } = lane;
    const [seconds, phase] = [this.scope.secondsOf(moment), this.scope.phaseOf(moment)];
    // Of the spans that begin before the range, only the last can reach into it.
    if (phase === "before") this.spanCount -= spans.splice(0).length;
    const isFull = this.spanCount >= MAX_SPANS;
    if (isFull && spans.at(-1)?.label === TOO_MANY.label) {
      lane.open = spans.at(-1);
      return;
    }
    lane.open = { frame: moment.frame, seconds, until: seconds, ...(isFull ? TOO_MANY : condition) };
    if (phase === "after") return;
    spans.push(lane.open);
    this.spanCount++;
  }
}

function isTelling({ tone, seconds, until }: Span): boolean {
  return tone !== "traffic" || until > seconds;
}
