// The second thread of `extract`.
import { parentPort, workerData } from "node:worker_threads";
import { sha256 } from "../../output/digest.js";
import { Saver } from "../../output/saver.js";
import type { ThreadJob, ThreadResult, ThreadSetup } from "../../output/saver-thread.js";

const { folder, ring } = workerData as ThreadSetup;
const saver = new Saver(folder, sha256);

async function save(jobs: readonly ThreadJob[]): Promise<void> {
  const results: ThreadResult[] = [];
  for (const job of jobs) {
    const saving = saver.save(job, new Uint8Array(ring, job.at, job.size));
    results.push(await saving.catch(({ message, errno, syscall }) => ({ failure: { message, errno, syscall } })));
  }
  parentPort?.postMessage(results);
}

let queue = Promise.resolve();
parentPort?.on("message", (jobs: ThreadJob[]) => {
  queue = queue.then(() => save(jobs));
});
