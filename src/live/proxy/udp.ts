import type { Socket } from "node:dgram";
import { ANSWERER, CALLER, otherSide, type Side } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import { endpointAt } from "../../net/address.js";
import { addressOf, type ListenAddress, type Listener, MAX_PEERS, onAbort, PeerError, problemOf } from "../sockets.js";
import { bindUdp, dialUdp, resolveUdp } from "../udp-socket.js";
import { Wiretap } from "../wiretap.js";
import { DatagramEditor } from "./datagram-editor.js";
import type { ProxyOptions } from "./options.js";

/** Past this many delayed datagrams, further ones are lost, as in a router whose queue is full. */
const MAX_DELAYED = 4096;

/** One caller. It has a socket of its own towards the target, so that the target can tell callers apart. */
interface Route {
  readonly ends: readonly Address[];
  readonly upstream: Promise<Socket | undefined>;
}

class UdpProxy {
  /** By the caller's address, the longest silent first. */
  private readonly routes = new Map<string, Route>();
  private readonly delayed = new Set<NodeJS.Timeout>();
  private readonly editor: DatagramEditor;
  private lastProblem: string | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly socket: Socket,
    private readonly target: Address,
    private readonly wiretap: Wiretap,
    private readonly options: ProxyOptions,
  ) {
    this.editor = new DatagramEditor(options.protocol, wiretap.protocols, options, () => wiretap.nextMoment());
    // An error with one caller, such as one that has gone, must not end the proxy for the others.
    socket.on("error", () => undefined);
    socket.on("message", (bytes, { address: host, port }) => {
      if (port !== 0) this.receive(this.routeOf({ host, port }), CALLER, bytes);
    });
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const timer of this.delayed) clearTimeout(timer);
    for (const key of this.routes.keys()) this.forget(key);
    this.socket.close();
  }

  private routeOf(caller: Address): Route {
    const key = endpointAt(caller).text;
    const route = this.routes.get(key) ?? this.open(caller);
    this.routes.delete(key);
    if (this.routes.size >= MAX_PEERS) this.forget(this.routes.keys().next().value as string);
    this.routes.set(key, route);
    return route;
  }

  private open(caller: Address): Route {
    const upstream = dialUdp(this.target).then(
      (socket) =>
        socket
          .on("message", (bytes) => this.receive(route, ANSWERER, bytes))
          .on("error", (error) => this.complain(problemOf(error))),
      (error: PeerError) => void this.complain(error.problem),
    );
    const route = { ends: [caller, this.target], upstream };
    return route;
  }

  private forget(key: string): void {
    void this.routes.get(key)?.upstream.then((socket) => socket?.close());
    this.routes.delete(key);
  }

  private receive(route: Route, side: Side, datagram: Uint8Array): void {
    const { bytes, delay } = this.editor.edit(route.ends[side], route.ends[otherSide(side)], datagram);
    if (!bytes) return;
    if (delay === 0) void this.forward(route, side, bytes);
    else if (this.delayed.size >= MAX_DELAYED)
      this.complain(`loses datagrams: only ${MAX_DELAYED} can be delayed at once`);
    else {
      const timer = setTimeout(() => this.delayed.delete(timer) && this.forward(route, side, bytes), delay * 1000);
      this.delayed.add(timer);
    }
  }

  private async forward(route: Route, side: Side, bytes: Uint8Array): Promise<void> {
    const [from, to] = [route.ends[side], route.ends[otherSide(side)]];
    const upstream = await route.upstream;
    if (!upstream || this.routes.get(endpointAt(route.ends[CALLER]).text) !== route) return;
    // The decoding and printing wait for the send, so that they add nothing to the latency.
    const error = await new Promise<Error | null>((sent) =>
      side === CALLER ? upstream.send(bytes, sent) : this.socket.send(bytes, to.port, to.host, sent),
    );
    if (!error) this.wiretap.datagram(this.options.protocol, from, to, bytes);
    else if (side === CALLER) this.complain(problemOf(error));
  }

  private complain(problem: string): void {
    if (problem !== this.lastProblem) this.options.onProblem?.(new PeerError(this.target, problem));
    this.lastProblem = problem;
  }
}

/** Listens, and passes datagrams between each caller and `target`. The wiretap gets what was passed on. */
export async function proxyUdp(address: ListenAddress, target: Address, options: ProxyOptions = {}): Promise<Listener> {
  const { wiretap = new Wiretap(), signal } = options;
  const resolved = await resolveUdp(target);
  const socket = await bindUdp(address);
  const bound = addressOf(socket.address());
  const proxy = new UdpProxy(socket, resolved, wiretap, options);
  const closed = new Promise<void>((resolve) => socket.once("close", resolve)).then(() => {
    unwatch();
    if (!options.wiretap) wiretap.close();
  });
  const close = (): Promise<void> => {
    proxy.close();
    return closed;
  };
  const unwatch = onAbort(signal, close);
  return { address: bound, closed, close };
}
