import type { Roster } from "../analysis/roster.js";
import type { CaptureEvent } from "../engine/events.js";
import { Columns } from "../output/columns.js";
import { Csv } from "../output/csv.js";
import { Folding } from "../output/folding.js";
import { JsonLines } from "../output/json-lines.js";
import { type TimeFormat, timeColumn } from "../output/time-column.js";
import { Timeline } from "../output/timeline.js";
import type { ColorChoice, Output } from "./output.js";
import type { CommandSelection } from "./selection.js";
import { loadRoster } from "./text-files.js";

/** How long a live timeline may hold back folded messages before it prints their count. */
const MAX_FOLD_MS = 5000;

export interface FormatArguments {
  readonly format?: "text" | "json" | "csv";
  readonly color: ColorChoice;
  readonly timeFormat?: TimeFormat;
  readonly roster?: string;
  readonly fold?: boolean;
  readonly tree?: boolean;
  readonly hex?: boolean;
  readonly hops?: boolean;
  readonly frames?: boolean;
}

export interface Format {
  write(event: CaptureEvent): void;
  /** Called often while the capture is read. */
  readonly tick?: () => void;
  finish?(): void;
}

function folded(timeline: Timeline): Format {
  const folding = new Folding(timeline);
  let watched = { message: folding.pending, since: 0 };
  return {
    write: (event) => folding.write(event),
    finish: () => folding.flush(),
    tick(): void {
      if (folding.pending !== watched.message) watched = { message: folding.pending, since: Date.now() };
      else if (Date.now() - watched.since > MAX_FOLD_MS) folding.flush();
    },
  };
}

export async function openFormat(
  argv: FormatArguments,
  output: Output,
  { columns, asksForFiles = false, start }: Partial<CommandSelection> = {},
  roster?: Roster,
): Promise<Format> {
  const { format = "text", tree, hex, hops, frames } = argv;
  if (columns) return new Columns(output.writer, format, columns, asksForFiles);
  if (format === "json") return new JsonLines(output.writer, (await import("../output/digest.js")).sha256, hops);
  if (format === "csv") return new Csv(output.writer);
  const timeline = new Timeline(output.writer, {
    paint: await output.paint(argv.color),
    roster: roster ?? loadRoster(argv.roster),
    times: timeColumn(argv.timeFormat ?? "u", start),
    showsTree: tree,
    showsHex: hex,
    showsHops: hops,
  });
  const wantsEverything = tree || hex || hops || frames;
  return (argv.fold ?? (output.isTerminal && !wantsEverything)) ? folded(timeline) : timeline;
}
