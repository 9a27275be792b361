import { Worker } from "node:worker_threads";
import type { Saved, SaveJob } from "./saver.js";

const RING_SIZE = 6 << 20;
/** Waking the other thread is dear, so files go to it in batches. */
const BATCH_SIZE = RING_SIZE / 4;
const MAX_DELAY_MS = 20;

export interface ThreadSetup {
  readonly folder: string | undefined;
  readonly ring: SharedArrayBuffer;
}

export interface ThreadJob extends SaveJob {
  readonly at: number;
  readonly size: number;
}

/** An Error loses its system fields on the way between threads. */
export type ThreadResult = Saved | { readonly failure: Pick<NodeJS.ErrnoException, "message" | "errno" | "syscall"> };

/** A Saver on another core. Files go to it through a ring of shared memory, and results come back in order. */
export class SaverThread {
  private readonly ring = Buffer.from(new SharedArrayBuffer(RING_SIZE));
  private readonly worker: Worker;
  private batch: ThreadJob[] = [];
  private readonly waiting: {
    readonly at: number;
    readonly resolve: (saved: Saved) => void;
    readonly reject: (error: unknown) => void;
  }[] = [];
  private head = 0;
  private batchSize = 0;
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(script: string, folder: string | undefined) {
    const workerData: ThreadSetup = { folder, ring: this.ring.buffer };
    this.worker = new Worker(script, { workerData, resourceLimits: { maxYoungGenerationSizeMb: 2 } });
    this.worker.on("message", (results: ThreadResult[]) => {
      for (const result of results) {
        const job = this.waiting.shift();
        if ("failure" in result) job?.reject(Object.assign(new Error(), result.failure));
        else job?.resolve(result);
      }
    });
    this.worker.on("error", (error) => {
      for (const job of this.waiting.splice(0)) job.reject(error);
    });
  }

  /** Copies the data. Returns undefined if the thread has no room for it now. */
  offer(job: SaveJob, data: Uint8Array): Promise<Saved> | undefined {
    const tail = this.waiting[0]?.at;
    const size = data.length;
    const at = tail === undefined || (this.head >= tail && this.head + size > RING_SIZE) ? 0 : this.head;
    if (at + size >= (tail !== undefined && at <= tail ? tail : RING_SIZE)) return undefined;
    // `set` copies into shared memory word by word, and `fill` as one block.
    this.ring.fill(data, at, at + size);
    this.head = at + size;
    this.batch.push({ ...job, at, size });
    this.batchSize += size;
    if (this.batchSize >= BATCH_SIZE) this.send();
    else this.timer ??= setTimeout(() => this.send(), MAX_DELAY_MS);
    return new Promise((resolve, reject) => this.waiting.push({ at, resolve, reject }));
  }

  send(): void {
    if (this.batch.length) this.worker.postMessage(this.batch);
    clearTimeout(this.timer);
    this.timer = undefined;
    this.batch = [];
    this.batchSize = 0;
  }

  stop(): void {
    this.worker.unref();
  }
}
