import { expect, test } from "vitest";
import { podwire } from "../support/cli.js";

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
  const run = podwire(["decode", "captures/l4/mission.pcapng", ...words]);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("only once") });
});
