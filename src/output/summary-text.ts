import type { Roster } from "../analysis/roster.js";
import type { Match } from "../analysis/summary/matches.js";
import type { MissionSummary } from "../analysis/summary/missions.js";
import type { PodHistory } from "../analysis/summary/pod-states.js";
import type { Summary } from "../analysis/summary/summary.js";
import type { Pair } from "../analysis/summary/traffic.js";
import type { Timestamp } from "../capture/frame.js";
import { counted } from "../engine/events.js";
import { grouped } from "../schema/grouped.js";
import { printable } from "../schema/text.js";
import { findingHeading, tallyText } from "./findings-text.js";
import type { Paint } from "./paint.js";
import { shortened, tableLines } from "./table.js";

const WIDTH = 110;
const CHANGES_SHOWN = 5;

const clock = (time: Timestamp | null): string => time?.toString().slice(11, 19) ?? "--:--:--";

/** Items joined by commas, over as many lines as they need. */
function wrapped(items: readonly string[], indent = "  "): string[] {
  const lines: string[] = [];
  for (const item of items.map((each) => shortened(printable(each)))) {
    if (lines.length && `${lines.at(-1)}, ${item}`.length < WIDTH) lines[lines.length - 1] += `, ${item}`;
    else lines.push(indent + item);
  }
  return lines;
}

/** A summary on one screen: items that say the same share a line, and each section is cut short. */
export class SummaryText {
  constructor(
    private readonly roster: Roster,
    private readonly paint: Paint,
  ) {}

  of(summary: Summary): string {
    const { frames, start, end, hosts, messages, findings, omitted } = summary;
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
      this.section("Pod states", this.pods(summary.pods), 6),
      this.section(
        "Missions",
        summary.missions.map((mission) => this.mission(mission)),
        4,
        omitted.missions,
      ),
      this.section(
        "Thor matches",
        summary.matches.map((match) => this.match(match)),
        3,
        omitted.matches,
      ),
      this.section(
        "Messages",
        wrapped(messages.map(({ protocol, message, count }) => `${protocol} ${message} ${count}`)),
        4,
      ),
      this.section("Findings", findingLines, 6),
    ];
    const advice = findings.length ? "; podwire check says what to try" : "";
    return `${[counted(frames, "frame") + span, ...sections.flat(), `${tallyText(findings)}${advice}.`].join("\n")}\n`;
  }

  private section(title: string, items: readonly string[], shown: number, omitted = 0): string[] {
    const hidden = Math.max(0, items.length - shown) + omitted;
    const more = hidden ? [this.paint("quiet", `  and ${hidden} more (see --format json)`)] : [];
    return items.length ? [this.paint("heading", title), ...items.slice(0, shown), ...more] : [];
  }

  private name(end: string): string {
    return this.roster.nameOf({ host: end.replace(/:\d+$/, ""), text: end }) ?? end;
  }

  private names(ends: readonly string[]): string {
    const shown = ends.slice(0, 3).map((end) => this.name(end));
    return shown.join(", ") + (ends.length > shown.length ? ` and ${ends.length - shown.length} more` : "");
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
        `${this.name(group[0].src)} > ${this.names(group.map(({ dst }) => dst))}`,
        statesOf(group[0]) + (group.length > 1 ? " each" : ""),
      ]),
    );
  }

  private pods(pods: readonly PodHistory[]): string[] {
    const historyOf = ({ changes, changeCount }: PodHistory): string => {
      const shown = changes
        .slice(0, CHANGES_SHOWN)
        .map(({ time, state, name }) => `${clock(time)} ${name ?? `state ${state}`}`);
      return (
        shown.join(" > ") +
        (changeCount > shown.length ? ` > ${counted(changeCount - shown.length, "more change")}` : "")
      );
    };
    return tableLines(
      [...grouped(pods, historyOf)].map(([history, group]) => [
        this.names(group.map(({ address }) => address)),
        history,
      ]),
    );
  }

  private mission({ time, map, scenario, size, complete, pilots, deliveries }: MissionSummary): string {
    const slowest = Math.max(...deliveries.map(({ seconds }) => seconds));
    const outcome = complete
      ? `in ${deliveries.length > 1 ? "at most " : ""}${(slowest * 1000).toFixed(0)} ms`
      : this.paint("error", "incomplete");
    const title = shortened(printable(`${map ?? "unknown map"}, ${scenario ?? "unknown scenario"}`));
    const crew = wrapped(
      pilots.map(({ address, name, vehicle }) => `${name ?? address} (${vehicle ?? "no vehicle"})`),
      "    ",
    ).slice(0, 2);
    return [
      `  ${clock(time)}  ${title}: ${size} bytes to ${this.names(deliveries.map(({ dst }) => dst))} ${outcome}`,
      ...crew,
    ].join("\n");
  }

  private match({ time, host, seconds, players, clients, resends, tickHertz }: Match): string {
    const tick = tickHertz ? `, tick ${tickHertz.toFixed(1)} Hz` : "";
    const rows = clients
      .slice(0, 4)
      .map(({ address, player, resends, roundTripMs }) => [
        player === undefined ? "player ?" : player < 0 ? "turned away" : `player ${player}`,
        address,
        counted(resends, "resend"),
        roundTripMs === undefined ? "" : `round trip ${roundTripMs.toFixed(1)} ms`,
      ]);
    return [
      `  ${clock(time)}  host ${host}: ${counted(players, "player")} for ${seconds.toFixed(0)} s, ${counted(resends, "resend")}${tick}`,
      ...tableLines(rows, "    "),
    ].join("\n");
  }
}
