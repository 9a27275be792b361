import { setTimeout as sleep } from "node:timers/promises";
import { PeerError } from "./sockets.js";

/** Makes a call again and again, `seconds` after each one ends, until the signal comes. */
export async function redial(
  call: () => Promise<void>,
  seconds: number,
  signal: AbortSignal,
  onProblem: (error: PeerError) => void,
): Promise<void> {
  while (!signal.aborted) {
    await call().catch((error) => {
      if (!(error instanceof PeerError)) throw error;
      if (!signal.aborted) onProblem(error);
    });
    await sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);
  }
}
