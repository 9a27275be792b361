/** Past this, V8 is told to collect sooner rather than grow. Most captures never get there, and keep its faster ways. */
const FRUGAL_FROM = 76 << 20;

let isFrugal = false;

/** Left alone, V8 lets garbage grow to several times the live heap. */
export async function watchHeap(): Promise<void> {
  if (isFrugal || process.memoryUsage.rss() < FRUGAL_FROM) return;
  isFrugal = true;
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--heap-growing-percent=25");
  setFlagsFromString("--semi-space-growth-factor=1");
}
