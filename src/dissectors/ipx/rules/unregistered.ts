import { BoundedMap } from "../../../analysis/bounded-map.js";
import { Places, type Rule } from "../../../analysis/check/report.js";
import { isType } from "../../../analysis/known-messages.js";
import { counted, type Flow } from "../../../engine/events.js";
import { SlotCache } from "../../../schema/slot-cache.js";

const MIN_PACKETS = 3;
/** Enough of a flow's packets to see where they go. */
const SAMPLE = 64;

interface Route {
  seen: number;
  readonly sent: Places;
  copies: number;
  /** The UDP flows on which its packets were first seen (`hops`), and those on which copies followed (`onward`). */
  readonly hops: Set<Flow>;
  readonly onward: Set<Flow>;
}

/**
 * A capture often starts after the registration, so its lack proves nothing. The sign is that the relay acts as if it
 * did not know the node: it sends it nothing, while passing on other packets.
 */
export const ipxUnregistered: Rule = (report) => {
  const routes = new BoundedMap(
    (_: Flow): Route => ({ seen: 0, sent: new Places(), copies: 0, hops: new Set(), onward: new Set() }),
  );
  const routeOf = new SlotCache((flow: Flow) => routes.obtain(flow));
  const assigned = new BoundedMap((_: string) => true);
  const relays = new BoundedMap((_: string) => true);
  return {
    messages: (type) =>
      isType(type, "ipx", "RegistrationReply")
        ? ({ fields, src }) => {
            assigned.obtain(String((fields.destination as { node?: string }).node));
            relays.obtain(src);
          }
        : undefined,
    addressed({ type }, flow, hop, moment, isCopy): void {
      if (!hop || !isType(type, "ipx", "Packet")) return;
      const route = routeOf.get(flow);
      if (route.seen++ >= SAMPLE) return;
      (isCopy ? route.onward : route.hops).add(hop);
      if (isCopy) route.copies++;
      else route.sent.add(moment);
    },
    finish(): void {
      const all = [...routes];
      for (const [, { hops, onward }] of all) for (const hop of onward) if (!hops.has(hop)) relays.obtain(hop.src.text);
      const served = new Set(all.flatMap(([, { hops, onward }]) => [...hops, ...onward].map(({ dst }) => dst.text)));
      const clients = new Set(all.flatMap(([, { hops }]) => [...hops].map(({ src }) => src.text)));
      const addressed = new Map<string, number>();
      for (const [{ dst }, { sent }] of all) addressed.set(dst.host, (addressed.get(dst.host) ?? 0) + sent.count);

      for (const [{ src }, { sent, copies, hops }] of all) {
        const [hop] = hops;
        if (
          !hop ||
          !relays.has(hop.dst.text) ||
          assigned.has(src.host) ||
          served.has(hop.src.text) ||
          sent.count < MIN_PACKETS
        )
          continue;
        const repliesAreDropped = (addressed.get(src.host) ?? 0) > 0;
        const isDropped = copies === 0 && (assigned.size > 0 || clients.size > 1);
        const sign = repliesAreDropped
          ? "passes none of the replies on to it"
          : `has passed on none of its ${counted(sent.count, "packet")}`;
        if (!repliesAreDropped && !isDropped) continue;
        report.add(sent, {
          code: "ipx-unregistered",
          severity: "error",
          about: src,
          subject: src.host,
          text: `node ${src.host} at ${hop.src.text} sends without a registration in the capture, and the relay ${sign}`,
          hint: "Register first: send a bare header to socket 2, and use the node that the reply assigns. In DOSBox, run IPXNET CONNECT.",
        });
      }
    },
  };
};
