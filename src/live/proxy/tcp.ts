import type { Socket } from "node:net";
import { ANSWERER, CALLER, otherSide, type Side } from "../../engine/live-decoder.js";
import type { Address } from "../../engine/live-end.js";
import type { Protocol } from "../../schema/model.js";
import { Alarm, secondsNow } from "../driver.js";
import { type ListenAddress, type Listener, onAbort, PeerError } from "../sockets.js";
import { dial, listenTcp, onLeaving, remoteOf, reset } from "../tcp-socket.js";
import { type TappedConnection, Wiretap } from "../wiretap.js";
import type { ProxyOptions } from "./options.js";
import { StreamEditor } from "./stream-editor.js";

/** Past this much behind a delayed message, its sender is made to wait. */
const MAX_QUEUED_BYTES = 256 * 1024;

/** Carries one direction. Returns the function that stops its timer. */
function carry(side: Side, sockets: readonly Socket[], editor: StreamEditor, tapped: TappedConnection): () => void {
  const [from, to] = [sockets[side], sockets[otherSide(side)]];
  const passage = editor.passages[side];
  const alarm = new Alarm(forward);

  function forward(): void {
    const now = secondsNow();
    if (from.isPaused()) passage.keepHolding(now);
    const { bytes, closing, wakeAt } = passage.release(now);
    // The write comes before the decoding and printing, which would otherwise add to the latency.
    if (bytes.length > 0 && to.writable) {
      to.write(bytes);
      tapped.data(side, bytes);
    }
    if (closing === "closed") to.end();
    else if (closing === "reset") reset(to);
    if (closing) tapped.close(side, closing);
    if (to.writableNeedDrain || passage.queuedBytes > MAX_QUEUED_BYTES) from.pause();
    else from.resume();
    alarm.set(wakeAt);
  }

  from.on("data", (bytes) => {
    editor.receive(side, bytes, secondsNow());
    forward();
  });
  to.on("drain", forward);
  onLeaving(from, (closing) => {
    passage.close(closing, secondsNow());
    forward();
  });
  return () => alarm.set(undefined);
}

const closingOf = (socket: Socket): Promise<unknown> =>
  new Promise((resolve) => (socket.closed ? resolve(undefined) : socket.once("close", resolve)));

/**
 * Listens, and joins each caller to `target`. The wiretap gets what was passed on, as one connection between the two.
 */
export function proxyTcp(address: ListenAddress, target: Address, options: ProxyOptions = {}): Promise<Listener> {
  const { wiretap = new Wiretap(), onProblem } = options;
  const protocol = options.protocol ?? (wiretap.protocols.find(({ schema }) => schema.on.tcp) as Protocol);

  return listenTcp(address, options.signal, async (caller, signal) => {
    const callerAddress = remoteOf(caller);
    // A reset that comes while the target is being called is picked up by `onLeaving`.
    caller.on("error", () => undefined);
    const answerer = await dial(target, signal).catch((error) => {
      if (error instanceof PeerError && !signal.aborted) onProblem?.(error);
    });
    if (!answerer) return reset(caller);
    const sockets = [caller, answerer];
    const ends = [callerAddress, remoteOf(answerer)];
    const tapped = wiretap.connection(protocol, ends[CALLER], ends[ANSWERER]);
    const editor = new StreamEditor(protocol, wiretap.protocols, ends, options, () => wiretap.nextMoment());
    const stoppers = [CALLER, ANSWERER].map((side) => carry(side, sockets, editor, tapped));
    onAbort(signal, () => {
      for (const socket of sockets) socket.destroy();
    });
    await Promise.all(sockets.map(closingOf));
    for (const stop of stoppers) stop();
    for (const side of [CALLER, ANSWERER]) tapped.close(side, "closed");
  });
}
