// Runs ends on UDP sockets.
import type { Socket } from "node:dgram";
import type { Address, End, Outgoing } from "../engine/live-end.js";
import { Driver } from "./driver.js";
import {
  addressOf,
  type ListenAddress,
  type Listener,
  type LiveOptions,
  onAbort,
  PeerError,
  problemOf,
} from "./sockets.js";
import { bindUdp, dialUdp, resolveUdp } from "./udp-socket.js";
import { Wiretap } from "./wiretap.js";

export interface UdpCallOptions extends LiveOptions {
  /** Hears every address, not only the one that was called, which may then be a broadcast address. */
  readonly hearsAnyone?: boolean;
}

interface Run {
  readonly done: Promise<void>;
  stop(): void;
}

/** A listener has no `called`; its usual peer is the first that it hears. */
function run(socket: Socket, end: End, called: Address | undefined, options: UdpCallOptions): Run {
  const { wiretap = new Wiretap(), signal } = options;
  const local = addressOf(socket.address());
  const isConnected = called !== undefined && !options.hearsAnyone;
  let peer = called;
  let failure: string | undefined;
  let lastSent = Promise.resolve();

  // A listener ignores errors: one peer that cannot be reached must not end it for the others.
  const onError = (error: Error | null): void => {
    if (!error || !called) return;
    failure ??= problemOf(error);
    driver.finish({});
  };
  const transmit = ({ bytes, to = peer }: Outgoing): void => {
    if (!to) return;
    lastSent = new Promise<Error | null>((resolve) =>
      isConnected ? socket.send(bytes, resolve) : socket.send(bytes, to.port, to.host, resolve),
    ).then(onError);
    wiretap.datagram(end.protocol, local, to, bytes);
  };
  const driver = new Driver(end, transmit, ({ problem }) => {
    failure ??= problem;
    void lastSent.then(() => socket.close());
  });

  socket.on("error", onError);
  socket.on("message", (bytes, sender) => {
    // Nothing can be sent to port 0, so its datagrams are ignored.
    if (sender.port === 0) return;
    const from = { host: sender.address, port: sender.port };
    peer ??= from;
    const events = wiretap.datagram(end.protocol, from, local, bytes);
    driver.act((now) => end.receive({ bytes, from, events }, now));
  });
  const stop = (): void => driver.act(() => end.stop());
  driver.act((now) => end.open(now, local));
  const unwatch = onAbort(signal, stop);
  const done = new Promise((resolve) => socket.once("close", resolve)).then(() => {
    unwatch();
    if (!options.wiretap) wiretap.close();
    if (failure) throw new PeerError(peer ?? local, failure);
  });
  return { done, stop };
}

/** Runs the end against one address, until it is done. Rejects with a PeerError. */
export async function callUdp(address: Address, end: End, options: UdpCallOptions = {}): Promise<void> {
  const peer = await resolveUdp(address);
  await run(await dialUdp(peer, options.hearsAnyone), end, peer, options).done;
}

/** Listens with one end, which hears every sender. The listener closes when the end is done. */
export async function serveUdp(address: ListenAddress, end: End, options: LiveOptions = {}): Promise<Listener> {
  const socket = await bindUdp(address);
  const bound = addressOf(socket.address());
  const { done, stop } = run(socket, end, undefined, options);
  const close = (): Promise<void> => {
    stop();
    return done;
  };
  return { address: bound, closed: done, close };
}
