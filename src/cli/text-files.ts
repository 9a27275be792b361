import { readFileSync, statSync } from "node:fs";
import type { Roster } from "../analysis/roster.js";
import { BASE_ROSTER, parseRoster, RosterError } from "../dissectors/l4/roster.js";
import { MAX_TRANSFER_SIZE } from "../engine/transfers.js";
import { attempt, UsageError } from "./status.js";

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

export async function textOf(bytes: Uint8Array, encoding: "macintosh" | "utf-8"): Promise<string> {
  return (await import("../input/text-file.js")).decodeTextFile(bytes, encoding);
}

export async function loadRoster(path: string | undefined): Promise<Roster> {
  if (path === undefined) return BASE_ROSTER;
  const text = await textOf(readSmallFile(path), "macintosh");
  try {
    return parseRoster(text);
  } catch (error) {
    throw error instanceof RosterError ? new UsageError(`${path}: ${error.message}`) : error;
  }
}
