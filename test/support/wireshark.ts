import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import type { Frame } from "../../src/capture/frame.js";
import { grouped } from "../../src/schema/grouped.js";
import { IS_FULL_RUN } from "./cases.js";
import { pcapngFile } from "./files.js";
import { hasProgram } from "./programs.js";

/** A frame's Info column, and the values of the fields that were asked for. */
export interface Dissected {
  number: number;
  info: string;
  values: Record<string, string[]>;
}

export type Wireshark = (
  plugin: string,
  capture: Uint8Array,
  fields: string[],
  preferences?: Record<string, string>,
) => Promise<Dissected[]>;

export const hasTshark = hasProgram("tshark");

export function tsharkOutput(plugin: string, capture: Uint8Array, words: string[]) {
  const home = mkdtempSync(join(tmpdir(), "podwire-wireshark-"));
  writeFileSync(join(home, "podwire.lua"), plugin);
  writeFileSync(join(home, "capture"), capture);
  const options = {
    cwd: home,
    env: { ...process.env, HOME: home, APPDATA: home, WIRESHARK_APPDATA: undefined },
    encoding: "utf8",
    maxBuffer: 1 << 30,
  } as const;
  const done = spawnSync("tshark", ["-nr", "capture", "-X", "lua_script:podwire.lua", ...words], options);
  rmSync(home, { recursive: true });
  return { stdout: done.stdout, stderr: done.stderr.replace(/^(Running as user|.* cut short ).*\n/gm, "") };
}

export function runTshark(plugin: string, capture: Uint8Array, words: string[]) {
  const { stdout, stderr } = tsharkOutput(plugin, capture, words);
  // tshark exits 0 after a Lua error.
  expect(stderr).toBe("");
  return stdout;
}

function tshark(...passes: string[]): Wireshark {
  return async (plugin, capture, fields, preferences = {}) => {
    const names = [...fields, "_ws.lua.error", "_ws.col.Info"].flatMap((name) => ["-e", name]);
    const settings = Object.entries(preferences).flatMap(([name, value]) => ["-o", `${name}:${value}`]);
    const rows = JSON.parse(runTshark(plugin, capture, [...passes, ...settings, "-T", "json", ...names]));
    return rows.map(({ _source: { layers } }: { _source: { layers: Dissected["values"] } }, index: number) => {
      if (layers["_ws.lua.error"]) throw new Error(`frame ${index + 1}: a Lua error`);
      return { number: index + 1, info: (layers["_ws.col.Info"] ?? layers["_ws.col.info"])?.[0] ?? "", values: layers };
    });
  };
}

// biome-ignore lint/suspicious/noExplicitAny: Wiregasm's module has no types
type Untyped = any;
const items = (vector: Untyped): Untyped[] => Array.from({ length: vector.size() }, (_, n) => vector.get(n));
const instances = new Map<string, Promise<Untyped>>();
let instancesOwner: string | undefined;

async function loadWiregasm(plugin: string) {
  const require = createRequire(import.meta.url);
  const folder = dirname(require.resolve("@goodtools/wiregasm"));
  const errors: string[] = [];
  const ignore = () => undefined;
  const handleStatus = (type: number, text: string) => type === 2 && errors.push(text);
  const library = await require(join(folder, "wiregasm.js"))({
    locateFile: (name: string) => join(folder, name),
    print: ignore,
    printErr: ignore,
    handleStatus,
  });
  library.FS.writeFile("/plugins/podwire.lua", plugin);
  library.init();
  expect(errors).toEqual([]);
  return library;
}

const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function unquote(literal: string) {
  const character = (_: string, code: string) =>
    code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
  return literal.startsWith('"') ? literal.slice(1, -1).replace(/\\(x..|.)/g, character) : literal;
}

/** Wireshark 4.4 with Lua 5.4. Loading is the first pass, and reading each frame is a revisit. */
const wiregasm: Wireshark = async (plugin, capture, fields, preferences = {}) => {
  // Wireshark tries first the heuristic that matched last, so each test file starts afresh.
  const { testPath } = expect.getState();
  if (testPath !== instancesOwner) instances.clear();
  instancesOwner = testPath;
  const key = JSON.stringify([plugin, preferences]);
  if (!instances.has(key)) instances.set(key, loadWiregasm(plugin));
  const library = await instances.get(key);
  for (const [name, value] of Object.entries(preferences))
    expect(library.setPref(...name.split("."), value).code).toBe(0);
  library.applyPreferences();
  library.FS.writeFile("/capture", capture);
  const session = new library.DissectSession("/capture");
  session.load();
  const wanted = new Set(fields);
  const frames = items(session.getFrames("", 0, 0).frames).map(({ number, columns }) => {
    const values: Dissected["values"] = {};
    const visit = ({ filter, label, tree }: Untyped) => {
      if (label.startsWith("Lua Error")) throw new Error(`frame ${number}: ${label}`);
      const [, name, literal = ""] = /^(\S*)(?: == (.*))?$/s.exec(filter) ?? [];
      if (wanted.has(name)) values[name] = [...(values[name] ?? []), unquote(literal)];
      items(tree).forEach(visit);
    };
    items(session.getFrame(number).tree).forEach(visit);
    return { number, info: items(columns).at(-1), values };
  });
  session.delete();
  return frames;
};

/** The frames that each filter matches in Wireshark 4.4. */
export async function wiregasmFrames(plugin: string, capture: Uint8Array, filters: string[]): Promise<number[][]> {
  const library = await loadWiregasm(plugin);
  library.FS.writeFile("/capture", capture);
  const session = new library.DissectSession("/capture");
  session.load();
  const found = filters.map((filter) => items(session.getFrames(filter, 0, 0).frames).map(({ number }) => number));
  session.delete();
  return found;
}

if (!hasTshark) console.warn("tshark was not found, so the plugin is tested only in Wiregasm");

export const WIRESHARKS: [name: string, dissect: Wireshark][] = [["Wiregasm", wiregasm]];
if (hasTshark) WIRESHARKS.push(["tshark in one pass", tshark()], ["tshark in two passes", tshark("-2")]);

/** For long runs. Wiregasm covers revisits, so tshark's second pass is left to CI. */
export const WIRESHARKS_FOR_LONG_RUNS = IS_FULL_RUN ? WIRESHARKS : WIRESHARKS.slice(0, 2);

/** Where a link type has its IP header. */
const IP_OFFSETS = new Map([
  [0, 4],
  [1, 14],
  [113, 16],
  [276, 20],
]);

/** Adds to one half of each IPv4 address what it takes from the other, which leaves every checksum as it is. */
function moved({ bytes, start, capturedLength, linkType }: Frame, shift: number) {
  const copy = Buffer.from(bytes.subarray(start, start + capturedLength));
  const ipAt = IP_OFFSETS.get(linkType) as number;
  if (copy.length < ipAt + 20 || copy[ipAt] !== 0x45) return copy;
  for (const at of [ipAt + 12, ipAt + 16]) {
    copy.writeUint16BE((copy.readUint16BE(at) + shift) % 0xffff, at);
    copy.writeUint16BE((copy.readUint16BE(at + 2) + 0xffff - shift) % 0xffff, at + 2);
  }
  return copy;
}

/**
 * Dissects many captures in one run for each link type, since Wireshark is slow to start. Each gets IP addresses of its
 * own, or Wireshark would take its segments for resends of another's.
 */
export async function dissectEach(
  captures: readonly Frame[][],
  dissect: (capture: Uint8Array) => Promise<Dissected[]>,
): Promise<Dissected[][]> {
  const results = captures.map((): Dissected[] => []);
  // Wireshark stops reading at a length that is out of its bounds.
  const all = captures
    .flatMap((frames, index) => frames.map((frame) => ({ frame, index })))
    .filter(({ frame }) => IP_OFFSETS.has(frame.linkType) && frame.wireLength < 2 ** 31);
  for (const [linkType, group] of grouped(all, ({ frame }) => frame.linkType)) {
    const frames = group.map(({ frame, index }) => ({
      bytes: moved(frame, index),
      wireLength: frame.wireLength,
      ...frame.time,
    }));
    const shown = await dissect(pcapngFile(frames, { linkType }));
    expect(shown).toHaveLength(frames.length);
    for (const [n, { index }] of group.entries()) results[index].push(shown[n]);
  }
  return results;
}

export const column = (frames: Dissected[], name: string) => frames.flatMap(({ values }) => values[name] ?? []);
export const framesWith = (frames: Dissected[], name: string) =>
  frames.flatMap(({ values }, index) => (values[name] ? [index + 1] : []));
export const bytesIn = (frames: Dissected[], name: string) =>
  column(frames, name).map((hex) => new Uint8Array(Buffer.from(hex.replaceAll(":", ""), "hex")));
