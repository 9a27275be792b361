import type { IniSection } from "../analysis/ini.js";
import type { Roster } from "../analysis/roster.js";
import type { EggChange } from "../dissectors/l4/egg/diff.js";
import type { Mission, Pilot } from "../dissectors/l4/egg/mission.js";
import { counted } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { Paint } from "./paint.js";
import { shortened, tableLines } from "./table.js";

/** A section with more lines or characters is folded. */
const BULKY = { lines: 12, characters: 600 };
const MAX_PILOT_COLUMNS = 16;
const CHANGES_PER_KEY = 8;

/** A heading, then a row per pilot. A key that repeats has its values in one cell. */
export function pilotRows(pilots: readonly Pilot[], roster: Roster): string[][] {
  const keys = [...new Set(pilots.flatMap(({ settings }) => settings.map(([key]) => key)))].slice(0, MAX_PILOT_COLUMNS);
  const rows = pilots.map(({ address, settings }) => [
    roster.nameOf({ host: address }) ?? "",
    address,
    ...keys.map((key) => shortened(settings.flatMap(([each, value]) => (each === key ? [value] : [])).join(", "), 32)),
  ]);
  return [["pod", "address", ...keys], ...rows];
}

function sectionLines({ entries }: IniSection): string[] {
  return entries.map((entry) => ("key" in entry ? `${entry.key}=${entry.value}` : entry.text));
}

function sectionText(section: IniSection, paint: Paint, isUnfolded: boolean): string[] {
  const lines = sectionLines(section);
  const characters = lines.reduce((sum, line) => sum + line.length, 0);
  const title = paint("message", section.name === null ? "(before the first section)" : `[${printable(section.name)}]`);
  if (isUnfolded || (lines.length <= BULKY.lines && characters <= BULKY.characters))
    return [title, ...lines.map((line) => `  ${printable(line)}`)];
  return [
    `${title} ${paint("quiet", `folded: ${counted(lines.length, "line")}, ${counted(characters, "character")}; --all shows them`)}`,
  ];
}

export function missionText({ settings, pilots, others }: Mission, roster: Roster, paint: Paint): string {
  const [heading, ...rows] = tableLines(pilotRows(pilots, roster));
  const blocks = [
    settings.length ? [paint("heading", "Mission"), ...tableLines(settings)] : [],
    pilots.length ? [paint("heading", "Pilots"), paint("quiet", heading), ...rows] : [],
    others.flatMap((section) => sectionText(section, paint, false)),
  ];
  return `${blocks
    .filter((lines) => lines.length)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

export function wholeEggText(sections: readonly IniSection[], paint: Paint): string {
  return `${sections.flatMap((section) => sectionText(section, paint, true)).join("\n")}\n`;
}

function changeLine({ section, key, change, before = "", after = "" }: EggChange, paint: Paint): string {
  const show = (value: string): string => shortened(printable(key === undefined ? value : `${key}=${value}`));
  if (change === "reordered")
    return paint(
      "warning",
      `  the order of ${key === undefined ? (section === null ? "the sections" : "its keys") : `the ${printable(key)} lines`} differs`,
    );
  if (key === undefined && !before && !after)
    return paint(change === "added" ? "good" : "error", `  only in the ${change === "added" ? "second" : "first"} egg`);
  return [
    change !== "added" && paint("error", `  - ${show(before)}`),
    change !== "removed" && paint("good", `  + ${show(after)}`),
  ]
    .filter(Boolean)
    .join("\n");
}

export function changesText(changes: readonly EggChange[], paint: Paint): string {
  const lines: string[] = [];
  let run = 0;
  changes.forEach((change, index) => {
    const [previous, next] = [changes[index - 1], changes[index + 1]];
    const isSameKey = (other: EggChange | undefined): boolean =>
      other?.section === change.section && other.key === change.key;
    if (previous?.section !== change.section && change.section !== null)
      lines.push(paint("message", `[${printable(change.section)}]`));
    run = isSameKey(previous) ? run + 1 : 1;
    if (run <= CHANGES_PER_KEY) lines.push(changeLine(change, paint));
    else if (!isSameKey(next)) lines.push(paint("quiet", `  and ${counted(run - CHANGES_PER_KEY, "more such line")}`));
  });
  return `${lines.join("\n")}\n`;
}
