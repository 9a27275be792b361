// Times podwire beside its peers, and checks its answers. docs/performance.md gives the method.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { makeCapture, PROFILES, type Profile } from "./captures.js";
import { type Job, jobsFor, PEERS } from "./jobs.js";
import { type Measurement, measure, quote, shell, typical } from "./measure.js";

const { values } = parseArgs({
  options: {
    /** Sizes, separated by commas. */
    frames: { type: "string", default: "1000000" },
    runs: { type: "string", default: "3" },
    seed: { type: "string", default: String(Date.now() % 100_000) },
    /** A regular expression over "profile job". */
    only: { type: "string", default: "" },
  },
});
const inputs = mkdtempSync(join(tmpdir(), "podwire-bench-"));
const outputs = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "podwire-bench-"));
const folder = quote(outputs);

function empty(path: string): void {
  rmSync(path, { recursive: true });
  mkdirSync(path);
}

/** The commands take turns, so that a change in the machine's load falls on all of them. */
function measureInTurns(commands: readonly string[]): (command: string) => Measurement {
  const runs = new Map(commands.map((command) => [command, [] as Measurement[]]));
  for (let round = 0; round < Number(values.runs); round++) {
    for (const [command, measurements] of runs) {
      empty(outputs);
      measurements.push(measure(command));
    }
  }
  return (command) => typical(runs.get(command) ?? []);
}

function bench(profile: Profile, frames: number, jobs: readonly Job[]): void {
  empty(inputs);
  const capture = makeCapture(profile, frames, Number(values.seed), inputs);
  const linesOf = ({ command, peers }: Job): string[] =>
    [command, ...peers.map((peer) => PEERS[peer])].map((line) => line(capture.path, folder));
  for (const job of jobs) {
    empty(outputs);
    if (job.prepare) shell(job.prepare(capture.path, folder));
    job.check(linesOf(job)[0], { capture, folder });
  }
  shell("sync");
  const resultOf = measureInTurns(jobs.flatMap(linesOf));
  for (const job of jobs) {
    const [ours, ...peers] = linesOf(job).map(resultOf);
    const cells = [
      profile,
      frames.toLocaleString("en"),
      job.name,
      `${ours.seconds.toPrecision(3)} s`,
      `${ours.megabytes.toFixed(0)} MB`,
      peers.map(({ seconds }, n) => `${job.peers[n]} ${seconds.toPrecision(3)} s`).join("; "),
      peers.map(({ seconds }) => `${(seconds / ours.seconds).toFixed(2)}x`).join("; "),
    ];
    console.log(`| ${cells.join(" | ")} |`);
  }
}

console.log(`Seed ${values.seed}, median of ${values.runs} runs.\n`);
console.log("| capture | frames | job | podwire | memory | peer | ratio |\n|---|--:|---|--:|--:|---|--:|");
try {
  for (const frames of String(values.frames).split(",").map(Number)) {
    for (const profile of PROFILES) {
      const jobs = jobsFor(profile, frames).filter(({ name }) =>
        new RegExp(String(values.only)).test(`${profile} ${name}`),
      );
      if (jobs.length) bench(profile, frames, jobs);
    }
  }
} finally {
  for (const path of [inputs, outputs]) rmSync(path, { recursive: true });
}
