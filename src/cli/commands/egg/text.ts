import type { Ini, IniSection } from "../../../analysis/ini.js";
import type { Roster } from "../../../analysis/roster.js";
import type { EggProblem } from "../../../dissectors/l4/egg/check.js";
import type { EggChange } from "../../../dissectors/l4/egg/diff.js";
import { missionOf, pilotRows } from "../../../dissectors/l4/egg/mission.js";
import { counted } from "../../../engine/events.js";
import type { Paint } from "../../../output/paint.js";
import { shortened, tableLines } from "../../../output/table.js";
import { printable } from "../../../schema/text.js";

/** A section with more lines or characters is folded. */
const BULKY = { lines: 12, characters: 600 };
const PILOT_CELL_WIDTH = 32;
const CHANGES_PER_KEY = 8;

function titleOf({ name }: IniSection, paint: Paint): string {
  return paint("message", name === null ? "(before the first section)" : `[${printable(name)}]`);
}

function* sectionLines(egg: Ini, section: IniSection, paint: Paint): Generator<string> {
  yield titleOf(section, paint);
  for (const [entry] of egg.entries(section))
    yield `  ${printable("key" in entry ? `${entry.key}=${entry.value}` : entry.text)}`;
}

export function* wholeEggLines(egg: Ini, paint: Paint): Generator<string> {
  for (const section of egg.sections()) yield* sectionLines(egg, section, paint);
}

/** The mission, its pilots, and then the other sections, with bulky ones folded. */
export function* missionLines(egg: Ini, roster: Roster, paint: Paint): Generator<string> {
  const { settings, pilots, covered } = missionOf(egg);
  const [heading, ...rows] = tableLines(
    pilotRows(pilots, roster).map((row) => row.map((cell) => shortened(cell, PILOT_CELL_WIDTH))),
  );
  if (settings.length) yield* [paint("heading", "Mission"), ...tableLines(settings)];
  if (settings.length && pilots.length) yield "";
  if (pilots.length) yield* [paint("heading", "Pilots"), paint("quiet", heading), ...rows];
  let needsGap = settings.length + pilots.length > 0;
  for (const section of egg.sections()) {
    const { first, lineCount, size } = section;
    if (covered.has(first.number)) continue;
    if (needsGap) yield "";
    needsGap = false;
    const folded = `folded: ${counted(lineCount, "line")}, ${counted(size, "character")}; --all shows them`;
    if (lineCount <= BULKY.lines && size <= BULKY.characters) yield* sectionLines(egg, section, paint);
    else yield `${titleOf(section, paint)} ${paint("quiet", folded)}`;
  }
}

export function problemsText(problems: readonly EggProblem[], paint: Paint): string {
  const blocks = problems.map(({ severity, code, line, text, hint }) => {
    const where = line === undefined ? "" : `  ${paint("quiet", `line ${line}`)}`;
    const heading = `${paint(severity, severity)} ${paint("message", code)}${where}`;
    return `${heading}\n  ${printable(text)}\n  ${paint("good", "Try:")} ${hint}\n`;
  });
  return blocks.join("\n") || "No problems found.\n";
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
