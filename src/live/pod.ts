import type { Server } from "node:net";
import type { CaptureEvent, Transfer } from "../engine/events.js";
import type { Fields } from "../schema/model.js";
import type { L4Messages } from "./l4-messages.js";
import { TappedSocket } from "./tapped-socket.js";
import type { Wiretap } from "./wiretap.js";

const MAX_CONNECTIONS = 256;
const KEEP_ALIVE_MS = 60_000;

export interface PodOptions {
  readonly messages: L4Messages;
  /** Goes into every StateResponse. */
  readonly state: Fields;
  /** An egg is acknowledged only once this has resolved to true. */
  readonly save: (egg: Transfer) => Promise<boolean>;
}

/** Serves consoles as a pod would. Returns the function that stops it. */
export function servePod(server: Server, wiretap: Wiretap, { messages, state, save }: PodOptions): () => void {
  const consoles = new Map<string, TappedSocket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (socket) => {
    // An emulator that is killed leaves its connection open.
    socket.setKeepAlive(true, KEEP_ALIVE_MS);
    const tapped = new TappedSocket(socket, wiretap, false);
    consoles.set(tapped.remote, tapped);
    socket.on("close", () => consoles.get(tapped.remote) === tapped && consoles.delete(tapped.remote));
  });

  wiretap.listeners.add((event: CaptureEvent) => {
    if (event.kind === "message" && event.type === messages.query) {
      consoles.get(event.src)?.send(messages.encode(messages.response, state), true);
    } else if (event.kind === "transfer") {
      const sender = consoles.get(event.src);
      void save(event).then((isSaved) => isSaved && event.complete && sender?.send(messages.acknowledgement(), true));
    }
  });

  return () => {
    server.close();
    for (const tapped of consoles.values()) tapped.close();
  };
}
