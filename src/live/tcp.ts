// Runs ends on TCP sockets.
import type { Socket } from "node:net";
import { ANSWERER, CALLER, otherSide, type Side } from "../engine/live-decoder.js";
import type { Address, End, Outcome, Outgoing } from "../engine/live-end.js";
import { Driver } from "./driver.js";
import { addressOf, type ListenAddress, type Listener, type LiveOptions, onAbort, PeerError } from "./sockets.js";
import { dial, listenTcp, onLeaving, remoteOf, reset } from "./tcp-socket.js";
import { Wiretap } from "./wiretap.js";

/** After an end is done, its peer has LINGER_MS to close too, and STALL_MS to read more of what is still unsent. */
const [LINGER_MS, STALL_MS] = [500, 10_000];

export interface CallOptions extends LiveOptions {
  /** Seconds to wait for the connection; the default is 10. */
  readonly timeout?: number;
}

export interface ServeOptions extends LiveOptions {
  /** Takes the problem of each connection that ends with one. */
  readonly onProblem?: (error: PeerError) => void;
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

  const transmit = ({ bytes }: Outgoing): void => {
    if (!socket.writable) return;
    end.isCongested = !socket.write(bytes);
    // Stop reading from a caller that does not read its answers, so that those cannot pile up in memory.
    if (end.isCongested && side === ANSWERER) socket.pause();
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
  socket.on("drain", () => {
    end.isCongested = false;
    socket.resume();
    driver.act();
  });
  socket.on("timeout", () => {
    problem ??= "stopped reading before all was sent";
  });
  onLeaving(socket, (closing) => {
    tapped.close(peer, closing);
    driver.act(() => end.peerLeft(closing));
    if (closing === "reset") driver.finish({ problem: "reset the connection" });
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
  const socket = await dial(address, options.signal, options.timeout);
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
