// Times podwire beside its peers, and checks its answers. docs/performance.md gives the method.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { makeCapture } from "./captures.js";
import { JOBS, PEERS } from "./jobs.js";
import { type Measurement, measure, quote, typical } from "./measure.js";

const { values } = parseArgs({
  options: {
    frames: { type: "string", default: "1000000" },
    runs: { type: "string", default: "5" },
    seed: { type: "string", default: String(Date.now() % 100_000) },
    /** A regular expression over "profile job". */
    only: { type: "string", default: "" },
  },
});
const inputs = mkdtempSync(join(tmpdir(), "podwire-bench-"));
const outputs = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "podwire-bench-"));

function emptyOutputs(): void {
  rmSync(outputs, { recursive: true });
  mkdirSync(outputs);
}

function measureAfresh(command: string): Measurement {
  emptyOutputs();
  return measure(command);
}

console.log(`Seed ${values.seed}, median of ${values.runs} runs.\n`);
console.log("| capture | frames | job | podwire | memory | peer | ratio |\n|---|--:|---|--:|--:|---|--:|");
try {
  for (const frames of String(values.frames).split(",").map(Number)) {
    for (const profile of new Set(JOBS.flatMap((job) => job.profiles))) {
      const jobs = JOBS.filter(
        (job) => job.profiles.includes(profile) && new RegExp(String(values.only)).test(`${profile} ${job.name}`),
      );
      if (jobs.length === 0) continue;
      const setting = { capture: makeCapture(profile, frames, Number(values.seed), inputs), folder: quote(outputs) };
      for (const job of jobs) {
        emptyOutputs();
        job.check(job.command(setting), setting);
        const pairs = Array.from({ length: Number(values.runs) }, () =>
          [job.command(setting), PEERS[job.peer](setting)].map(measureAfresh),
        );
        const [ours, peer] = [0, 1].map((side) => typical(pairs.map((pair) => pair[side])));
        const cells = [
          profile,
          frames.toLocaleString("en"),
          job.name,
          `${ours.seconds.toFixed(2)} s`,
          `${ours.megabytes.toFixed(0)} MB`,
          `${job.peer} ${peer.seconds.toFixed(2)} s`,
          `${(peer.seconds / ours.seconds).toFixed(2)}x`,
        ];
        console.log(`| ${cells.join(" | ")} |`);
      }
    }
  }
} finally {
  for (const folder of [inputs, outputs]) rmSync(folder, { recursive: true });
}
