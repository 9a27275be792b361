// What all the commands that read captures share.
import { existsSync } from "node:fs";
import { sep } from "node:path";
import type { Argv } from "yargs";
import { CaptureDecoder, type Taps } from "../dissectors/capture-decoder.js";
import { type CaptureEvent, counted } from "../dissectors/events.js";
import { feed, isLive } from "../input/feed.js";
import { isTerminal, type Output } from "./output.js";
import { EXIT, raiseStatus, tell, UsageError } from "./status.js";

export interface CaptureArguments {
  readonly captures?: readonly string[];
}

export function withCaptures<Options>(yargs: Argv<Options>): Argv<Options & CaptureArguments> {
  return yargs.positional("captures", {
    type: "string",
    array: true,
    describe: "pcap or pcapng files, gzipped or not, read as one; - is standard input",
  });
}

export interface Reading {
  readonly onEvent: (event: CaptureEvent) => void;
  /** Flushed after every piece of input. */
  readonly output: Output;
  readonly afterChunk?: () => Promise<void> | void;
  readonly frames?: boolean;
  readonly hops?: boolean;
  readonly taps?: Taps;
  /** Lines appear on the output while the capture is read, so a progress bar cannot share its terminal. */
  readonly isStreaming?: boolean;
}

/** Windows shells leave wildcards to the program, and a ring buffer has too many files to type. */
async function expand(path: string): Promise<string[]> {
  if (!/[*?]/.test(path) || existsSync(path)) return [path];
  const { glob } = await import("tinyglobby");
  const pattern = path.replaceAll(sep, "/").replace(/[()[\]{}!@+|]/g, "\\$&");
  const matches = await glob(pattern, { expandDirectories: false });
  return matches.length ? matches.sort() : [path];
}

/** Reads the captures of a command line. An event's bytes are valid only until `onEvent` returns. */
export async function readCaptures(argv: CaptureArguments, reading: Reading): Promise<CaptureDecoder> {
  const { onEvent, output, frames, hops, taps } = reading;
  if (!argv.captures?.length) throw new UsageError("name a capture file, or - for standard input");
  const paths = (await Promise.all(argv.captures.map(expand))).flat();
  if (paths.includes("-") && isTerminal(0))
    throw new UsageError("- reads a capture from a pipe, but standard input is a terminal");
  const live = paths.some(isLive);
  const showsProgress = !live && isTerminal(2) && !(reading.isStreaming && output.isTerminal);
  const progress = showsProgress ? new (await import("./progress.js")).Progress(paths) : undefined;
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);

  const decoder = new CaptureDecoder(onEvent, { frames, hops, reuseMemory: true }, taps);
  const steps = feed(decoder, paths, {
    reuseMemory: true,
    signal: interruption.signal,
    onProgress: (bytes) => progress?.update(bytes),
    onUnreadable(error): void {
      // One bad file of a ring buffer must not cost the others.
      if (paths.length === 1) throw new UsageError(error.message);
      tell(error.message);
      raiseStatus(EXIT.unusable);
    },
  });
  try {
    for await (const _ of steps) {
      await reading.afterChunk?.();
      output.writer.flush();
    }
  } finally {
    progress?.stop();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
  if (interruption.signal.aborted && !live) {
    tell("interrupted before the end of the capture");
    raiseStatus(EXIT.notWhole);
  }
  return decoder;
}

/** "55 frames: 53 TCP, 2 ARP" */
export function trafficText({ traffic }: CaptureDecoder): string {
  const total = traffic.reduce((sum, [, frames]) => sum + frames, 0);
  return (
    counted(total, "frame") + (total ? `: ${traffic.map(([what, frames]) => `${frames} ${what}`).join(", ")}` : "")
  );
}
