import { parseIni } from "../../analysis/ini.js";
import { Roster } from "../../analysis/roster.js";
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

export class RosterError extends Error {}

export const BASE_ROSTER = new Roster(
  new Map([CONSOLE, ...Object.entries(BASE_PODS).map(([last, name]) => [`200.0.0.${last}`, name] as const)]),
);

/** Reads a Console.ini. The key that holds a pod's address is not recorded, so any IPv4 value is taken for it. */
export function parseRoster(text: string): Roster {
  const pods = parseIni(text).flatMap(({ name: section, line, entries }) => {
    const name = SECTION.exec(section ?? "")?.[1];
    if (!name) return [];
    const values = entries.flatMap((entry) => ("key" in entry ? [entry] : []));
    const matches = values.map(({ value }) => IPV4.exec(value)).filter((match) => match !== null);
    const plain = (address: string): string => address.split(".").map(Number).join(".");
    const hosts = [...new Set(matches.map((match) => plain(match[1])).filter((host) => !/^(255|0)\./.test(host)))];
    if (hosts.length > 1)
      throw new RosterError(`line ${line}: ${name} has several addresses (${hosts.join(", ")}); leave only its own`);
    const port =
      matches[0]?.[2] ?? values.find(({ key }) => key.toLowerCase() === "defaultport")?.value.match(/\d+/)?.[0];
    return hosts.map((host) => ({ name: printable(name).slice(0, MAX_NAME_LENGTH), host, port }));
  });
  if (pods.length === 0) throw new RosterError("no [NetworkEndpoint::Cockpit::<name>] section holds an IPv4 address");
  const sharers = new Map<string, Set<string | undefined>>();
  for (const { host, port } of pods) sharers.set(host, (sharers.get(host) ?? new Set()).add(port));
  const keyOf = ({ host, port }: (typeof pods)[number]): string =>
    port && (sharers.get(host)?.size ?? 0) > 1 ? `${host}:${port}` : host;
  return new Roster(new Map([CONSOLE, ...pods.map((pod) => [keyOf(pod), pod.name] as const)]));
}
