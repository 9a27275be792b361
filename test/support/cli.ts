import { type SpawnSyncOptions, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, vi } from "vitest";

export const BIN = resolve("dist/cli/podwire.cjs");
const env = { ...process.env, FORCE_COLOR: undefined, NO_COLOR: undefined };

export function podwire(words: string[], options: SpawnSyncOptions = {}) {
  const done = spawnSync(process.execPath, [BIN, ...words], {
    maxBuffer: 1 << 28,
    ...options,
    env: { ...env, ...options.env },
  });
  const stdout = String(done.stdout ?? "");
  const lines = stdout.split("\n").filter(Boolean);
  return {
    status: done.status,
    stdout,
    stderr: String(done.stderr),
    lines,
    json: () => lines.map((line) => JSON.parse(line)),
  };
}

/** Starts the command, and gathers its output as it comes. */
export function start(words: string[], extraEnv = {}) {
  const child = spawn(process.execPath, [BIN, ...words], { env: { ...env, ...extraEnv } });
  const run = { child, stdout: "", stderr: "", exited: new Promise<number | null>((done) => child.on("close", done)) };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].on("data", (data) => {
      run[stream] += data;
    });
  }
  child.stdin.on("error", () => undefined);
  onTestFinished(() => void child.kill("SIGKILL"));
  return run;
}

/** A folder for this test, with a space and an accent in its name. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "podwire é "));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name: string, content: Uint8Array | string) {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

export const soon = (check: () => void) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** Starts a stand-in on a free loopback port. */
export async function listening(words: string[]) {
  const run = start([...words, "--listen", "0"]);
  await soon(() => expect(run.stderr).toContain("listening on 127.0.0.1:"));
  return { run, address: /127\.0\.0\.1:\d+/.exec(run.stderr)?.[0] ?? "" };
}
