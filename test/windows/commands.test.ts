// The built command on Windows' own Node, under Wine. WINDOWS_NODE names a node.exe; .ci/run fetches one.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { BIN, podwire } from "../support/cli.js";
import { bytesOf, pcapngFile, readFrames } from "../support/files.js";
import { hasProgram } from "../support/programs.js";

const { WINDOWS_NODE, CI } = process.env;
if (CI && !WINDOWS_NODE) throw new Error("CI needs WINDOWS_NODE, which .ci/run should have set");

const MISSION = "captures/l4/mission.pcapng";
const EGG = readFileSync("captures/l4/eggs/cavern.egg");
const WORK = "C:\\work é";

/** Each names the same ring buffer, from the folder beside it. */
const WILDCARDS = [
  ["D:\\caps\\ring_*.pcapng", WORK],
  ["d:/caps/ring_?.pcapng", WORK],
  ["c:\\work é\\caps\\ring_*.pcapng", WORK],
  ["c:\\work é\\caps\\ring_*.pcapng", "D:\\"],
  ["\\\\server\\share\\caps\\ring_*.pcapng", WORK],
  ["\\caps\\ring_*.pcapng", "D:\\caps"],
  ["D:caps\\RING_*.pcapng", WORK],
  ["..\\c*\\ring_*.pcapng", `${WORK}\\project`],
  ["\\\\?\\D:\\caps\\ring_*.pcapng", WORK],
];

/** These must print what they print here. */
const PRINTING = [
  ["decode", "mission.pcapng"],
  ["decode", "mission.pcapng.gz", "--format", "json", "-Y", "l4.applicationState != 1"],
  ["decode", "thor.pcapng", "--format", "csv"],
  ["check", "mission.pcapng"],
  ["summary", "thor.pcapng"],
  ["discover", "mission.pcapng"],
  ["compare", "mission.pcapng", "mission.pcapng.gz"],
  ["egg", "show", "cavern.egg"],
  ["lua"],
];

const PLAN = {
  ...Object.fromEntries(
    WILDCARDS.map(([path, cwd], n) => [`wildcard ${n}`, { words: ["extract", path, "-o", `D:\\out${n}`], cwd }]),
  ),
  ...Object.fromEntries(PRINTING.map((words) => [words.join(" "), { words, cwd: WORK }])),
  piped: { words: ["decode", "-"], cwd: WORK, input: `${WORK}\\mission.pcapng` },
  "decode to NUL": { words: ["decode", "mission.pcapng", "-o", "NUL"], cwd: WORK },
  "extract to NUL": { words: ["extract", "mission.pcapng", "-o", "nul"], cwd: WORK },
  "decode to CON": { words: ["decode", "mission.pcapng", "-o", "con"], cwd: WORK },
  "over text": { words: ["decode", "mission.pcapng", "-o", "old.txt"], cwd: WORK },
  "over an egg": { words: ["decode", "mission.pcapng", "-o", "CAVERN.EGG"], cwd: WORK },
  cut: { words: ["cut", "mission.pcapng", "-Y", "l4.egg", "-o", "D:\\egg.pcapng"], cwd: WORK },
  report: { words: ["report", "mission.pcapng", "-o", "D:\\report.html"], cwd: WORK },
  project: { words: ["decode", "..\\unknown.pcapng"], cwd: `${WORK}\\project` },
};

describe.runIf(WINDOWS_NODE && hasProgram("wine"))("on Windows' Node", () => {
  let [root, work, driveD] = ["", "", ""];
  let results: Record<string, { status: number; stdout: string; stderr: string }>;

  function wine(program: string, ...words: string[]) {
    const settings = { WINEPREFIX: join(root, "prefix"), WINEDEBUG: "-all", WINEDLLOVERRIDES: "mscoree,mshtml=" };
    const env = { ...process.env, ...settings, LANG: "C.UTF-8", FORCE_COLOR: undefined, NO_COLOR: undefined };
    return spawnSync(program, words, { env, stdio: "ignore" }).status;
  }

  function writeRing(folder: string) {
    const frames = readFrames(readFileSync(MISSION)).frames.map((frame) => ({ bytes: bytesOf(frame), ...frame.time }));
    mkdirSync(join(folder, "caps"), { recursive: true });
    writeFileSync(join(folder, "caps/ring_1.pcapng"), pcapngFile(frames.slice(0, 25)));
    writeFileSync(join(folder, "caps/ring_2.pcapng"), pcapngFile(frames.slice(25)));
  }

  beforeAll(() => {
    root = mkdtempSync(join(tmpdir(), "podwire-wine-"));
    [work, driveD] = [join(root, "prefix/drive_c/work é"), join(root, "d")];
    // Node refuses to start on the older Windows that Wine claims to be.
    expect([wine("wineboot", "-i"), wine("wine", "winecfg", "-v", "win10")]).toEqual([0, 0]);
    for (const folder of [work, driveD]) writeRing(folder);
    const devices = join(root, "prefix/dosdevices");
    mkdirSync(join(devices, "unc/server"), { recursive: true });
    rmSync(join(devices, "d:"), { force: true });
    for (const link of ["d:", "unc/server/share"]) symlinkSync(driveD, join(devices, link));

    cpSync(MISSION, join(work, "mission.pcapng"));
    cpSync("captures/l4/unknown-messages.pcapng", join(work, "unknown.pcapng"));
    cpSync("captures/netchan/two-players-relay.pcapng", join(work, "thor.pcapng"));
    cpSync("docs/examples/telemetry.yaml", join(work, "project/schemas/mine.yaml"));
    writeFileSync(join(work, "project/podwire.yaml"), "\ufeffschemas:\r\n  - schemas\\mine.yaml\r\n");
    writeFileSync(join(work, "mission.pcapng.gz"), gzipSync(readFileSync(MISSION)));
    writeFileSync(join(work, "cavern.egg"), EGG);
    writeFileSync(join(work, "old.txt"), "old");
    writeFileSync(join(driveD, "plan.json"), JSON.stringify(PLAN));

    const [driver, bin] = [resolve("test/windows/driver.cjs"), BIN].map((path) => `Z:${path.replaceAll("/", "\\")}`);
    expect(wine("wine", String(WINDOWS_NODE), driver, bin, "D:\\plan.json", "D:\\results.json")).toBe(0);
    results = JSON.parse(readFileSync(join(driveD, "results.json"), "utf8"));
  }, 600_000);

  afterAll(() => {
    wine("wineserver", "-k");
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  test.each(WILDCARDS.map(([path, cwd], n) => ({ path, cwd, n })))("extract finds $path from $cwd", ({ n }) => {
    expect(results[`wildcard ${n}`]).toMatchObject({ status: 0, stderr: "" });
    const folder = join(driveD, `out${n}`);
    expect(readdirSync(folder).map((name) => readFileSync(join(folder, name)))).toEqual([EGG]);
  });

  test.each(PRINTING)("%s %s prints the same as here", (...words) => {
    const { status, stdout, stderr } = podwire(words, { cwd: work });
    expect(stdout).not.toBe("");
    expect(results[words.join(" ")]).toEqual({ status, stdout, stderr });
  });

  test("a capture can come through a pipe", () => {
    expect(results.piped.stdout).toBe(results["decode mission.pcapng"].stdout);
  });

  test("-o NUL makes no file", () => {
    expect(results["decode to NUL"]).toMatchObject({ status: 0, stdout: "" });
    expect([results["extract to NUL"].status, results["decode to CON"].status]).toEqual([0, 2]);
    expect(readdirSync(work).filter((name) => /nul|con|podwire/i.test(name))).toEqual([]);
  });

  test("-o replaces text, and no egg", () => {
    expect(readFileSync(join(work, "old.txt"), "utf8")).toBe(results["decode mission.pcapng"].stdout);
    expect([results["over an egg"].status, readFileSync(join(work, "cavern.egg"))]).toEqual([2, EGG]);
  });

  test("cut and report write to another drive", () => {
    expect([results.cut.status, results.report.status]).toEqual([0, 0]);
    expect(podwire(["extract", join(driveD, "egg.pcapng")]).stdout).toContain(`${EGG.length} bytes`);
    expect(readFileSync(join(driveD, "report.html"), "utf8")).toContain("</html>");
  });

  test("podwire.yaml, as Notepad saves it, names a schema", () => {
    expect(results.project.stdout).toContain("Position");
  });
});
