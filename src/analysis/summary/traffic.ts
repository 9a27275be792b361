import type { Connection, Flow } from "../../engine/events.js";
import type { Endpoint } from "../../net/address.js";
import type { MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { BoundedMap } from "../bounded-map.js";
import type { MessageHandler, Observer } from "../observer.js";
import type { Roster } from "../roster.js";

/** The events whose `src` is the client. The others may come from either end. */
const FROM_THE_CLIENT: readonly Connection["state"][] = ["opened", "joined", "refused", "unanswered", "ended"];

export interface Host {
  readonly address: string;
  readonly name: string | undefined;
  sent: number;
  received: number;
}

/** All the connections from one host to one address and port, counted by what became of them. */
export interface Pair {
  readonly protocol: string;
  readonly src: string;
  readonly dst: string;
  readonly firstFrame: number;
  readonly states: Partial<Record<Connection["state"], number>>;
}

export interface MessageCount {
  readonly protocol: string;
  readonly message: string;
  count: number;
}

/** Who talked to whom, and how much. */
export class Traffic implements Observer {
  readonly hosts = new BoundedMap(
    (address: string): Host => ({ address, name: this.roster.nameOf({ host: address }), sent: 0, received: 0 }),
  );
  readonly pairs = new BoundedMap((_: string, fresh: Pair): Pair => fresh);
  private readonly byType = new Map<MessageType, MessageCount>();
  private readonly ends = new SlotCache(({ src, dst }: Flow) => [src, dst].map(({ host }) => this.hosts.obtain(host)));

  constructor(private readonly roster: Roster) {}

  get counts(): MessageCount[] {
    return [...this.byType.values()].sort((a, b) => b.count - a.count);
  }

  messages(type: MessageType): MessageHandler {
    const tally = this.byType.get(type) ?? { protocol: type.protocol.name, message: type.name, count: 0 };
    this.byType.set(type, tally);
    return ({ flow }) => {
      const ends = this.ends.get(flow);
      tally.count++;
      ends[0].sent++;
      ends[1].received++;
    };
  }

  connection({ protocol, flow, state, frame }: Connection): void {
    const keyOf = (src: Endpoint, dst: Endpoint): string => `${protocol} ${src.host} ${dst.text}`;
    const [forward, backward] = [keyOf(flow.src, flow.dst), keyOf(flow.dst, flow.src)];
    const isForward = FROM_THE_CLIENT.includes(state) || this.pairs.has(forward) || !this.pairs.has(backward);
    this.ends.get(flow);
    const { src, dst } = isForward ? flow : flow.reverse;
    const fresh = { protocol, src: src.host, dst: dst.text, firstFrame: frame, states: {} };
    // A connection that was open before the capture began is first listed with its first speaker as the client. If its
    // messages have since shown the opposite, the entry is turned round.
    const mistaken = state === "ended" ? this.pairs.get(backward) : undefined;
    const isTurned = mistaken?.states.joined === 1 && Object.keys(mistaken.states).length === 1;
    if (isTurned) this.pairs.delete(backward);
    const { states } = this.pairs.obtain(
      isForward ? forward : backward,
      isTurned ? { ...fresh, firstFrame: mistaken.firstFrame } : fresh,
    );
    if (isTurned) states.joined = (states.joined ?? 0) + 1;
    states[state] = (states[state] ?? 0) + 1;
  }
}
