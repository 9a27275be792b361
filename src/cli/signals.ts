import { EXIT } from "./status.js";

/** SIGHUP is a closed terminal window, and SIGBREAK is Ctrl-Break on Windows. */
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"] as const;

/** Runs `work` with a signal that the first Ctrl-C aborts. A second one ends the process. */
export async function interruptible<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  for (const signal of STOP_SIGNALS) process.once(signal, interrupt);
  try {
    return await work(interruption.signal);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, interrupt);
  }
}

/** From now on Ctrl-C ends the process by way of `process.exit`, which removes its temporary files. */
export function exitOnSignal(): void {
  for (const signal of STOP_SIGNALS) process.once(signal, () => process.exit(EXIT.notWhole));
}
