import {
  chmodSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { OutputFile, saveFile } from "../../src/cli/output-file.js";
import { podwire, scratch, scratchFile } from "../support/cli.js";

const MISSION = "captures/l4/mission.pcapng";
const [capture, egg, schema] = [MISSION, "captures/l4/eggs/cavern.egg", "docs/examples/telemetry.yaml"].map((path) =>
  readFileSync(path),
);
const hasLinks = process.platform !== "win32";
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
const read = (path: string) => readFileSync(path, "utf8");

const KEPT = [
  ["a pcapng", capture],
  ["gzip", gzipSync(capture)],
  ["xz", Buffer.from("fd377a585a000004e6d6b446", "hex")],
  ["bzip2", Buffer.from("425a6839314159265359019a", "hex")],
  ["a snoop capture", Buffer.from("snoop\0\0\0\0\0\0\x02")],
  ["an egg", egg],
  ["an egg with NUL line ends", Buffer.from(egg.toString("latin1").replaceAll("\r\n", "\0"), "latin1")],
  ["an egg from PowerShell", utf16(egg.toString("latin1"))],
  ["a roster", Buffer.from("; the venue\r\n\r\n[NetworkEndpoint::Cockpit::Puck]\r\n")],
  ["a YAML schema", schema],
  ["a JSON schema", Buffer.from('{"version": 1, "protocols": [\n {"name": "x"}]}')],
] as const;

test.each(KEPT)("%s is not replaced, whatever its name", (_, content) => {
  const path = scratchFile("notes.txt", content);
  expect(() => saveFile(path, "new")).toThrow("will not be overwritten");
  expect(readFileSync(path)).toEqual(content);
});

test.each(["a.pcapng", "A.PCAP", "ring.pcap12", "a.pcap.xz", "a.egg", "a.map"])("no text is written as %s", (name) => {
  const folder = scratch();
  expect(() => saveFile(join(folder, name), "text")).toThrow("is named like");
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  ["decode", MISSION, "--color", "always"],
  ["decode", MISSION, "--format", "json"],
  ["summary", MISSION, "--format", "json"],
  ["egg", "show", "captures/l4/eggs/cavern.egg"],
  ["lua"],
  ["report", MISSION],
])("what %s %s wrote can be replaced", (...words) => {
  const path = join(scratch(), "out");
  podwire([...words, "-o", path]);
  expect(read(path)).not.toBe("");
  saveFile(path, "new");
  expect(read(path)).toBe("new");
});

test("text is replaced only by the whole of the new text", () => {
  const path = scratchFile("out.txt", utf16("old"));
  const [dropped, finished] = [new OutputFile(path, "text", true), new OutputFile(path)];
  for (const file of [dropped, finished]) file.write(Buffer.from("new"));
  dropped.discard();
  expect(readFileSync(path)).toEqual(utf16("old"));
  finished.finish();
  expect([read(path), readdirSync(dirname(path))]).toEqual(["new", ["out.txt"]]);
});

test("a capture that appears while the command runs is kept", () => {
  const path = join(scratch(), "out");
  const file = new OutputFile(path);
  file.write(Buffer.from("new"));
  writeFileSync(path, capture);
  expect(() => file.finish()).toThrow("is a capture");
  file.discard();
  expect([readFileSync(path), readdirSync(dirname(path))]).toEqual([capture, ["out"]]);
});

test("a new timeline can be read as it grows", () => {
  const path = join(scratch(), "live.txt");
  const file = new OutputFile(path, "text", true);
  file.write(Buffer.from("so far"));
  expect(read(path)).toBe("so far");
  file.finish();
});

test("a schema or an egg may be written again only with the same content", () => {
  const path = scratchFile("mine.txt", "notes");
  saveFile(path, "notes", "schema");
  for (const kind of ["schema", "egg"] as const) expect(() => saveFile(path, "other", kind)).toThrow("exists");
});

test("a place that cannot be written is refused before any work", () => {
  const folder = scratch();
  mkdirSync(join(folder, "sub"));
  expect(() => new OutputFile(join(folder, "absent/out.txt"))).toThrow("no such file or directory");
  expect(() => new OutputFile(join(folder, "sub"))).toThrow("it is a folder");
});

test("a command that fails leaves the old file, and no other", () => {
  const path = scratchFile("out.txt", "old");
  for (const captures of [["README.md"], [MISSION, "README.md"]]) {
    expect(podwire(["decode", ...captures, "-o", path]).status).toBe(2);
    expect([read(path), readdirSync(dirname(path))]).toEqual(["old", ["out.txt"]]);
  }
});

describe.runIf(hasLinks)("behind a link", () => {
  test.each(["mine.egg", "mine.yaml", "absent.egg"])("%s is safe", (name) => {
    const folder = scratch();
    for (const kept of ["mine.egg", "mine.yaml"]) writeFileSync(join(folder, kept), "the user's work");
    symlinkSync(name, join(folder, "first"));
    symlinkSync("first", join(folder, "out.txt"));
    expect(() => saveFile(join(folder, "out.txt"), "new")).toThrow("choose another name");
  });

  test("a file's other name keeps its content", () => {
    const path = scratchFile("mine.egg", "the user's work");
    linkSync(path, `${path}.txt`);
    saveFile(`${path}.txt`, "new");
    expect(read(path)).toBe("the user's work");
  });

  test("text is replaced where it lies, and stays private", () => {
    const path = scratchFile("real.txt", "old");
    chmodSync(path, 0o600);
    const link = join(scratch(), "out.txt");
    symlinkSync(path, link);
    saveFile(link, "new");
    expect([read(path), statSync(path).mode & 0o777]).toEqual(["new", 0o600]);
  });
});
