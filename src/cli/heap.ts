// V8 sizes its heap for the machine: it lets garbage grow to several times what is live, and lets 64 MB of dead
// ArrayBuffers lie. Most captures stay within podwire's memory limit even so. For the others this asks for a collection,
// by the inspector's documented call. No port is opened.
import type { Session } from "node:inspector";

const COLLECT_FROM = 112 << 20;
const MAKE_ROOM_FROM = 88 << 20;
/** If the process is still above the threshold after a collection, the next one waits for this much growth. */
const MIN_GROWTH = 8 << 20;
/** Asking for the resident size takes as long as decoding a hundred frames. */
const CHECK_EVERY_MS = 4;

let lastCheck = 0;
let session: Session | undefined;

async function collectGarbage(): Promise<void> {
  if (!session) {
    session = new (await import("node:inspector")).Session();
    session.connect();
  }
  // The inspector's answer does not keep the process alive, so a timer does until it comes.
  const timer = setInterval(() => undefined, 1000);
  await new Promise((resolve) => session?.post("HeapProfiler.collectGarbage", resolve));
  clearInterval(timer);
}

/** Makes a function that collects garbage if the process has at least `threshold` bytes resident. */
function collectorFrom(threshold: number): () => Promise<void> {
  let limit = threshold;
  return async () => {
    if (!process.features.inspector || process.memoryUsage.rss() < limit) return;
    await collectGarbage();
    limit = Math.max(threshold, process.memoryUsage.rss() + MIN_GROWTH);
  };
}

const collectNearLimit = collectorFrom(COLLECT_FROM);

/** Call it often, between pieces of work. */
export async function watchHeap(): Promise<void> {
  if (Date.now() - lastCheck < CHECK_EVERY_MS) return;
  lastCheck = Date.now();
  await collectNearLimit();
}

/** Call it before a long piece of work that cannot pause, and makes much garbage. */
export const makeRoom: () => Promise<void> = collectorFrom(MAKE_ROOM_FROM);
