// Each check throws unless a command gives the capture's right answer.
import { deepStrictEqual, match, ok } from "node:assert";
import type { Capture } from "./captures.js";
import { shell } from "./measure.js";

export interface Setting {
  readonly capture: Capture;
  /** An empty folder, quoted for the shell. */
  readonly folder: string;
}

export type Check = (command: string, setting: Setting) => void;

/** The messages that a capture's answers count. */
export const NAMES = "(StateQuery|StateResponse|ReceiveEggFile|Welcome|Map|MapEnd|Chat|Input|State)";

function countLines(command: string, pattern: string): number {
  return Number(shell(`${command} | LC_ALL=C grep -cE '${pattern}'`));
}

export function hasEveryMessage(pattern: string): Check {
  return (command, { capture }) => deepStrictEqual(countLines(command, pattern), capture.messages);
}

/** For captures whose answers count every message. */
export const showsEveryMessage: Check = (command, setting) =>
  hasEveryMessage('"kind":"message"')(`${command} --format json`, setting);

export const keepsEveryMessage: Check = (command, setting) =>
  hasEveryMessage(` ${NAMES} `)(`${command} && node dist/cli/podwire.cjs decode ${setting.folder}/*`, setting);

/** The filter keeps what grep keeps of the whole timeline. */
export function keepsOnly(pattern: string): Check {
  return (command) => deepStrictEqual(countLines(command, "."), countLines(command.replace(/-Y .*/, ""), pattern));
}

export function printsCountOf(what: "frames" | "messages"): Check {
  return (command, { capture }) => deepStrictEqual(Number(shell(command)), capture[what]);
}

export function prints(pattern: RegExp): Check {
  return (command) => match(shell(`${command} 2>&1 | tail -c 100000`), pattern);
}

export const hasEveryEgg: Check = (command, { capture, folder }) => {
  const hashes = `find ${folder} -name '*.egg' -exec sha256sum {} + | cut -c1-64 | sort | tr -d '\\n' | sha256sum`;
  deepStrictEqual(shell(`${command} >/dev/null; ${hashes}`).slice(0, 64), capture.sha256OfSortedEggHashes);
};

export const summarisesEveryMessage: Check = (command, { capture }) => {
  const counts: { message: string; count: number }[] = JSON.parse(shell(`${command} --format json`)).messages;
  const counted = counts.filter(({ message }) => new RegExp(`^${NAMES}$`).test(message));
  deepStrictEqual(
    counted.reduce((sum, { count }) => sum + count, 0),
    capture.messages,
  );
};

export const writesAPage: Check = (command, { folder }) =>
  ok(countLines(`${command} && cat ${folder}/*.html`, "</html>"));
