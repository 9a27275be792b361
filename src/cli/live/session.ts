// What the live commands share: the timeline, the recording, and Ctrl-C.
import { setMaxListeners } from "node:events";
import type { CaptureEvent } from "../../engine/events.js";
import type { Address } from "../../engine/live-end.js";
import { recordingStart } from "../../live/recording.js";
import { type Listener, PeerError } from "../../live/sockets.js";
import { Wiretap } from "../../live/wiretap.js";
import { endpointAt } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import { type FormatArguments, openFormat } from "../formats.js";
import { watchHeap } from "../heap.js";
import { Output } from "../output.js";
import { OutputFile } from "../output-file.js";
import { interruptible } from "../signals.js";
import { causeOf, EXIT, raiseStatus, tell, UsageError } from "../status.js";

const TICK_MS = 50;

export interface SessionArguments extends FormatArguments {
  readonly record?: string;
  /** Keeps other events out of the timeline. */
  readonly shows?: (event: CaptureEvent) => boolean;
}

export interface Session {
  readonly wiretap: Wiretap;
  /** Comes with Ctrl-C, or with a failure. */
  readonly signal: AbortSignal;
  /** Ends the command with this error. */
  fail(error: unknown): void;
  /** Takes each event after the timeline has. */
  watch(listener: (event: CaptureEvent) => void): void;
}

export function tellProblem(error: unknown): void {
  if (!(error instanceof PeerError)) throw error;
  tell(error.message);
  raiseStatus(EXIT.notWhole);
}

/** Starts a listener, and says where it is. */
export async function announce(
  what: string,
  wanted: Address,
  starting: Promise<Listener>,
  remark = "",
): Promise<Listener> {
  const listener = await starting.catch((error: NodeJS.ErrnoException) => {
    if (error instanceof PeerError) throw error;
    const advice = error.code === "EACCES" ? "; choose another port, above 1023" : "";
    throw new UsageError(`cannot listen on ${endpointAt(wanted).text}: ${causeOf(error)}${advice}`);
  });
  tell(`${what} listening on ${endpointAt(listener.address).text}${remark}`);
  return listener;
}

/** Runs `work` with a wiretap that prints the timeline and records. A PeerError from it becomes one line and status 1. */
export async function inSession(
  argv: SessionArguments,
  protocols: readonly Protocol[],
  work: (session: Session) => Promise<void>,
): Promise<void> {
  // Peers depend on the command, so it goes on when nobody reads its timeline.
  const output = new Output(undefined, true);
  const format = await openFormat(argv, output);
  const file = argv.record === undefined ? undefined : new OutputFile(argv.record, "capture", true);
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const watchers: ((event: CaptureEvent) => void)[] = [];
  let blocks = 0;
  let failure: unknown;

  const fail = (error: unknown): void => {
    failure ??= error;
    // The abort is deferred, because the failure may come from a callback while an end is still being polled.
    queueMicrotask(() => stop.abort());
  };
  const guarded = (action: () => void): void => {
    try {
      if (!failure) action();
    } catch (error) {
      fail(error);
    }
  };
  const onEvent = (event: CaptureEvent): void => {
    guarded(() => {
      if (argv.shows?.(event) === false) return;
      format.write(event);
      output.writer.flush();
    });
    for (const watcher of watchers) watcher(event);
  };
  // One write for each block leaves a whole file, whenever the process is killed.
  const record = (block: Uint8Array): void => {
    blocks++;
    guarded(() => file?.write(block));
  };
  const tick = (): void => {
    watchHeap().catch(fail);
    format.tick?.();
    output.writer.flush();
  };
  const ticker = setInterval(guarded, TICK_MS, tick);
  const wiretap = new Wiretap({ protocols, onEvent, record: file && record });
  try {
    await interruptible((signal) => {
      signal.addEventListener("abort", () => stop.abort());
      return work({ wiretap, signal: stop.signal, fail, watch: (listener) => watchers.push(listener) });
    }).catch(tellProblem);
  } finally {
    clearInterval(ticker);
    wiretap.close();
    format.finish?.();
    output.finish();
    // A recording without traffic, as a refused connection leaves, must not stand in the way of the next try.
    if (blocks > recordingStart().length) file?.finish();
    else file?.discard();
  }
  if (failure) throw failure;
}
