import { readFileSync, statSync } from "node:fs";
import type { Roster } from "../analysis/roster.js";
import { foreignEncodingOf, iniOf, savedAsText } from "../dissectors/l4/mac-text.js";
import { BASE_ROSTER, type Pod, RosterError, readPods, rosterOf } from "../dissectors/l4/roster.js";
import { MAX_TRANSFER_SIZE } from "../engine/transfers/tracker.js";
import { attempt, tell, UsageError } from "./status.js";

const MAX_ROSTER_SIZE = 1 << 20;

export const rosterOption = {
  roster: { type: "string", requiresArg: true, describe: "Name the pods from this Console.ini" },
} as const;

/** `-` is standard input. */
export function readSmallFile(path: string, limit: number = MAX_TRANSFER_SIZE): Uint8Array {
  return attempt(`read ${path}`, () => {
    const bytes = path !== "-" && statSync(path).size > limit ? undefined : readFileSync(path === "-" ? 0 : path);
    if (bytes && bytes.length <= limit) return bytes;
    throw new UsageError(`${path} is larger than ${limit >> 20} MB, the limit for such a file`);
  });
}

/** The pods of a Console.ini, in its order. */
export function loadPods(path: string): Pod[] {
  const bytes = readSmallFile(path, MAX_ROSTER_SIZE);
  const encoding = foreignEncodingOf(bytes);
  if (encoding) tell(`${path} ${savedAsText(encoding)}; its names are read as they were typed`);
  try {
    const pods = readPods(iniOf(bytes, encoding));
    for (const { doubt } of pods) if (doubt) tell(`${path}: ${doubt}`);
    return pods;
  } catch (error) {
    throw error instanceof RosterError ? new UsageError(`${path}: ${error.message}`) : error;
  }
}

export function loadRoster(path: string | undefined): Roster {
  return path === undefined ? BASE_ROSTER : rosterOf(loadPods(path));
}
