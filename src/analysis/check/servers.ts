import type { Connection, Flow } from "../../engine/events.js";
import type { MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { BoundedMap } from "../bounded-map.js";
import type { MessageHandler, Observer } from "../observer.js";

const SERVER = 1;

/** The ends that are certainly servers. A message's role may be a guess from who spoke first, so this does not use it. */
export class Servers implements Observer {
  private readonly addresses = new BoundedMap((_: string) => true);
  private readonly learnSender = new SlotCache(({ src }: Flow) => this.addresses.obtain(src.text));

  /** Whether the sender of this flow is a known server. */
  isSender({ src }: Flow): boolean {
    return this.addresses.has(src.text);
  }

  messages({ sender }: MessageType): MessageHandler | undefined {
    return sender === SERVER ? ({ flow }) => this.learnSender.get(flow) : undefined;
  }

  connection({ flow, state }: Connection): void {
    if (state === "opened") this.learnSender.get(flow.reverse);
  }
}
