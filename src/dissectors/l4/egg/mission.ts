import { encodingOf, type IniSection, parseIni } from "../../../analysis/ini.js";
import { decodeText } from "../../../schema/text.js";
import { l4 } from "../schema.js";

const [{ content }] = l4.transfers;

export type Setting = readonly [key: string, value: string];

export interface Pilot {
  readonly address: string;
  /** Of the section named after the address. */
  readonly settings: readonly Setting[];
}

export interface Mission {
  readonly settings: readonly Setting[];
  readonly pilots: readonly Pilot[];
  /** The sections that the settings and the pilots do not cover. */
  readonly others: readonly IniSection[];
}

function settingsOf(section: IniSection | undefined): Setting[] {
  return section?.entries.flatMap((entry): Setting[] => ("key" in entry ? [[entry.key, entry.value]] : [])) ?? [];
}

export function settingValue(settings: readonly Setting[], key: string): string | undefined {
  return settings.find(([each]) => each.toLowerCase() === key)?.[1];
}

export function missionOf(sections: readonly IniSection[]): Mission {
  const byName = new Map(sections.toReversed().map((section) => [section.name?.toLowerCase(), section]));
  const [mission, pilotList] = [byName.get(content.section), byName.get("pilots")];
  const addresses = settingsOf(pilotList).flatMap(([key, value]) => (key.toLowerCase() === "pilot" ? [value] : []));
  const pilotSections = addresses.map((address) => byName.get(address.toLowerCase()));
  const covered = new Set([mission, pilotList?.entries.length === addresses.length && pilotList, ...pilotSections]);
  return {
    settings: settingsOf(mission),
    pilots: addresses.map((address, index) => ({ address, settings: settingsOf(pilotSections[index]) })),
    others: sections.filter((section) => !covered.has(section)),
  };
}

export function eggText(egg: Uint8Array): string {
  return decodeText(egg, 0, egg.length, encodingOf(egg, content.encoding));
}

export function readMission(egg: Uint8Array): Mission {
  return missionOf(parseIni(eggText(egg)));
}
