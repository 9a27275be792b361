import { FlowKey, FlowTable } from "../../net/flow-table.js";
import { CopyFilter } from "../../reassembly/copy-filter.js";
import type { Protocol } from "../../schema/model.js";
import type { Flow } from "../events.js";
import type { Link } from "../link/link.js";

/** Pairs of UDP or IPX ends followed at once. Past it, the longest silent are forgotten. */
const MAX_CONVERSATIONS = 2048;

/** The datagrams between two ends. Arrays are indexed by FlowKey's side. */
export class Conversation {
  readonly flows: readonly Flow[];
  readonly copies = [new CopyFilter(), new CopyFilter()];
  /** Set once a datagram has shown it. */
  protocol: Protocol | undefined = undefined;
  /** Its netchan connections, the newest first. */
  readonly links: Link[] = [];
  lastFrame = 0;

  constructor(flow: Flow, side: number) {
    this.flows = side ? [flow.reverse, flow] : [flow, flow.reverse];
  }

  get isWanted(): boolean {
    return this.protocol !== undefined;
  }
}

export class Conversations {
  /** Loaded by the caller before `find` and `open`. */
  readonly key = new FlowKey();
  private readonly table = new FlowTable<Conversation>();

  find(frame: number): Conversation | undefined {
    const conversation = this.table.get(this.key);
    if (conversation) conversation.lastFrame = frame;
    return conversation;
  }

  /** `flow` is the direction of the packet that the key was loaded from. */
  open(flow: Flow, frame: number): Conversation {
    if (this.table.size >= MAX_CONVERSATIONS) this.forgetQuietest();
    const conversation = new Conversation(flow, this.key.side);
    conversation.lastFrame = frame;
    this.table.set(this.key, conversation);
    return conversation;
  }

  private forgetQuietest(): void {
    const ranked = this.table
      .values()
      .sort((a, b) => Math.sign(a.links.length) - Math.sign(b.links.length) || a.lastFrame - b.lastFrame);
    const dropped = new Set(ranked.slice(0, MAX_CONVERSATIONS / 4));
    for (const { links } of dropped) for (const link of links) link.end();
    this.table.retain((conversation) => !dropped.has(conversation));
  }
}
