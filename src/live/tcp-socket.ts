// Opens and closes TCP sockets, for the ends and for the proxy.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { Address, Closing } from "../engine/live-end.js";
import {
  addressOf,
  type ListenAddress,
  type Listener,
  LOOPBACK,
  MAX_PEERS,
  onAbort,
  PeerError,
  problemOf,
} from "./sockets.js";

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true } as const;
const CONNECT_SECONDS = 10;
/** An emulator that is killed leaves its connection open, until a keep-alive finds that out. */
const KEEP_ALIVE_MS = 60_000;

export const remoteOf = (socket: Socket): Address =>
  addressOf({ address: socket.remoteAddress, port: socket.remotePort });

export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // The system refuses to reset a socket while it is sending its FIN.
  if (socket.writableEnded && !socket.writableFinished) socket.destroy();
  else socket.resetAndDestroy();
}

/** Calls back when the peer closes its half of the connection, and when it resets it. */
export function onLeaving(socket: Socket, leave: (closing: Closing) => void): void {
  const onEnd = (): void => {
    // Node reports a reset that comes right behind data as a plain end. An empty write tells the two apart.
    if (socket.writable && socket.writableLength === 0) socket.write("", (error) => error || leave("closed"));
    else leave("closed");
  };
  socket.on("error", () => leave("reset")).on("end", onEnd);
  if (socket.errored) queueMicrotask(() => leave("reset"));
  else if (socket.readableEnded) queueMicrotask(onEnd);
}

/** Rejects with a PeerError. */
export function dial(address: Address, signal?: AbortSignal, timeout = CONNECT_SECONDS): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host: address.host, port: address.port, ...SOCKET_OPTIONS });
    const fail = (problem: string): void => {
      socket.destroy();
      reject(new PeerError(address, problem));
    };
    const timer = setTimeout(
      fail,
      timeout * 1000,
      `timed out after ${timeout} s: the connection attempt got no answer`,
    );
    const unwatch = onAbort(signal, () => fail("had not answered yet"));
    const settle = (): void => {
      clearTimeout(timer);
      unwatch();
    };
    const onError = (error: Error): void => fail(problemOf(error));
    socket.on("error", onError).once("close", settle);
    socket.once("connect", () => {
      settle();
      resolve(socket.off("error", onError));
    });
  });
}

/** Hands each caller's socket to `converse`, with a signal that comes when the listener is closed. */
export async function listenTcp(
  { host = LOOPBACK, port = 0 }: ListenAddress,
  signal: AbortSignal | undefined,
  converse: (socket: Socket, signal: AbortSignal) => Promise<void>,
): Promise<Listener> {
  const server = createServer({ ...SOCKET_OPTIONS, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
  const conversations = new Map<AbortController, Promise<unknown>>();
  server.maxConnections = MAX_PEERS;
  server.on("connection", (socket) => {
    const stop = new AbortController();
    conversations.set(
      stop,
      converse(socket, stop.signal).finally(() => conversations.delete(stop)),
    );
  });
  await once(server.listen(port, host), "listening");
  // A caller that cannot be accepted, for want of file handles, must not end the others.
  server.on("error", () => undefined);
  const address = addressOf(server.address() as AddressInfo);
  const closed = new Promise((resolve) => server.once("close", resolve)).then(async () => {
    unwatch();
    await Promise.all(conversations.values());
  });
  const close = (): Promise<void> => {
    if (server.listening) server.close();
    for (const stop of conversations.keys()) stop.abort();
    return closed;
  };
  const unwatch = onAbort(signal, close);
  return { address, closed, close };
}
