// The options that the live commands share.
import type { Address } from "../../engine/live-end.js";
import { colorOption } from "../output.js";
import { schemaOption } from "../protocols.js";
import { UsageError } from "../status.js";
import { rosterOption } from "../text-files.js";
import { timeOption } from "../time-option.js";

export const liveOptions = {
  record: { type: "string", requiresArg: true, describe: "Record the traffic in this new pcapng file" },
  format: { choices: ["text", "json", "csv"], default: "text", describe: "Of the timeline" },
  ...colorOption,
  ...timeOption,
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

export const timeoutOption = {
  timeout: { type: "number", requiresArg: true, default: 10, describe: "Seconds to wait for each answer" },
} as const;

/** Reads HOST, HOST:PORT or [IPv6]:PORT; and where there is a default host, PORT or :PORT. */
export function splitAddress(text: string, defaultHost?: string): { host: string; port: number | undefined } {
  const parts =
    /^()(\d+)$/.exec(text) ??
    /^\[(.+)\](?::(\d+))?$/.exec(text) ??
    /^([^:\s]*)(?::(\d+))?$/.exec(text) ??
    /^([\da-f]*:[\da-f]*:[\da-f:.]*)$/i.exec(text);
  const host = parts?.[1] || defaultHost;
  const port = parts?.[2] === undefined ? undefined : Number(parts[2]);
  if (!parts || !host || (port ?? 0) > 0xffff || (port === 0 && !defaultHost))
    throw new UsageError(`${text} is not an address; write HOST or HOST:PORT`);
  return { host, port };
}

export function parseAddress(text: string, defaultPort: number | undefined, defaultHost?: string): Address {
  const { host, port = defaultPort } = splitAddress(text, defaultHost);
  if (port === undefined)
    throw new UsageError(`${text} needs a port, as the protocol has no usual one; write HOST:PORT`);
  return { host, port };
}

export function positive(name: string, value: number): number {
  if (value > 0 && value <= 1e6) return value;
  throw new UsageError(`--${name} takes a number above 0, and at most a million`);
}

/** For an option that may be left out, or be 0. */
export function optionalSeconds(name: string, value: number | undefined): number | undefined {
  return value === undefined || value === 0 ? value : positive(name, value);
}

/** The library refuses a wrong name or value with a RangeError. On the command line, that is the user's mistake. */
export function asUsage<Result>(place: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError ? new UsageError(place + error.message) : error;
  }
}
