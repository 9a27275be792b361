// What all the commands that read captures share.

import type { Argv } from "yargs";
import { dropsText } from "../analysis/coverage/wording.js";
import type { Observer } from "../analysis/observer.js";
import { startOf } from "../capture/merge.js";
import {
  CaptureDecoder,
  type CaptureFacts,
  type DecoderOptions,
  type Taps,
  trafficText,
} from "../engine/capture-decoder.js";
import type { CaptureEvent } from "../engine/events.js";
import { isLive, readChunks } from "../input/chunks.js";
import type { Dumpcap } from "../input/dumpcap.js";
import { feed, type NamedSource } from "../input/feed.js";
import { follow } from "../input/follow.js";
import { watchHeap } from "./heap.js";
import { isTerminal, type Output } from "./output.js";
import { expand, refuseMissing } from "./paths.js";
import { type ProtocolArguments, protocolOptions } from "./protocols.js";
import { interruptible } from "./signals.js";
import { EXIT, raiseStatus, tell, UsageError } from "./status.js";

const captureOptions = {
  follow: { type: "boolean", describe: "Keep reading the newest file as it grows, until Ctrl-C" },
  interface: {
    alias: "i",
    type: "string",
    array: true,
    requiresArg: true,
    describe: "Capture live with dumpcap, until Ctrl-C",
  },
  "capture-filter": {
    alias: "f",
    type: "string",
    requiresArg: true,
    describe: "For dumpcap, with -i",
  },
  ...protocolOptions,
} as const;

export interface CaptureArguments extends ProtocolArguments {
  readonly captures?: readonly string[];
  readonly follow?: boolean;
  readonly interface?: readonly string[];
  readonly captureFilter?: string;
}

export function withCaptures<Options>(yargs: Argv<Options>): Argv<Options & CaptureArguments> {
  const describe = "pcap or pcapng files, plain, gzip or LZ4, read as one in time order; - is standard input";
  const described = yargs.positional("captures", { type: "string", array: true, describe }).options(captureOptions);
  return described.group(Object.keys(captureOptions), "Input:") as unknown as Argv<Options & CaptureArguments>;
}

export interface Reading extends Omit<DecoderOptions, "lendsBytes"> {
  /** An event's bytes are valid only until this returns. */
  readonly onEvent: (event: CaptureEvent) => void;
  readonly taps?: Taps;
  /** Flushed after every piece of input. */
  readonly output: Output;
  readonly afterChunk?: () => Promise<void> | void;
  /** Lines appear on the output while the capture is read, so a progress bar cannot share its terminal. */
  readonly isStreaming?: boolean;
  /** Stops waiting for missing frames as soon as live input pauses, so that lines appear without delay. */
  readonly isImpatient?: boolean;
  /** Takes each source, and returns what to read in its place. */
  readonly keep?: (source: NamedSource) => NamedSource;
  readonly onStart?: (decoder: CaptureDecoder) => void;
}

export async function pathsOf({ captures = [] }: CaptureArguments): Promise<string[]> {
  return (await Promise.all(captures.map(expand))).flat();
}

async function dumpcapOf(argv: CaptureArguments, signal: AbortSignal): Promise<Dumpcap | undefined> {
  if (!argv.interface) return undefined;
  if (argv.captures?.length) throw new UsageError("give either captures or -i, not both");
  return new (await import("../input/dumpcap.js")).Dumpcap(argv.interface, argv.captureFilter, signal);
}

function tellOfDumpcap({ remarks, dropped }: Dumpcap, decoder: CaptureDecoder): void {
  if (remarks) tell(`dumpcap said: ${remarks}`);
  decoder.dropped = Math.max(decoder.dropped, dropped);
  if (decoder.dropped === 0) return;
  tell(`${dropsText(decoder.dropped)}; a capture filter (-f) gives dumpcap less to do`);
  raiseStatus(EXIT.notWhole);
}

/** The file that `--follow` follows: the one whose first frame is the latest, or that has no frame yet. */
async function newestOf(paths: readonly string[]): Promise<string | undefined> {
  let newest = { path: paths[0], start: Number.NEGATIVE_INFINITY };
  for (const path of paths.length > 1 ? paths : []) {
    const start = await startOf({ name: path, open: () => readChunks(path) });
    if (start >= newest.start) newest = { path, start };
  }
  return newest.path;
}

async function filesOf(argv: CaptureArguments, signal: AbortSignal): Promise<NamedSource[]> {
  const paths = await pathsOf(argv);
  if (argv.captureFilter !== undefined) throw new UsageError("-f goes with -i; to filter a capture, use decode -Y");
  if (!paths.length) throw new UsageError("name a capture file, - for standard input, or -i INTERFACE");
  if (paths.length > 1) refuseMissing(paths);
  if (paths.includes("-") && isTerminal(0))
    throw new UsageError("- reads a capture from a pipe, but standard input is a terminal");
  const followed = argv.follow && !paths.some(isLive) ? await newestOf(paths) : undefined;
  const files: NamedSource[] = paths
    .filter((path) => path !== followed)
    .map((path) => ({ name: path === "-" ? "standard input" : path, source: path }));
  if (followed !== undefined) files.push({ name: followed, source: follow(followed, signal) });
  return files;
}

export function readCaptures(argv: CaptureArguments, reading: Reading): Promise<CaptureDecoder> {
  const { onEvent, output, taps } = reading;
  return interruptible(async (signal) => {
    const dumpcap = await dumpcapOf(argv, signal);
    const sources = dumpcap ? [{ name: "", source: dumpcap, heedsSignal: true }] : await filesOf(argv, signal);
    const live = sources.some(({ source }) => isLive(source));
    const showsProgress = !live && isTerminal(2) && !(reading.isStreaming && output.isTerminal);
    const progress = showsProgress
      ? new (await import("./progress.js")).Progress(sources.map(({ name }) => name))
      : undefined;
    const decoder = new CaptureDecoder(onEvent, { ...reading, lendsBytes: true }, taps);
    reading.onStart?.(decoder);
    const steps = feed(decoder, reading.keep ? sources.map(reading.keep) : sources, {
      lendsBytes: true,
      signal,
      isImpatient: reading.isImpatient,
      onProgress: (bytes) => progress?.update(bytes),
      onUnreadable(error): void {
        // One bad file of a ring buffer must not cost the others.
        if (sources.length === 1) throw new UsageError(error.message);
        tell(error.message);
        raiseStatus(EXIT.unusable);
      },
    });
    try {
      for await (const _ of steps) {
        await reading.afterChunk?.();
        output.writer.flush();
        await watchHeap();
      }
    } finally {
      progress?.stop();
    }
    if (dumpcap) tellOfDumpcap(dumpcap, decoder);
    if (signal.aborted && !live) {
      output.isCutShort = true;
      tell("interrupted before the end of the capture");
      raiseStatus(EXIT.notWhole);
    }
    return decoder;
  });
}

/** For commands that have no other place to say that a file is cut. */
export const cutFileTeller: Observer = {
  finding({ flow, text }): void {
    if (flow) return;
    tell(text);
    raiseStatus(EXIT.notWhole);
  },
};

export function noProtocolsText(capture: CaptureFacts): string {
  return `found none of podwire's protocols in ${trafficText(capture)}`;
}
