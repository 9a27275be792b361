import type { End } from "../../src/index.js";
import { Wiretap } from "../../src/index.js";

const ADDRESSES = [40000, 40001].map((port) => ({ host: "127.0.0.1", port }));
const MAX_TURNS = 100_000;

/** Joins a caller and an answerer without sockets, on a made-up clock, until both are done or neither has more to do. */
export function converse(ends: readonly End[], transport = "tcp", protocols?) {
  const log: { side: number; now: number; bytes: Uint8Array; names: string[] }[] = [];
  const wiretap = new Wiretap({ protocols });
  const [{ protocol }] = ends;
  const connection = transport === "tcp" && wiretap.connection(protocol, ADDRESSES[0], ADDRESSES[1]);
  const outcomes: ({ problem?: string } | undefined)[] = [undefined, undefined];
  let now = 0;
  for (const side of [0, 1]) ends[side].open(now, ADDRESSES[side]);
  for (let turn = 0; !outcomes[0] || !outcomes[1]; turn++) {
    if (turn === MAX_TURNS) throw new Error("the ends never finish");
    let next = Number.POSITIVE_INFINITY;
    for (const side of [0, 1] as const) {
      if (outcomes[side]) continue;
      const { send, wakeAt = next, outcome } = ends[side].poll(now);
      const [from, to] = [ADDRESSES[side], ADDRESSES[1 - side]];
      for (const { bytes } of send) {
        const events = connection ? connection.data(side, bytes) : wiretap.datagram(protocol, from, to, bytes);
        log.push({
          side,
          now,
          bytes,
          names: events.flatMap((event) => (event.kind === "message" ? event.message : [])),
        });
        ends[1 - side].receive({ bytes, from, events }, now);
      }
      if (outcome && connection) ends[1 - side].peerLeft(outcome.closing ?? "closed");
      outcomes[side] = outcome;
      next = Math.min(next, send.length || outcome ? now : wakeAt);
    }
    if (next === Number.POSITIVE_INFINITY) break;
    now = Math.max(now, next);
  }
  wiretap.close();
  return { log, now, problems: outcomes.map((outcome) => (outcome ? outcome.problem : "unfinished")) };
}
