import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, podwire, scratch, scratchFile } from "../support/cli.js";
import { pcapFile } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, Wire } from "../support/l4.js";

const MISSION = "captures/l4/mission.pcapng";
const isWindows = process.platform === "win32";

/** Enough for extract to start its second thread, and then one egg that is larger than the others. */
function manyEggs() {
  const eggs = [...Array.from({ length: 200 }, (_, n) => makeEgg(50_000 + n, n)), makeEgg(400_000)];
  const wire = new Wire();
  const frames = [...wire.open(), ...eggs.flatMap((egg) => wire.send(CONSOLE, eggChunks(egg)))];
  return { eggs: eggs.map((egg) => Buffer.from(egg).toString()), capture: scratchFile("eggs.pcap", pcapFile(frames)) };
}

const contentsOf = (folder) => readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));

test("with its second thread, extract saves every egg and lists them in order", () => {
  const { eggs, capture } = manyEggs();
  const run = podwire(["extract", capture, "-o", scratch(), "--format", "json"]);
  expect(run.status).toBe(0);
  expect(run.json().map(({ files }) => eggs.indexOf(readFileSync(files[0], "utf8")))).toEqual([...eggs.keys()]);
});

describe.skipIf(isWindows)("a disk that fills up", () => {
  test("leaves only whole eggs, and one line", () => {
    const { eggs, capture } = manyEggs();
    const folder = scratch();
    // The shell's limit on a file's size fails a write part-way, as a full disk does.
    const words = ['ulimit -f 200; exec "$@"', "sh", process.execPath, BIN, "extract", capture, "-o", folder];
    const run = spawnSync("sh", ["-c", ...words], { encoding: "utf8" });
    expect(run).toMatchObject({ status: 2, stderr: expect.stringMatching(/^podwire: cannot save in [^\n]+\n$/) });
    expect(
      contentsOf(folder)
        .map((text) => eggs.indexOf(text))
        .sort((a, b) => a - b),
    ).toEqual([...eggs.keys()].slice(0, -1));
    expect(
      run.stdout
        .trim()
        .split("\n")
        .filter((line) => line.startsWith("frame")),
    ).toHaveLength(eggs.length - 1);
  });

  test.runIf(existsSync("/dev/full")).each([
    ["decode", MISSION, "-o"],
    ["check", MISSION, "-o"],
    ["summary", MISSION, "-o"],
    ["report", MISSION, "-o"],
    ["discover", "captures/l4/unknown-messages.pcapng", "--draft"],
    ["lua", "-o"],
    ["relay", "--listen", "0", "--record"],
  ])("stops %s with one line", (...words) => {
    const run = podwire([...words, "/dev/full"], { timeout: 20_000 });
    expect(run).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^(.*listening.*\n)?podwire: [^\n]+no space left on device\n$/),
    });
  });
});

test.skipIf(isWindows).each([
  ["extract", ""],
  ["decode", "timeline.txt"],
  ["report", "report.html"],
])("a read-only folder stops %s with one line", (command, name) => {
  const folder = scratch();
  chmodSync(folder, 0o555);
  // Root may write anywhere, so it gives up its rights once Node has started.
  const dropRights = scratchFile("user.cjs", "if (process.getuid() === 0) process.setuid(65534);");
  const words = ["--require", dropRights, BIN, command, "-", "-o", join(folder, name)];
  const run = spawnSync(process.execPath, words, { input: readFileSync(MISSION), encoding: "utf8" });
  expect(run).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^podwire: cannot [^\n]+permission denied\n$/),
  });
});
