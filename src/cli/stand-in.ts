// What the console, the pod and the relay share.
import { once } from "node:events";
import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { type Address, addressText } from "../live/ip-packets.js";
import { recordingStart, Wiretap } from "../live/wiretap.js";
import { writeAll } from "../output/folder.js";
import type { Protocol } from "../schema/model.js";
import { interruptible } from "./captures.js";
import { type FormatArguments, openFormat } from "./formats.js";
import { colorOption, Output } from "./output.js";
import { schemaOption } from "./protocols.js";
import { attempt, causeOf, tell, UsageError } from "./status.js";
import { rosterOption } from "./text-files.js";

const LOOPBACK = "127.0.0.1";

export const standInOptions = {
  record: { type: "string", requiresArg: true, describe: "Record the traffic in this new pcapng file" },
  format: { choices: ["text", "json", "csv"], default: "text", describe: "Of the timeline" },
  ...colorOption,
  ...schemaOption,
  ...rosterOption,
} as const;

export const listenOption = {
  listen: {
    type: "string",
    requiresArg: true,
    describe: "HOST:PORT, or a port. Without a host it is loopback; 0.0.0.0 is every interface",
  },
} as const;

/** Reads HOST, HOST:PORT or [IPv6]:PORT; and where there is a default host, PORT or :PORT. */
export function parseAddress(text: string, defaultPort: number, defaultHost?: string): Address {
  const parts =
    /^()(\d+)$/.exec(text) ??
    /^\[(.+)\](?::(\d+))?$/.exec(text) ??
    /^([^:\s]*)(?::(\d+))?$/.exec(text) ??
    /^([\da-f]*:[\da-f]*:[\da-f:.]*)$/i.exec(text);
  const [host, port] = [parts?.[1] || defaultHost, Number(parts?.[2] ?? defaultPort)];
  if (!parts || !host || port > 0xffff || (port === 0 && !defaultHost))
    throw new UsageError(`${text} is not an address; write HOST or HOST:PORT`);
  return { host, port };
}

export function positive(name: string, value: number): number {
  if (value > 0 && value <= 1e6) return value;
  throw new UsageError(`--${name} takes a number above 0, and at most a million`);
}

interface Listener extends NodeJS.EventEmitter {
  address(): unknown;
}

/** Starts a TCP or UDP listener, and returns the address that it got. */
export async function listen(
  listener: Listener,
  text: string | undefined,
  defaultPort: number,
  start: (address: Address) => void,
): Promise<Address> {
  const wanted = parseAddress(text ?? "", defaultPort, LOOPBACK);
  try {
    const listening = once(listener, "listening");
    start(wanted);
    await listening;
  } catch (error) {
    const advice = (error as NodeJS.ErrnoException).code === "EACCES" ? "; choose another port, above 1023" : "";
    throw new UsageError(`cannot listen on ${addressText(wanted)}: ${causeOf(error)}${advice}`);
  }
  listener.on("error", (error) => tell(causeOf(error)));
  const { address: host, port } = listener.address() as { address: string; port: number };
  return { host, port };
}

function openRecording(path: string): number {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  // A recording without traffic, as a refused connection leaves, must not stand in the way of the next try.
  const empty = Buffer.concat(recordingStart());
  if (size && !(size === empty.length && empty.equals(readFileSync(path))))
    throw new UsageError(`${path} exists, and will not be overwritten; choose another name`);
  return openSync(path, "w");
}

/** Runs `work` with a wiretap that prints the timeline and records. The signal comes with Ctrl-C or a failure. */
export async function withWiretap(
  argv: FormatArguments & { readonly record?: string },
  protocols: readonly Protocol[],
  work: (wiretap: Wiretap, signal: AbortSignal, fail: (error: unknown) => void) => Promise<void>,
): Promise<void> {
  const { record: path } = argv;
  // Peers depend on a stand-in, so it goes on when nobody reads its timeline.
  const output = new Output(undefined, true);
  const format = await openFormat(argv, output);
  const file = path === undefined ? undefined : attempt(`write ${path}`, () => openRecording(path));
  const stop = new AbortController();
  let failure: unknown;
  const fail = (error: unknown): void => {
    failure ??= error;
    stop.abort();
  };
  const wiretap = new Wiretap({
    protocols,
    // One write for each block leaves a whole file, whenever the process is killed.
    record:
      file === undefined
        ? undefined
        : (block) => void (failure ?? attempt(`write ${path}`, () => writeAll(file, block))),
    show: (event) => format.write(event),
    flush(): void {
      format.tick?.();
      output.writer.flush();
    },
    fail,
  });
  try {
    await interruptible((signal) => {
      signal.addEventListener("abort", () => stop.abort());
      return work(wiretap, stop.signal, fail);
    });
  } finally {
    wiretap.close();
    format.finish?.();
    output.finish();
    if (file !== undefined) closeSync(file);
  }
  if (failure) throw failure;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
