// What the timeline shows, and how each action of the user changes that.
import { FilterError } from "../../src/analysis/filter/errors.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import type { Endpoint } from "../../src/net/address.js";
import { counterpartOf, type Session, type ShownEvent, type Target } from "../model/session.js";
import { type Row, rowOf, rowsOf } from "./rows.js";

interface Choices {
  readonly session: Session;
  /** The last filter that was valid. */
  readonly filter: string;
  /** Only the events of this end are shown. */
  readonly end: Endpoint | undefined;
  readonly isFolded: boolean;
  /** What the user chose last. It is selected again when a filter no longer hides it. */
  readonly chosen: ShownEvent | undefined;
}

export interface Timeline extends Choices {
  readonly rows: readonly Row[];
  /** A row, or -1. */
  readonly selected: number;
  readonly messageCount: number;
  /** What is wrong with the filter that was typed. */
  readonly mistake?: string;
  readonly notice?: string;
}

function testOf({ session, filter, end }: Choices): (event: ShownEvent) => boolean {
  const matches = filter.trim() ? compileFilter(filter, session.catalogue()) : undefined;
  return (event) =>
    (!end || event.flow?.src.text === end.text || event.flow?.dst.text === end.text) && (!matches || matches(event));
}

function laidOut(choices: Choices): Timeline {
  const { session, filter, end, isFolded, chosen } = choices;
  const events = session.events.filter(testOf(choices));
  const rows = rowsOf(events, isFolded, chosen);
  const messageCount = events.reduce((sum, { kind }) => sum + Number(kind === "message"), 0);
  return { session, filter, end, isFolded, chosen, rows, selected: rowOf(rows, chosen), messageCount };
}

export function timelineOf(session: Session): Timeline {
  return laidOut({ session, filter: "", end: undefined, isFolded: true, chosen: undefined });
}

/** With a mistake in the new filter, the rows stay as they are. */
export function filtered(timeline: Timeline, changes: Partial<Choices>): Timeline {
  const isWidened = changes.filter === "" || ("end" in changes && !changes.end);
  const chosen = isWidened ? (timeline.rows[timeline.selected]?.event ?? timeline.chosen) : timeline.chosen;
  try {
    return laidOut({ ...timeline, chosen, ...changes });
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    return { ...timeline, mistake: error.message };
  }
}

/** The same view of the capture after a change of its schema, which may have taken away a field of the filter. */
export function redecoded(timeline: Timeline, session: Session): Timeline {
  if (session === timeline.session) return timeline;
  const changes = { session, chosen: counterpartOf(timeline.chosen, timeline.session, session) };
  const fresh = filtered(timeline, changes);
  return fresh.session === session
    ? fresh
    : { ...laidOut({ ...timeline, ...changes, filter: "" }), mistake: fresh.mistake };
}

/** Of several events in a frame, the finding that was asked for comes first, and messages last. */
function eventAt({ events }: Session, target: Target): ShownEvent | undefined {
  if ("kind" in target) return target;
  const inFrame = events.filter(({ frame }) => frame === target.frame);
  return (
    inFrame.find((event) => event.kind === "finding" && event.code === target.code) ??
    inFrame.find(({ kind }) => kind !== "message") ??
    inFrame[0]
  );
}

function absenceText({ narrowedBy }: Session, frame: number): string {
  const reason = "it holds no new message: it may be ARP, an acknowledgement or a resend";
  return `Frame ${frame} has no row: ${narrowedBy ? `this report shows only ${narrowedBy}, or ` : ""}${reason}.`;
}

/** Selects the target, and lifts whatever would hide it. `within` narrows the timeline to one end. */
export function jumpedTo(timeline: Timeline, target: Target, within: Endpoint | undefined = timeline.end): Timeline {
  const { session } = timeline;
  const chosen = eventAt(session, target);
  const wanted = { ...timeline, end: within, chosen };
  if (!chosen) return { ...laidOut(wanted), selected: -1, notice: absenceText(session, target.frame) };
  const unfiltered = { ...wanted, filter: "" };
  return laidOut([wanted, unfiltered].find((choices) => testOf(choices)(chosen)) ?? { ...unfiltered, end: undefined });
}
