import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { podwire, scratch, scratchFile } from "../support/cli.js";

const MISSION = "captures/l4/mission.pcapng";

const completions = (...words) =>
  podwire(["--get-yargs-completions", "podwire", ...words], { env: { SHELL: "/bin/bash" } }).lines;
const COMMANDS = [...podwire(["--help"]).stdout.matchAll(/^ {2}podwire (\w+) .* {2}[A-Z]/gm)].map((match) => match[1]);

test.each([...new Set(COMMANDS)].filter((name) => name !== "completion"))("%s --help has an example", (name) => {
  expect(podwire([name, "--help"]).stdout).toMatch(new RegExp(`Examples:\\n {2}podwire ${name} `));
});

test("the shell completes commands, options and their values", () => {
  expect(podwire(["completion"], { env: { SHELL: "/bin/bash" } }).stdout).toContain("complete -o bashdefault");
  expect(completions("")).toEqual(expect.arrayContaining(["decode", "extract", "relay"]));
  expect(completions("egg", "")).toEqual(expect.arrayContaining(["show", "diff"]));
  expect(completions("decode", "--f")).toEqual(expect.arrayContaining(["--format", "--frames"]));
  expect(completions("decode", "--format", "")).toEqual(["text", "json", "csv"]);
});

test.each([
  ["-o", "a", "-o", "b"],
  ["--format", "json", "--format", "csv"],
])("a repeated %s is refused", (...words) => {
  const run = podwire(["decode", MISSION, ...words]);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("only once") });
});

test("where a file is due, completion leaves it to the shell", () => {
  expect(completions("decode", "")).toEqual([]);
  expect(completions("decode", "x", "-o", "")).toEqual([]);
  expect(completions("report", "x", "--")).not.toContain("--o");
});

test.each([
  ["help", "decode"],
  ["decode", "/?"],
])("%s %s gives the help", (...words) => {
  expect(podwire(words).stdout).toContain("podwire decode [captures..]");
});

test.each([
  [[MISSION], "podwire decode captures"],
  [["decode", MISSION, "-Y", "l4.gameID", "!=", "1"], "put a filter in quotes"],
  [["extract", MISSION, "docs"], "takes -o"],
  [["check", MISSION, "nope.pcapng"], "nope.pcapng: no such file"],
  [["decode", MISSION, "-f", "tcp"], "-f goes with -i"],
  [["decode", "docs/examples/telemetry.yaml", "--schema", MISSION], "is a capture, not a schema"],
  [["report", MISSION], "with -o FILE"],
  [["report", MISSION, "-o", "-", "--from", "9", "--to", "2"], "--from must not be later"],
  [["egg", "diff", "a.egg"], "this takes 2, and got 1"],
  [["egg", "show", "captures/l4/eggs/*.egg"], "name one"],
])("%j gets advice, and no result", (words, advice) => {
  expect(podwire(words)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(advice) });
});

test.each([
  ["a.egg", (path) => ["decode", MISSION, "-o", path]],
  ["mine.yaml", (path) => ["discover", MISSION, "-o", path]],
  ["mine.json", (path) => ["lua", "--schema", path, "-o", path]],
  ["mission.txt", (path) => ["egg", "show", path, "-o", path]],
])("-o leaves %s alone", (name, wordsFor) => {
  const path = scratchFile(name, "the user's work");
  expect(podwire(wordsFor(path))).toMatchObject({ status: 2, stderr: expect.stringContaining("not be overwritten") });
  expect(readFileSync(path, "utf8")).toBe("the user's work");
});

test("a run with nothing to draft or to record does not block the next", () => {
  const [draft, recording] = ["mine.yaml", "cap.pcapng"].map((name) => join(scratch(), name));
  podwire(["discover", "captures/l4/refused.pcapng", "--draft", draft]);
  expect(podwire(["discover", MISSION, "--draft", draft])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("wrote"),
  });
  const refused = () => podwire(["console", "127.0.0.1:1", "--record", recording]).stderr;
  expect([refused(), refused()]).toEqual([expect.stringContaining("refused"), expect.stringContaining("refused")]);
});
