import { spawnSync } from "node:child_process";

export interface Measurement {
  readonly seconds: number;
  readonly megabytes: number;
}

export function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Runs a shell command and returns what it prints. */
export function shell(command: string): string {
  const done = spawnSync("bash", ["-c", command], { encoding: "utf8", maxBuffer: 1 << 30 });
  if (done.status !== 0 && done.status !== 1) throw new Error(`${command} failed: ${done.stderr}`);
  return done.stdout;
}

/** Times a shell command whose output is thrown away. The memory is that of its largest process, from GNU time. */
export function measure(command: string): Measurement {
  const start = performance.now();
  const done = spawnSync("/usr/bin/time", ["-f", "%M", "sh", "-c", command], {
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
    maxBuffer: 1 << 30,
  });
  const seconds = (performance.now() - start) / 1000;
  if (done.status !== 0 && done.status !== 1) throw new Error(`${command} failed: ${done.error ?? done.stderr}`);
  return { seconds, megabytes: Number(done.stderr.trim().split("\n").at(-1)) / 1024 };
}

/** The median time and the highest memory. */
export function typical(runs: readonly Measurement[]): Measurement {
  const times = runs.map((run) => run.seconds).sort((a, b) => a - b);
  return { seconds: times[times.length >> 1], megabytes: Math.max(...runs.map((run) => run.megabytes)) };
}
