// Left alone, V8 lets garbage grow to several times the live heap, and lets 64 MB of dead ArrayBuffers lie.

/** Past this, V8 is told to collect sooner rather than grow. Small captures never get there. */
const FRUGAL_FROM = 66 << 20;
/** Past this, there is a full collection whenever long-lived memory has grown by `MIN_GROWTH` and by a sixth. */
const COLLECT_FROM = 100 << 20;
const MIN_GROWTH = 6 << 20;

/** Asking for the resident size takes as long as decoding a hundred frames. */
const CHECK_EVERY_MS = 12;

let lastCheck = 0;
let collectIfDue: (() => void) | undefined;

async function turnFrugal(): Promise<() => void> {
  const [v8, { runInNewContext }] = await Promise.all([import("node:v8"), import("node:vm")]);
  for (const flag of ["--heap-growing-percent=25", "--semi-space-growth-factor=1", "--expose-gc"])
    v8.setFlagsFromString(flag);
  const longLived = (): number =>
    v8
      .getHeapSpaceStatistics()
      .reduce(
        (sum, space) => sum + (space.space_name === "new_space" ? 0 : space.space_used_size),
        process.memoryUsage().arrayBuffers,
      );
  let afterCollection = 0;
  return () => {
    if (longLived() - afterCollection < Math.max(MIN_GROWTH, afterCollection / 6)) return;
    // The second collection waits for the first to free its buffers.
    runInNewContext("gc(); gc({ type: 'minor' })");
    afterCollection = longLived();
  };
}

export async function watchHeap(): Promise<void> {
  if (Date.now() - lastCheck < CHECK_EVERY_MS) return;
  lastCheck = Date.now();
  const resident = process.memoryUsage.rss();
  if (resident < FRUGAL_FROM) return;
  collectIfDue ??= await turnFrugal();
  if (resident > COLLECT_FROM) collectIfDue();
}
