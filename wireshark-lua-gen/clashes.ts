// Tells a user which names the plugin could not keep.
import { spawnSync } from "node:child_process";
import { win32 } from "node:path";
import type { Protocol } from "../src/schema/model.js";
import { FieldTable } from "./fields.js";
import { wiresharkNames } from "./names.js";

/** Wireshark's installers for Windows and macOS do not put it on the PATH. */
const TSHARKS = [
  "tshark",
  win32.join(process.env.ProgramFiles ?? "C:\\Program Files", "Wireshark", "tshark.exe"),
  "/Applications/Wireshark.app/Contents/MacOS/tshark",
];

/** The names of the installed Wireshark's protocols, without an installed plugin's; undefined if none is found. */
export function takenNames(): ReadonlySet<string> | undefined {
  for (const program of TSHARKS) {
    const { stdout, status } = spawnSync(program, ["-G", "protocols"], {
      encoding: "utf8",
      timeout: 30_000,
      maxBuffer: 1 << 24,
    });
    if (status !== 0) continue;
    const rows = stdout.split(/\r?\n/).map((line) => line.split("\t"));
    return new Set(
      rows.flatMap(([title, ...names]) =>
        title.endsWith("(podwire)") ? [] : names.slice(0, 2).map((name) => name.toLowerCase()),
      ),
    );
  }
  return undefined;
}

/** A line for each name of these protocols that is another in Wireshark, or may be. */
export function clashesOf(protocols: readonly Protocol[], taken: ReadonlySet<string> | undefined): string[] {
  return protocols.flatMap((protocol) => {
    const { name } = protocol;
    const { preferred, alternate } = wiresharkNames(protocol);
    const isTaken = preferred === undefined || taken?.has(preferred) === true;
    const prefix = isTaken ? alternate : name;
    const fields = [...new FieldTable(protocol).renamed].map(
      ([used, path]) =>
        `in Wireshark a name has one type and one meaning, so one field ${path} is called ${prefix}.${used} there`,
    );
    if (isTaken)
      return [
        `Wireshark has taken the name ${name}, so the plugin uses ${alternate}; podwire's filters accept both`,
        ...fields,
      ];
    return taken
      ? fields
      : [`if your Wireshark has a protocol ${name} already, the plugin uses ${alternate}`, ...fields];
  });
}
