// Runs ends on TCP sockets.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { ANSWERER, CALLER, otherSide, type Side } from "../engine/live-decoder.js";
import type { Address, End, Outcome } from "../engine/live-end.js";
import { Driver } from "./driver.js";
import {
  addressOf,
  type ListenAddress,
  type Listener,
  type LiveOptions,
  LOOPBACK,
  MAX_PEERS,
  onAbort,
  PeerError,
  problemOf,
} from "./sockets.js";
import { Wiretap } from "./wiretap.js";

const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true } as const;
const CONNECT_SECONDS = 10;
/** An emulator that is killed leaves its connection open, until a keep-alive finds that out. */
const KEEP_ALIVE_MS = 60_000;
/** After an end is done, how long its peer has to close too, and to take more of what is still unsent. */
const [LINGER_MS, STALL_MS] = [500, 10_000];

export interface CallOptions extends LiveOptions {
  /** Seconds to wait for the connection; the default is 10. */
  readonly timeout?: number;
}

export interface ServeOptions extends LiveOptions {
  /** Takes the problem of each connection that ends with one. */
  readonly onProblem?: (error: PeerError) => void;
}

export const remoteOf = (socket: Socket): Address =>
  addressOf({ address: socket.remoteAddress, port: socket.remotePort });

export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // The system refuses to reset a socket while it is sending its FIN.
  if (socket.writableEnded && !socket.writableFinished) socket.destroy();
  else socket.resetAndDestroy();
}

/** Rejects with a PeerError. */
export function dial(address: Address, { timeout = CONNECT_SECONDS, signal }: CallOptions): Promise<Socket> {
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

/** Closes once all is sent and the peer has closed too, so that neither side's last bytes are lost to a reset. */
function closeGently(socket: Socket, isUrgent: boolean): void {
  const linger = (): void => {
    const timer = setTimeout(() => socket.destroy(), LINGER_MS);
    socket.once("close", () => clearTimeout(timer));
  };
  if (socket.destroyed) return;
  if (isUrgent) linger();
  socket.setTimeout(STALL_MS, () => socket.destroy());
  socket.resume().end(linger);
}

/** Resolves to the end's problem, if it has one, when the socket has closed. */
function converse(
  socket: Socket,
  side: Side,
  end: End,
  wiretap: Wiretap,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const [local, remote] = [addressOf(socket.address()), remoteOf(socket)];
  const peer = otherSide(side);
  const tapped =
    side === CALLER ? wiretap.connection(end.protocol, local, remote) : wiretap.connection(end.protocol, remote, local);
  let problem: string | undefined;

  const transmit = ({ bytes }: { bytes: Uint8Array }): void => {
    if (!socket.writable) return;
    // A caller that does not read its answers is not heard either, so that they cannot pile up.
    if (!socket.write(bytes) && side === ANSWERER) socket.pause();
    tapped.data(side, bytes);
  };
  const leave = (outcome: Outcome): void => {
    problem = outcome.problem;
    tapped.close(side, outcome.closing ?? "closed");
    if (outcome.closing === "reset") socket.write("", () => reset(socket));
    else closeGently(socket, Boolean(problem || signal?.aborted));
  };
  const driver = new Driver(end, transmit, leave);

  socket.on("data", (bytes) => {
    const events = tapped.data(peer, bytes);
    driver.act((now) => end.receive({ bytes, from: remote, events }, now));
  });
  socket.on("drain", () => socket.resume());
  socket.on("timeout", () => {
    problem ??= "stopped reading before all was sent";
  });
  socket.on("end", () => {
    tapped.close(peer, "closed");
    driver.act(() => end.peerLeft("closed"));
  });
  socket.on("error", () => {
    tapped.close(peer, "reset");
    driver.act(() => end.peerLeft("reset"));
    driver.finish({ problem: "reset the connection" });
  });
  driver.act((now) => end.open(now, local));
  const unwatch = onAbort(signal, () => driver.act(() => end.stop()));
  return new Promise((resolve) =>
    socket.once("close", () => {
      unwatch();
      tapped.close(peer, "closed");
      resolve(problem);
    }),
  );
}

/** Connects, and runs the end until it is done. Rejects with a PeerError. */
export async function callTcp(address: Address, end: End, options: CallOptions = {}): Promise<void> {
  const socket = await dial(address, options);
  const problem = await converse(socket, CALLER, end, options.wiretap ?? new Wiretap(), options.signal);
  if (problem) throw new PeerError(address, problem);
}

/** Listens, and gives each caller an end of its own. */
export function serveTcp(address: ListenAddress, makeEnd: () => End, options: ServeOptions = {}): Promise<Listener> {
  const { wiretap = new Wiretap(), onProblem } = options;
  return listenTcp(address, options.signal, async (socket, signal) => {
    const caller = remoteOf(socket);
    const problem = await converse(socket, ANSWERER, makeEnd(), wiretap, signal);
    if (problem) onProblem?.(new PeerError(caller, problem));
  });
}
