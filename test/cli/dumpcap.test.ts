import { chmodSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { podwire, scratchFile, soon, start } from "../support/cli.js";

const MISSION = resolve("captures/l4/mission.pcapng");
const STATISTICS =
  "Packets received/dropped on interface 'eth0': 55/12 (pcap:12/dumpcap:0/flushed:0/ps_ifdrop:0) (82.1%)";

/** An environment in which dumpcap is this script. */
function withDumpcap(script: string) {
  const start = `#!${process.execPath}\nconst fs = require("fs"); const capture = fs.readFileSync(${JSON.stringify(MISSION)});`;
  const path = scratchFile("dumpcap", `${start} console.error("Capturing on 'eth0'\\nFile: -"); ${script}`);
  chmodSync(path, 0o755);
  return { PATH: dirname(path) + delimiter + process.env.PATH };
}

describe.skipIf(process.platform === "win32")("-i, when dumpcap", () => {
  test("cannot start, gives all of its advice", () => {
    const advice = `You do not have permission. ${"Please check that you have the rights. ".repeat(20)}See the last words.`;
    const env = withDumpcap(`console.error(${JSON.stringify(`dumpcap: ${advice}`)}); process.exit(1);`);
    expect(podwire(["check", "-i", "eth0"], { env })).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(advice),
    });
  });

  test.each([
    [
      "reports an error and exits 0",
      'console.error("dumpcap: The network adapter is no longer running.")',
      "no longer running",
    ],
    ["is killed", 'process.kill(process.pid, "SIGKILL")', "SIGKILL"],
  ])("%s, gives the results so far and no all-clear", (_, ending, cause) => {
    const env = withDumpcap(`fs.writeSync(1, capture.subarray(0, 12282)); ${ending}`);
    const run = podwire(["summary", "-i", "eth0"], { env });
    expect(run).toMatchObject({ status: 1, stdout: expect.stringContaining(cause) });
    expect(run.stdout).toContain("cavern");
    expect(run.stdout).not.toContain("No problems found");
  });

  test("is stopped, reads its last packets and reports its drops", async () => {
    const last = `fs.writeSync(1, capture.subarray(1000)); console.error(${JSON.stringify(STATISTICS)}); process.exit();`;
    const waiting = `process.on("SIGTERM", () => setTimeout(() => { ${last} }, 100)); setInterval(() => {}, 1000);`;
    const run = start(["decode", "-i", "eth0"], withDumpcap(`${waiting} fs.writeSync(1, capture.subarray(0, 1000));`));
    await soon(() => expect(run.stdout).toContain("StateQuery"));
    run.child.kill("SIGINT");
    expect([await run.exited, run.stdout]).toEqual([1, podwire(["decode", MISSION]).stdout]);
    expect(run.stderr).toMatch(/^podwire: [^\n]*dropped 12 packets[^\n]*\n$/);
  });
});
