import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PROTOCOLS_PAGE, withCurrentTables } from "../../scripts/protocol-tables.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { podwire } from "../support/cli.js";

const read = (path) => readFileSync(path, "utf8");
const blocksOf = (path, language) =>
  [...read(path).matchAll(/^```(\w*)\n(.*?)^```/gms)].filter((match) => match[1] === language).map((match) => match[2]);
const PAGES = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []))];

test("the protocol tables are current; npm run generate rewrites them", () => {
  const page = read(PROTOCOLS_PAGE);
  expect(page).toBe(withCurrentTables(page));
  for (const { name } of builtInProtocols()) expect(page).toContain(`<!-- generated: ${name} -->`);
});

test.each(blocksOf("docs/library.md", "js").map((code, n) => ({ code, n })))(
  "library example $n prints what its comment says",
  ({ code }) => {
    const run = spawnSync(process.execPath, ["--input-type=module"], { input: code, encoding: "utf8" });
    expect(run.stderr).toBe("");
    expect(run.stdout).toBe([...code.matchAll(/^\/\/ (.*\n)/gm)].map((match) => match[1]).join(""));
  },
);

test("every export of the library is documented", () => {
  const names = [...read("src/index.ts").matchAll(/\{(.*?)\}/gs)].flatMap((match) => match[1].match(/\w+(?=,| *$)/g));
  expect(names).toContain("readCapture");
  for (const name of names) expect(read("docs/library.md")).toMatch(new RegExp(`\\b${name}\\b`));
});

test.each(["README.md", "docs/tutorial.md"])("%s shows real output", (page) => {
  const runs = blocksOf(page, "").flatMap((block) => block.split("$ podwire ").slice(1));
  expect(runs.length).toBeGreaterThan(1);
  for (const run of runs) {
    const [command, ...shown] = run.split("\n").filter((line) => line && line !== "...");
    const { stdout, stderr } = podwire([...command.matchAll(/"(.*?)"|\S+/g)].map((word) => word[1] ?? word[0]));
    expect((stdout + stderr).split(/ *\n/)).toEqual(expect.arrayContaining(shown));
  }
});

test("the tutorial shows the schema that it runs", () => {
  expect(blocksOf("docs/tutorial.md", "yaml")).toEqual([read("docs/examples/game.yaml")]);
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map((match) =>
      match[1]
        .toLowerCase()
        .replaceAll(" ", "-")
        .replace(/[^\w-]/g, ""),
    );
  const broken = [...read(page).matchAll(/\]\(([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page;
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
