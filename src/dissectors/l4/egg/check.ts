// What would break a mission. How a pod reads an egg is not recorded, so whatever is only unusual is a warning.
import { type Ini, type IniSection, isComment, isSameName, SHORT_LINE } from "../../../analysis/ini.js";
import { foreignEncodingOf, iniOf, savedAsText } from "../mac-text.js";
import { lineEndsText, surveyLines } from "./lines.js";
import { findSections, MAX_PILOTS, MISSION, PILOT, PILOTS } from "./mission.js";

const MAX_OF_ONE_CODE = 20;
/** The keys of the one real egg on record. */
const MISSION_KEYS = ["adventure", "map", "scenario", "time", "weather", "temperature", "length"];
const PILOT_KEYS = ["name", "vehicle", "experience", "badge", "dropzone", "color", "advancedDamage", "role"];
const NUMBER_KEYS = ["temperature", "length", "advancedDamage"];
const ADDRESS = /^(?:(?:25[0-5]|2[0-4]\d|[01]?\d?\d)(?:\.(?!$)|$)){4}$/;
/** Windows-1252's accented small letters are capitals and signs in Mac Roman: Renée reads as RenÈe. */
const WINDOWS_LETTER = /[a-z][‡·‚„‰ÂÊÁËÈÍÎÏÌÓÔÒÚÛÙıˆ¯˘˙˚¸]/;

const PROBLEMS = {
  "egg-encoding": ["error", "Convert it with podwire egg set FILE --mac-roman -o NEW.egg."],
  "egg-no-mission": ["error", "Start from an egg that podwire extract saved from a real console."],
  "egg-no-pilots": ["error", "Add one with podwire egg set FILE --add-pilot ADDRESS -o NEW.egg."],
  "egg-pilot-without-section": [
    "error",
    "Mend the address, or use podwire egg set with --add-pilot or --remove-pilot.",
  ],
  "egg-pilot-address": ["warning", "Write the pod's IPv4 address, such as 200.0.0.113."],
  "egg-pilot-not-listed": ["warning", "List it with podwire egg set --add-pilot, or remove the section."],
  "egg-repeated": ["warning", "Keep one. Which of the two a pod takes is not recorded."],
  "egg-missing-key": ["warning", "Add it with podwire egg set FILE SECTION.KEY=VALUE -o NEW.egg."],
  "egg-value": ["warning", "Set it again with podwire egg set FILE SECTION.KEY=VALUE -o NEW.egg."],
  "egg-stray-line": ["warning", "Write KEY=VALUE, or remove the line."],
  "egg-line-ends": ["warning", "Save it with one kind. podwire egg set keeps the kind that an egg has."],
} as const;

export interface EggProblem {
  readonly code: keyof typeof PROBLEMS;
  readonly severity: "error" | "warning";
  readonly line: number | undefined;
  readonly text: string;
  readonly hint: string;
}

type AddProblem = (code: EggProblem["code"], text: string, line?: number) => void;

/** The mission's section, or a pilot's. */
function checkSettings(ini: Ini, section: IniSection, usualKeys: readonly string[], report: AddProblem): void {
  const seen = new Set<string>();
  for (const [entry, { number }] of ini.entries(section, SHORT_LINE)) {
    if ("text" in entry) {
      if (!isComment(entry.text)) report("egg-stray-line", `"${entry.text}" is not a setting`, number);
      continue;
    }
    const { key, value } = entry;
    if (!usualKeys.some((each) => isSameName(each, key))) continue;
    if (seen.has(key.toLowerCase())) report("egg-repeated", `[${section.name}] sets ${key} again`, number);
    seen.add(key.toLowerCase());
    if (value === "") report("egg-value", `${key} has no value`, number);
    else if (NUMBER_KEYS.some((each) => isSameName(each, key)) && Number.isNaN(Number(value)))
      report("egg-value", `${key} is "${value}", which is not a number`, number);
    else if (ini.encoding === "macroman" && WINDOWS_LETTER.test(value))
      report("egg-value", `the pods read ${key} as "${value}"; it may have been saved as Windows text (ANSI)`, number);
  }
  const missing = usualKeys.filter((key) => !seen.has(key.toLowerCase()));
  if (missing.length > 0)
    report(
      "egg-missing-key",
      `[${section.name}] lacks ${missing.join(", ")}, which the real console sends`,
      section.first.number,
    );
}

/** Returns the pilots' addresses, in lower case. */
function checkPilots(ini: Ini, report: AddProblem): Set<string> {
  const lines = new Map<string, number>();
  for (const { key, value, line } of ini.settings(ini.section(PILOTS))) {
    if (!isSameName(key, PILOT)) continue;
    if (lines.has(value)) report("egg-repeated", `the pilot ${value} is listed again`, line.number);
    else if (lines.size < MAX_PILOTS) lines.set(value, line.number);
  }
  if (lines.size === 0) report("egg-no-pilots", `no ${PILOT}= line under [${PILOTS}] names a pod`);
  const sections = findSections(ini, [...lines.keys()]);
  for (const [address, line] of lines) {
    const section = sections.get(address.toLowerCase());
    if (!ADDRESS.test(address)) report("egg-pilot-address", `the pilot "${address}" is not an IPv4 address`, line);
    if (section) checkSettings(ini, section, PILOT_KEYS, report);
    else report("egg-pilot-without-section", `the pilot ${address} has no section [${address}]`, line);
  }
  return new Set([...lines.keys()].map((address) => address.toLowerCase()));
}

function checkHeadings(ini: Ini, pilots: ReadonlySet<string>, report: AddProblem): void {
  const seen = new Set<string>();
  for (const { name, first } of ini.sections()) {
    const lowered = name?.toLowerCase() ?? "";
    if (lowered === MISSION || lowered === PILOTS || pilots.has(lowered)) {
      if (seen.has(lowered)) report("egg-repeated", `there is a second [${name}]`, first.number);
      seen.add(lowered);
    } else if (ADDRESS.test(lowered) && pilots.size < MAX_PILOTS)
      report("egg-pilot-not-listed", `[${PILOTS}] does not list ${name}`, first.number);
  }
}

function checkLineEnds(ini: Ini, report: AddProblem): void {
  // One NUL after the text is how C ends a string.
  const survey = surveyLines(ini.bytes.at(-1) === 0 ? iniOf(ini.bytes.subarray(0, -1), undefined) : ini);
  const [, secondKind] = survey.ends.values();
  if (secondKind) report("egg-line-ends", `the line ends are mixed: ${lineEndsText(survey)}`, secondKind);
}

/** Errors first, and then by line. */
export function checkEgg(bytes: Uint8Array): EggProblem[] {
  const problems: EggProblem[] = [];
  const counts = new Map<string, number>();
  const report: AddProblem = (code, text, line) => {
    const [severity, hint] = PROBLEMS[code];
    const count = (counts.get(code) ?? 0) + 1;
    counts.set(code, count);
    if (count <= MAX_OF_ONE_CODE) problems.push({ code, severity, line, text, hint });
  };
  const encoding = foreignEncodingOf(bytes);
  if (encoding) report("egg-encoding", `the egg ${savedAsText(encoding)}`);
  const ini = iniOf(bytes, encoding);
  const mission = ini.section(MISSION);
  if (mission) checkSettings(ini, mission, MISSION_KEYS, report);
  else report("egg-no-mission", bytes.length ? `there is no [${MISSION}] section` : "the egg is empty");
  checkHeadings(ini, checkPilots(ini, report), report);
  checkLineEnds(ini, report);
  return problems.sort((a, b) => a.severity.localeCompare(b.severity) || (a.line ?? 0) - (b.line ?? 0));
}
