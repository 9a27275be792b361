import { Folding, type Run } from "../../src/output/folding.js";
import type { ShownEvent } from "../model/session.js";

/** A line of the timeline: one event, or a run of routine ones of which it is the first. */
export interface Row {
  readonly event: ShownEvent;
  readonly run?: Run;
}

/** `chosen` gets a row of its own, even in the middle of a run. */
export function rowsOf(events: readonly ShownEvent[], isFolded: boolean, chosen: ShownEvent | undefined): Row[] {
  if (!isFolded) return events.map((event) => ({ event }));
  const rows: Row[] = [];
  const folding = new Folding(
    {
      write: (event) => rows.push({ event: event as ShownEvent }),
      writeRun: (run) => rows.push({ event: run.first, run }),
    },
    (message) => message,
  );
  for (const event of events) {
    if (event === chosen) folding.flush();
    folding.write(event);
    if (event === chosen) folding.flush();
  }
  folding.flush();
  return rows;
}

/** The row of an event. If it has none, the first message from its frame on, or else the last row. */
export function rowOf(rows: readonly Row[], chosen: ShownEvent | undefined): number {
  const own = rows.findIndex(({ event }) => event === chosen);
  if (own >= 0) return own;
  const next = rows.findIndex(({ event }) => event.kind === "message" && event.frame >= (chosen?.frame ?? 0));
  return next >= 0 ? next : chosen ? rows.length - 1 : Math.min(0, rows.length - 1);
}
