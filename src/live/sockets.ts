// What the TCP and the UDP sockets share.
import type { Address } from "../engine/live-end.js";
import { endpointAt } from "../net/address.js";
import type { Wiretap } from "./wiretap.js";

export type Transport = "tcp" | "udp";

export const LOOPBACK = "127.0.0.1";
/** How many peers a listener serves at once. */
export const MAX_PEERS = 256;

const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "refused the connection: nothing listens on that port",
  ENOTFOUND: "is not a known host name",
  EAI_AGAIN: "is not a known host name",
  EHOSTUNREACH: "cannot be reached",
  ENETUNREACH: "cannot be reached",
  ETIMEDOUT: "timed out: the connection attempt got no answer",
  EMSGSIZE: "cannot be sent that much in one datagram",
};

/** The peer refused, fell silent, or did not behave as it should. */
export class PeerError extends Error {
  override readonly name = "PeerError";

  constructor(
    readonly peer: Address,
    readonly problem: string,
  ) {
    super(`${endpointAt(peer).text} ${problem}`);
  }
}

export function problemOf(error: unknown): string {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return CAUSES[code] ?? `failed: ${message || code}`;
}

export interface LiveOptions {
  /** Shows and records the traffic. It is needed with protocols other than the built-in ones. */
  readonly wiretap?: Wiretap;
  /** Stops it, as Ctrl-C does. */
  readonly signal?: AbortSignal;
}

/** The default is a free port on loopback. */
export type ListenAddress = Partial<Address>;

export interface Listener {
  readonly address: Address;
  /** Settles when the listener has closed, and its conversations are over. */
  readonly closed: Promise<void>;
  /** Stops its conversations, and returns `closed`. */
  close(): Promise<void>;
}

/** A socket on :: sees IPv4 peers as ::ffff:a.b.c.d. */
export function addressOf({ address = "0.0.0.0", port = 0 }: { address?: string; port?: number }): Address {
  return { host: address.replace(/^::ffff:(?=\d+\.)/, ""), port };
}

/** Calls `stop` when the signal comes, or now if it has come. Returns the function that stops watching. */
export function onAbort(signal: AbortSignal | undefined, stop: () => void): () => void {
  if (signal?.aborted) stop();
  else signal?.addEventListener("abort", stop, { once: true });
  return () => signal?.removeEventListener("abort", stop);
}
