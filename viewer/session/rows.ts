import { Folding, type Run } from "../../src/output/folding.js";
import type { ShownEvent } from "../model/session.js";

/** A line of the timeline: one event, or a run of routine ones of which it is the first. */
export interface Row {
  readonly event: ShownEvent;
  readonly run?: Run;
}

export function rowsOf(events: readonly ShownEvent[], isFolded: boolean): Row[] {
  if (!isFolded) return events.map((event) => ({ event }));
  const rows: Row[] = [];
  const folding = new Folding({
    write: (event) => rows.push({ event: event as ShownEvent }),
    writeRun: (run) => rows.push({ event: run.first, run }),
  });
  for (const event of events) folding.write(event);
  folding.flush();
  return rows;
}

/** The row for a frame. Of several there, a fault comes before a message; with none, the nearest is taken. */
export function rowAt(rows: readonly Row[], frame: number): number {
  const rank = ({ event }: Row): number => 2 * Math.abs(event.frame - frame) + (event.kind === "message" ? 1 : 0);
  return rows.reduce((best, row, index) => (rank(row) < rank(rows[best]) ? index : best), 0);
}
