import type { Moment } from "../../capture/frame.js";

import { FlowKey, FlowTable } from "../../net/flow-table.js";
import type { Flow } from "../events.js";
import { Riders, Seat } from "./session.js";

/** Pairs of ends followed at once, for each kind of address. Past it, the longest silent are forgotten. */
const MAX_CONVERSATIONS = 2048;
const QUIET_FRAMES = 20_000;

/** The datagrams between two addresses. Its sides are those of FlowKey. */
export class Conversation extends Seat {
  lastFrame = 0;

  constructor(flow: Flow, side: number) {
    super(new Riders(side ? [flow.reverse, flow] : [flow, flow.reverse]));
  }
}

export class Conversations {
  /** Loaded by the caller before `find` and `open`. */
  readonly key = new FlowKey();
  private readonly table = new FlowTable<Conversation>();
  private nextTidy = QUIET_FRAMES;

  find(frame: number): Conversation | undefined {
    const conversation = this.table.get(this.key);
    if (conversation) conversation.lastFrame = frame;
    return conversation;
  }

  /** `flow` is the direction of the packet that the key was loaded from. */
  open(flow: Flow, { frame, time }: Moment): Conversation {
    if (this.table.size >= MAX_CONVERSATIONS) this.forgetQuietest();
    if (frame >= this.nextTidy && time) this.tidy(frame, time.epoch);
    const conversation = new Conversation(flow, this.key.side);
    conversation.lastFrame = frame;
    this.table.set(this.key, conversation);
    return conversation;
  }

  /** Most of a conversation's memory serves to notice copies, so a quiet one gives that up. */
  private tidy(frame: number, seconds: number): void {
    this.nextTidy = frame + QUIET_FRAMES / 2;
    for (const { lastFrame, session } of this.table.values())
      if (frame - lastFrame > QUIET_FRAMES) session?.forgetOldCopies(seconds);
  }

  private forgetQuietest(): void {
    const ranked = this.table
      .values()
      .sort((a, b) => Number(a.riders.hasLinks) - Number(b.riders.hasLinks) || a.lastFrame - b.lastFrame);
    const dropped = new Set(ranked.slice(0, MAX_CONVERSATIONS / 4));
    for (const { riders } of dropped) riders.end();
    this.table.retain((conversation) => !dropped.has(conversation));
  }
}
