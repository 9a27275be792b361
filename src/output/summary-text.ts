import { conversationRows, HOW_TO_START } from "../analysis/coverage/wording.js";
import type { Roster } from "../analysis/roster.js";
import { namesText, type Row } from "../analysis/summary/part.js";
import type { Summary } from "../analysis/summary/summary.js";
import type { Pair } from "../analysis/summary/traffic.js";
import { counted } from "../engine/events.js";
import { grouped } from "../schema/grouped.js";
import { printable } from "../schema/text.js";
import { findingHeading, verdictText } from "./findings-text.js";
import type { Paint } from "./paint.js";
import { shortened, tableLines } from "./table.js";

const WIDTH = 110;
const LIST_LINES_SHOWN = 2;

/** Items joined by commas, over as many lines as they need. */
function wrapped(items: readonly string[], indent = "  "): string[] {
  const lines: string[] = [];
  for (const item of items.map((each) => shortened(printable(each)))) {
    if (lines.length && `${lines.at(-1)}, ${item}`.length < WIDTH) lines[lines.length - 1] += `, ${item}`;
    else lines.push(indent + item);
  }
  return lines;
}

function paragraphsOf(rows: readonly Row[]): string[] {
  return tableLines(rows.map(({ cells }) => cells)).map((line, index) => {
    const { list = [], table = [] } = rows[index];
    return [line, ...wrapped(list, "    ").slice(0, LIST_LINES_SHOWN), ...tableLines(table, "    ")].join("\n");
  });
}

/** A summary on one screen: items that say the same share a line, and each section is cut short. */
export class SummaryText {
  constructor(
    private readonly roster: Roster,
    private readonly paint: Paint,
  ) {}

  of(summary: Summary): string {
    const { frames, start, end, hosts, messages, report, parts } = summary;
    const { conversations } = report.coverage;
    // Undecoded traffic has a section of its own.
    const findings = report.entries.filter(({ code }) => code !== "traffic-undecoded");
    const span =
      start && end
        ? `, from ${start.toString().slice(0, 19).replace("T", " ")} UTC for ${end.since(start).toFixed(1)} s`
        : "";
    const findingLines = findings.map(
      (entry) => `  ${findingHeading(entry, this.paint)}: ${shortened(printable(entry.text))}`,
    );
    const sections = [
      this.section("Hosts", wrapped(hosts.map(({ address, name }) => (name ? `${name} ${address}` : address))), 4),
      this.section("Connections", this.connections(summary.connections), 6),
      ...parts.map((part) => this.section(part.title, paragraphsOf(part.rows()), part.rowsShown, part.omitted)),
      this.section(
        "Messages",
        wrapped(messages.map(({ protocol, message, count }) => `${protocol} ${message} ${count}`)),
        4,
      ),
      this.section("Not decoded", tableLines(conversationRows(conversations, this.roster)), 5),
      conversations.length ? [`  ${HOW_TO_START}`] : [],
      this.section(`Findings (podwire check says what to try)`, findingLines, 6),
    ];
    return `${[counted(frames, "frame") + span, ...sections.flat(), verdictText(report)].join("\n")}\n`;
  }

  private section(title: string, items: readonly string[], shown: number, omitted = 0): string[] {
    const hidden = Math.max(0, items.length - shown) + omitted;
    const more = hidden ? [this.paint("quiet", `  and ${hidden} more (see --format json)`)] : [];
    return items.length ? [this.paint("heading", title), ...items.slice(0, shown), ...more] : [];
  }

  private connections(pairs: readonly Pair[]): string[] {
    const statesOf = ({ states }: Pair): string =>
      Object.entries(states)
        .map(([state, count]) => `${count} ${state}`)
        .join(", ");
    const groups = [...grouped(pairs, (pair) => `${pair.protocol} ${pair.src} ${statesOf(pair)}`).values()];
    return tableLines(
      groups.map((group) => [
        group[0].protocol,
        `${namesText(this.roster, [group[0].src])} > ${namesText(
          this.roster,
          group.map(({ dst }) => dst),
        )}`,
        statesOf(group[0]) + (group.length > 1 ? " each" : ""),
      ]),
    );
  }
}
