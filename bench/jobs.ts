import { deepStrictEqual } from "node:assert";
import type { Capture, Profile } from "./captures.js";
import { shell } from "./measure.js";

const PODWIRE = "node dist/cli/podwire.cjs";

export interface Setting {
  readonly capture: Capture;
  /** An empty folder, quoted for the shell. */
  readonly folder: string;
}

export interface Job {
  readonly name: string;
  readonly profiles: readonly Profile[];
  readonly command: (setting: Setting) => string;
  readonly peer: keyof typeof PEERS;
  /** Throws unless the command gives the right answer. */
  readonly check: (command: string, setting: Setting) => void;
}

export const PEERS = {
  tcpdump: ({ capture }: Setting): string => `tcpdump -nr ${capture.path}`,
  tcpflow: ({ capture, folder }: Setting): string => `tcpflow -r ${capture.path} -o ${folder}`,
};

function hasEveryMessage(pattern: string): Job["check"] {
  return (command, { capture }) =>
    deepStrictEqual(Number(shell(`${command} | LC_ALL=C grep -cE '${pattern}'`)), capture.messages);
}

function hasEveryEgg(command: string, { capture, folder }: Setting): void {
  const hashes = `find ${folder} -name '*.egg' -exec sha256sum {} + | cut -c1-64 | sort | tr -d '\\n' | sha256sum`;
  deepStrictEqual(shell(`${command} >/dev/null; ${hashes}`).slice(0, 64), capture.sha256OfSortedEggHashes);
}

const NAMES = "(StateQuery|StateResponse|ReceiveEggFile|Welcome|Map|MapEnd|Chat|Input|State)";

function decode(format: string, pattern: string): Job {
  const command = ({ capture }: Setting): string => `${PODWIRE} decode ${capture.path} --format ${format}`;
  return {
    name: `decode ${format}`,
    profiles: ["polls", "eggs", "thor"],
    command,
    peer: "tcpdump",
    check: hasEveryMessage(pattern),
  };
}

export const JOBS: readonly Job[] = [
  decode("text", ` ${NAMES} `),
  decode("json", `"message":"${NAMES}"`),
  decode("csv", `,${NAMES},`),
  {
    name: "extract",
    profiles: ["eggs"],
    command: ({ capture, folder }) => `${PODWIRE} extract ${capture.path} -o ${folder}`,
    peer: "tcpflow",
    check: hasEveryEgg,
  },
];
