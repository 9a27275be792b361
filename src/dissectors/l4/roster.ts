// The names of a venue's pods: the base roster, or its own Console.ini.
import { type Ini, type IniSection, isSameName } from "../../analysis/ini.js";
import { Roster } from "../../analysis/roster.js";
import { grouped } from "../../schema/grouped.js";
import { printable } from "../../schema/text.js";

const CONSOLE = ["200.0.0.1", "console"] as const;
const BASE_PODS = {
  11: "Frequent Flyer",
  112: "Privateer",
  113: "Puck",
  114: "Carpe Diem",
  115: "Man O' War",
  116: "Divine Wind",
  117: "Icarus",
  118: "Gypsy",
  119: "Alpha Mission Review",
  120: "Alpha Camera",
};
const MAX_NAME_LENGTH = 40;
const SECTION = /^NetworkEndpoint\s*::\s*\w+\s*::\s*(.+)$/i;
const IPV4 = /^["']?(\d{1,3}(?:\.\d{1,3}){3})(?![\d.])(?::(\d+))?/;
const MASK_OR_UNSET = /^(255|0)\./;
const KEY_OF_ANOTHER_MACHINE = /gateway|router|dns|mask|subnet|broadcast|console|server/i;

export class RosterError extends Error {}

export interface Pod {
  readonly name: string;
  readonly host: string;
  readonly port: number | undefined;
  /** 0 is a cockpit, and 2 a review station or a camera. */
  readonly hostType: number | undefined;
  /** Says which address was taken, where the section has several and nothing tells them apart. */
  readonly doubt: string | undefined;
}

interface Address {
  readonly key: string;
  readonly host: string;
  readonly port: number | undefined;
}

interface PodSection {
  readonly name: string;
  readonly line: number;
  readonly addresses: readonly Address[];
  readonly defaultPort: number | undefined;
  readonly hostType: number | undefined;
}

export const BASE_ROSTER = new Roster(
  new Map([CONSOLE, ...Object.entries(BASE_PODS).map(([last, name]) => [`200.0.0.${last}`, name] as const)]),
);

const numberIn = (text = ""): number | undefined => (/\d/.test(text) ? Number(/\d+/.exec(text)) : undefined);

function podSection(ini: Ini, section: IniSection): PodSection[] {
  const name = SECTION.exec(section.name ?? "")?.[1];
  if (!name) return [];
  const settings = [...ini.settings(section)];
  const numberOf = (wanted: string): number | undefined =>
    numberIn(settings.find(({ key }) => isSameName(key, wanted))?.value);
  const addresses = settings.flatMap(({ key, value }): Address[] => {
    const [, address, port] = IPV4.exec(value) ?? [];
    const host = address?.split(".").map(Number).join(".");
    return host && !MASK_OR_UNSET.test(host) ? [{ key: key.toLowerCase(), host, port: numberIn(port) }] : [];
  });
  if (addresses.length === 0) return [];
  return [
    {
      name: printable(name).slice(0, MAX_NAME_LENGTH),
      line: section.first.number,
      addresses,
      defaultPort: numberOf("defaultPort"),
      hostType: numberOf("hostType"),
    },
  ];
}

/**
 * Reads a Console.ini. The key that holds a pod's address is not recorded, so any IPv4 value is taken for it. Where a
 * section has several, the keys' names and the other sections tell which is the pod's own.
 */
export function readPods(ini: Ini): Pod[] {
  const sections: PodSection[] = [];
  for (const section of ini.sections()) sections.push(...podSection(ini, section));
  if (sections.length === 0)
    throw new RosterError("no [NetworkEndpoint::Cockpit::<name>] section holds an IPv4 address");
  const byHost = grouped(
    sections.flatMap(({ addresses }) => [...new Set(addresses.map(({ host }) => host))]),
    (host) => host,
  );
  const usualKeys = new Set(sections.flatMap(({ addresses }) => (addresses.length === 1 ? addresses[0].key : [])));
  const signsOfOwnAddress: ((address: Address) => boolean)[] = [
    ({ key }) => !KEY_OF_ANOTHER_MACHINE.test(key),
    ({ key }) => usualKeys.has(key),
    ({ host }) => byHost.get(host)?.length === 1,
  ];
  return sections.map(({ name, line, addresses, defaultPort, hostType }) => {
    const likely = signsOfOwnAddress.reduce((left, sign) => (left.some(sign) ? left.filter(sign) : left), addresses);
    const hosts = [...new Set(likely.map(({ host }) => host))];
    const [{ host, port = defaultPort }] = likely;
    const doubt =
      hosts.length > 1
        ? `line ${line}: ${name} has several addresses (${hosts.join(", ")}); the first is taken for its own`
        : undefined;
    return { name, host, port, hostType, doubt };
  });
}

/** Pods that share an address, as behind port forwards, are told apart by their ports. */
export function rosterOf(pods: readonly Pod[]): Roster {
  const ports = new Map<string, Set<number | undefined>>();
  for (const { host, port } of pods) ports.set(host, (ports.get(host) ?? new Set()).add(port));
  const keyOf = ({ host, port }: Pod): string => (port && (ports.get(host)?.size ?? 0) > 1 ? `${host}:${port}` : host);
  return new Roster(new Map([CONSOLE, ...pods.map((pod) => [keyOf(pod), pod.name] as const)]));
}
