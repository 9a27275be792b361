import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, createWriteStream, readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { podwire, scratch, scratchFile, soon, start } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { query, Wire } from "../support/l4.js";

const mission = readFileSync("captures/l4/mission.pcapng");
/** Ends inside a block, after the egg. */
const HEAD = 12282;

// Windows cannot send Ctrl-C to a child.
describe.skipIf(process.platform === "win32")("while the input stays open", () => {
  test("a message is printed, even one from mid-stream, and Ctrl-C exits cleanly", async () => {
    const run = start(["decode", "-"]);
    run.child.stdin.write(pcapngFile(new Wire().poll()));
    await soon(() => expect(run.stdout).toContain("StateResponse"));
    run.child.kill("SIGINT");
    expect([await run.exited, run.stderr]).toEqual([0, ""]);
  });

  test("an egg is saved as it completes, from a named pipe too", async () => {
    const [folder, pipe] = [scratch(), join(scratch(), "pipe")];
    execFileSync("mkfifo", [pipe]);
    const run = start(["extract", pipe, "-o", folder]);
    const writer = createWriteStream(pipe);
    onTestFinished(() => void writer.destroy());
    writer.write(mission.subarray(0, HEAD));
    await soon(() => expect(readdirSync(folder)).toEqual([expect.stringMatching(/\.egg$/)]));
    run.child.kill("SIGINT");
    expect([await run.exited, run.stderr]).toEqual([0, ""]);
  }, 10_000);

  test("--follow reads what is added, and check reports on Ctrl-C", async () => {
    const path = scratchFile("growing.pcapng", mission.subarray(0, 1000));
    const [timeline, check] = ["decode", "check"].map((command) => start([command, path, "--follow"]));
    await soon(() => expect(timeline.stdout).toContain("StateQuery"));
    appendFileSync(path, mission.subarray(1000));
    await soon(() => expect(timeline.stdout).toBe(podwire(["decode", path]).stdout));
    for (const { child } of [timeline, check]) child.kill("SIGINT");
    expect([await timeline.exited, await check.exited, check.stdout]).toEqual([
      0,
      0,
      "No problems found. Read 22 messages of l4 (1 unknown) in 55 frames.\n",
    ]);
  });
});

test.skipIf(process.platform !== "linux")("-i says so when dumpcap is missing", () => {
  expect(podwire(["decode", "-i", LOOPBACK], { env: { PATH: scratch() } })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("dumpcap was not found"),
  });
});

const LOOPBACK = process.platform === "darwin" ? "lo0" : "lo";

describe.skipIf(spawnSync("dumpcap", ["-i", LOOPBACK, "-L"]).status !== 0)("with the real dumpcap", () => {
  test("-i shows traffic on loopback", async () => {
    const server = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const run = start(["decode", "-i", LOOPBACK, "-f", `tcp port ${port}`]);
    const client = connect(port, "127.0.0.1");
    onTestFinished(() => void [client.destroy(), server.close()]);
    await soon(() => {
      client.write(query());
      expect(run.stdout).toContain("StateQuery");
    });
    run.child.kill("SIGINT");
    expect([await run.exited, run.stderr]).toEqual([0, ""]);
  });

  test("a wrong interface gets dumpcap's reason in one line", () => {
    expect(podwire(["decode", "-i", "nowhere9"])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^podwire: dumpcap stopped: .*nowhere9.*\n$/),
    });
  });
});
