import { cpSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { podwire, scratch } from "../support/cli.js";

const CAPTURE = resolve("captures/l4/unknown-messages.pcapng");
const roster = (name: string) => `[NetworkEndpoint::Cockpit::${name}]\r\naddress=200.0.0.113\r\n`;

function decodeWith(project: string | Uint8Array, ...words: string[]) {
  const cwd = scratch();
  cpSync("docs/examples/telemetry.yaml", join(cwd, "schemas/mine.yaml"));
  writeFileSync(join(cwd, "Console.ini"), roster("Vulture"));
  writeFileSync(join(cwd, "other.ini"), roster("Raven"));
  writeFileSync(join(cwd, "podwire.yaml"), project);
  return podwire(["decode", CAPTURE, ...words], { cwd });
}

const BOTH = "schemas: [schemas/mine.yaml]\nroster: Console.ini\n";

test.each([
  ["as documented", BOTH],
  [
    "from PowerShell",
    Buffer.from("\ufeffschema: schemas\\mine.yaml\r\nroster: Console.ini # the venue\r\n", "utf16le"),
  ],
])("podwire.yaml, %s, names the schemas and the roster", (_, project) => {
  expect(decodeWith(project)).toMatchObject({ stderr: "", stdout: expect.stringMatching(/Vulture .* Position/) });
});

test("the command line overrules it, and may name its schema again", () => {
  const run = decodeWith(BOTH, "--roster", "other.ini", "--schema", "./schemas/mine.yaml");
  expect(run.stdout).toMatch(/Raven .* Position/);
});

test.each([["# nothing yet\n"], ["schemas:\nroster:\n"], [BOTH, "--no-project"]])("%j changes nothing", (...words) => {
  const { stdout } = decodeWith(...(words as [string]));
  expect([stdout.includes("Puck"), stdout.includes("Position")]).toEqual([true, false]);
});

test.each([
  ["roster: Console.ini\nshemas: x", "podwire.yaml:2: unknown key shemas"],
  ["schemas:\n  - schemas/mine.yaml\n  - gone.yaml", "podwire.yaml:3: gone.yaml: no such file"],
  ['roster: "C:\\pods\\Console.ini"', "without double quotes"],
  ["roster: [a, b]", "roster takes one file"],
  ["mine.yaml", "write schemas: [mine.yaml]"],
  ["version: 1\nprotocols: []", "this is a schema"],
])("%j gets one clear line", (project, message) => {
  const run = decodeWith(project);
  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(run.stderr).toMatch(/^podwire: podwire\.yaml:\d: [^\n]+\n$/);
});

test("schema check takes the file that podwire.yaml names, and heeds --without", () => {
  const cwd = scratch();
  const protocol = "name: l4, on: { udp: [9] }, endian: big, messages: [{ name: M, fields: [{ name: x, type: u8 }] }]";
  writeFileSync(join(cwd, "own-l4.yaml"), `{ version: 1, protocols: [{ ${protocol} }] }`);
  expect.soft(podwire(["schema", "check", "own-l4.yaml", "--without", "l4"], { cwd }).stderr).toBe("");
  cpSync("docs/examples/telemetry.yaml", join(cwd, "mine.yaml"));
  writeFileSync(join(cwd, "podwire.yaml"), "schemas: [mine.yaml]");
  expect(podwire(["schema", "check", "./mine.yaml"], { cwd })).toMatchObject({ status: 0, stderr: "" });
});
