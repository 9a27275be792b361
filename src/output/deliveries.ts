import { transferStem } from "../analysis/file-names.js";
import { headlineOf, rangeText, shortfallsOf } from "../analysis/transfer-facts.js";
import type { Transfer } from "../engine/events.js";
import type { Saved, SaveJob, Saver } from "./saver.js";
import type { SaverThread } from "./saver-thread.js";

const RANGES_IN_NAME = 2;
/** A second thread pays for its start only past this many bytes to hash. */
const THREAD_AFTER = 4 << 20;
/** The thread takes over 20 MB, and a process that is this large already may need them to grow. */
const MAX_RESIDENT_FOR_THREAD = 76 << 20;

export interface Delivery extends Saved {
  /** Its `data` is no longer valid. */
  readonly transfer: Transfer;
  readonly headline: Record<string, string>;
}

interface Pending extends Pick<Delivery, "transfer" | "headline"> {
  /** Never rejects. */
  readonly done: Promise<void>;
  readonly isOnThisThread: boolean;
  saved: Saved | undefined;
}

/** Has each transfer hashed and saved, and reports them in order. */
export class Deliveries {
  private readonly pending: Pending[] = [];
  private thread: SaverThread | undefined = undefined;
  private failure: unknown = undefined;
  private bytes = 0;
  private lastFrame = 0;
  private countInFrame = 0;

  /** With `threadScript`, a long run shares the work with a second thread. */
  constructor(
    private readonly saver: Saver,
    private readonly onDelivery: (delivery: Delivery) => void,
    private readonly threadScript?: string,
  ) {}

  add(transfer: Transfer): void {
    const headline = headlineOf(transfer);
    const job = this.jobOf(transfer, headline);
    const offered = this.thread?.offer(job, transfer.data);
    const done = (offered ?? this.saver.save(job, transfer.data)).then(
      (saved) => {
        entry.saved = saved;
      },
      (error) => {
        this.failure ??= error;
      },
    );
    const entry: Pending = { transfer, headline, done, isOnThisThread: !offered, saved: undefined };
    this.pending.push(entry);
    if (transfer.complete) this.bytes += transfer.size;
  }

  /** Reports what is done, without waiting for the other thread. */
  async drain(): Promise<void> {
    const { pending } = this;
    if (pending.length === 0) return;
    if (!this.thread && this.threadScript && this.bytes > THREAD_AFTER) {
      this.bytes = 0;
      if (process.memoryUsage.rss() < MAX_RESIDENT_FOR_THREAD)
        this.thread = new (await import("./saver-thread.js")).SaverThread(this.threadScript, this.saver.path);
    }
    for (const { done, isOnThisThread, saved } of pending) if (isOnThisThread && !saved) await done;
    while (pending[0]?.saved) {
      const { transfer, headline, saved } = pending.shift() as Pending;
      this.onDelivery({ transfer, headline, ...(saved as Saved) });
    }
    if (this.failure) throw this.failure;
  }

  /** Waits for the other thread, so that no file is left half made. */
  async finish(): Promise<void> {
    this.thread?.send();
    await Promise.all(this.pending.map(({ done }) => done));
    this.thread?.stop();
    await this.drain();
  }

  private jobOf(transfer: Transfer, headline: Record<string, string>): SaveJob {
    const { frame, name, missing, complete, type } = transfer;
    this.countInFrame = frame === this.lastFrame ? this.countInFrame + 1 : 1;
    this.lastFrame = frame;
    const stem = transferStem(transfer, this.countInFrame, headline);
    const { content } = type.schema;
    if (complete) return { stem, extension: name, missing, content };
    const shortfalls = shortfallsOf(transfer).flatMap(([kind, ranges]) => [
      kind,
      ...ranges.slice(0, RANGES_IN_NAME).map(rangeText),
      ...(ranges.length > RANGES_IN_NAME ? ["etc"] : []),
    ]);
    return { stem: [stem, name, ...shortfalls].join("_"), extension: "partial", missing, content };
  }
}
