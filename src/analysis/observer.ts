import type { CaptureFacts, Taps } from "../engine/capture-decoder.js";
import type { CaptureEvent, Connection, Finding, Flow, Message, Transfer } from "../engine/events.js";
import type { MessageType } from "../schema/model.js";
import { SlotCache } from "../schema/slot-cache.js";

export type MessageHandler = (message: Message) => void;

/** Watches a capture. It must not keep an event's bytes. */
export interface Observer extends Pick<Taps, "arp" | "addressed" | "link"> {
  /**
   * Called once for each message type. Return undefined for a type that is of no interest, and its messages cost
   * nothing.
   */
  readonly messages?: (type: MessageType) => MessageHandler | undefined;
  readonly connection?: (connection: Connection) => void;
  readonly transfer?: (transfer: Transfer) => void;
  readonly finding?: (finding: Finding) => void;
  readonly finish?: (capture: CaptureFacts) => void;
}

/** Hands a capture's events and taps to several observers. */
export class Audience {
  readonly taps: Taps;
  private readonly handlers = new SlotCache((type: MessageType) =>
    this.observers.flatMap((observer) => observer.messages?.(type) ?? []),
  );

  constructor(private readonly observers: readonly Observer[]) {
    this.taps = { arp: this.tap("arp"), addressed: this.tap("addressed"), link: this.tap("link") };
  }

  readonly onEvent = (event: CaptureEvent): void => {
    if (event.kind === "message") {
      const handlers = this.handlers.get(event.type);
      for (let n = 0; n < handlers.length; n++) handlers[n](event);
    } else if (event.kind !== "frame") for (const observer of this.observers) observer[event.kind]?.(event as never);
  };

  finish(capture: CaptureFacts): void {
    for (const observer of this.observers) observer.finish?.(capture);
  }

  private tap<Name extends "arp" | "addressed" | "link">(name: Name): Taps[Name] {
    type Tap = (a: unknown, b: unknown, c: unknown, d: unknown, e: unknown, f: unknown) => void;
    const taps = this.observers.flatMap((observer) => (observer[name] as Tap | undefined) ?? []);
    const both = (first: Tap | undefined, second: Tap): Tap =>
      first
        ? (a, b, c, d, e, f) => {
            first(a, b, c, d, e, f);
            second(a, b, c, d, e, f);
          }
        : second;
    return taps.reduce(both, undefined) as Taps[Name];
  }
}

/** The same flow for both directions of a conversation. */
export function conversationKey(flow: Flow): Flow {
  return flow.id < flow.reverse.id ? flow : flow.reverse;
}
