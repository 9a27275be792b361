import { Ini, type IniSection, isSameName } from "../../../analysis/ini.js";
import type { Roster } from "../../../analysis/roster.js";
import { decodeText } from "../../../schema/text.js";

export const MISSION = "mission";
export const PILOTS = "pilots";
export const PILOT = "pilot";
/** A venue has about ten pods. */
export const MAX_PILOTS = 256;
const MAX_SETTINGS = 100;
const MAX_PILOT_COLUMNS = 16;

export type Setting = readonly [key: string, value: string];

export interface Pilot {
  readonly address: string;
  /** Of the section named after the address. */
  readonly settings: readonly Setting[];
}

/** The first `MAX_PILOTS` pilots, and the first `MAX_SETTINGS` settings of each and of the mission. */
export interface Mission {
  readonly settings: readonly Setting[];
  readonly pilots: readonly Pilot[];
  /** The line numbers of the sections whose settings are all given here. */
  readonly covered: ReadonlySet<number>;
}

export function settingValue(settings: readonly Setting[], key: string): string | undefined {
  return settings.find(([each]) => isSameName(each, key))?.[1];
}

/** The first section of each name, by the name in lower case. */
export function findSections(ini: Ini, names: readonly string[]): Map<string, IniSection> {
  const wanted = new Set(names.map((name) => name.toLowerCase()));
  const found = new Map<string, IniSection>();
  for (const section of ini.sections()) {
    const name = section.name?.toLowerCase();
    if (name !== undefined && wanted.delete(name)) found.set(name, section);
    if (wanted.size === 0) break;
  }
  return found;
}

export function missionOf(ini: Ini): Mission {
  const covered = new Set<number>();
  const settingsOf = (section: IniSection | undefined, limit: number): Setting[] => {
    const settings: Setting[] = [];
    for (const { key, value } of ini.settings(section)) {
      if (settings.length === limit) return settings;
      settings.push([key, value]);
    }
    if (section) covered.add(section.first.number);
    return settings;
  };
  const pilotList = ini.section(PILOTS);
  const addresses = settingsOf(pilotList, MAX_PILOTS).flatMap(([key, value]) => (isSameName(key, PILOT) ? value : []));
  if (pilotList && addresses.length < pilotList.lineCount) covered.delete(pilotList.first.number);
  const sections = findSections(ini, [MISSION, ...addresses]);
  return {
    settings: settingsOf(sections.get(MISSION), MAX_SETTINGS),
    pilots: addresses.map((address) => ({
      address,
      settings: settingsOf(sections.get(address.toLowerCase()), MAX_SETTINGS),
    })),
    covered,
  };
}

/** A heading, then a row per pilot. A key that repeats has its values in one cell. */
export function pilotRows(pilots: readonly Pilot[], roster: Roster): string[][] {
  const keys = [...new Set(pilots.flatMap(({ settings }) => settings.map(([key]) => key)))].slice(0, MAX_PILOT_COLUMNS);
  const rows = pilots.map(({ address, settings }) => [
    roster.nameOf({ host: address }) ?? "",
    address,
    ...keys.map((key) => settings.flatMap(([each, value]) => (each === key ? [value] : [])).join(", ")),
  ]);
  return [["pod", "address", ...keys], ...rows];
}

export function eggText(egg: Uint8Array): string {
  return decodeText(egg, 0, egg.length, new Ini(egg, "macroman").encoding);
}

export function readMission(egg: Uint8Array): Mission {
  return missionOf(new Ini(egg, "macroman"));
}
