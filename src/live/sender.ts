import { CALLER } from "../engine/live-decoder.js";
import { type Arrival, type Closing, End } from "../engine/live-end.js";
import { LiveEncoder } from "../engine/live-message.js";
import type { Fields, MessageType, Payload, Protocol } from "../schema/model.js";
import { messageNamed, named, parseFields, type Typed } from "./typed-values.js";

export interface SenderOptions {
  /** Seconds to wait for an answer that the schema says is due; the default is 10. */
  readonly timeout?: number;
  /** Seconds to go on listening after a message that has no such answer; the default is 1. */
  readonly wait?: number;
}

/** How long to listen after the answer that was due, for what comes straight behind it. */
const AFTER_ANSWER_SECONDS = 0.1;

/** Sends the messages that it is given, and waits for their answers. */
export class SenderEnd extends End {
  private readonly queue: { readonly type: MessageType; readonly bytes: Uint8Array }[] = [];
  /** Requests whose answers are still to come, the oldest first. */
  private readonly unanswered: { readonly type: MessageType; readonly sentAt: number }[] = [];
  private listensUntil = Number.NEGATIVE_INFINITY;
  private readonly encoder = new LiveEncoder();
  private hasNoMore = false;

  constructor(
    protocol: Protocol,
    private readonly options: SenderOptions = {},
  ) {
    super(protocol);
  }

  /** Values are as on the command line, or as in JSON lines. Throws a RangeError for a name or a value that is wrong. */
  add(message: string, values: Typed = {}): this {
    const { messages, items } = this.protocol;
    const type = messageNamed(this.protocol, message, [...messages, ...(items?.messages ?? [])]);
    const carrier = type.protocol === items && messages.find(({ payload }) => payload?.as === "items");
    this.queue.push({ type, bytes: carrier ? this.encodeItem(type, carrier, values) : this.encode(type, values) });
    this.requestPoll();
    return this;
  }

  /** Says that no more will be added, so the end finishes once the answers are in. */
  done(): this {
    this.hasNoMore = true;
    this.requestPoll();
    return this;
  }

  receive({ events }: Arrival, now: number): void {
    for (const event of events) {
      if (event.kind !== "message") continue;
      this.encoder.learnFrom(event);
      const index = this.unanswered.findIndex(({ type }) => type.schema.response === event.message);
      if (index < 0) continue;
      this.unanswered.splice(index, 1);
      this.listensUntil = Math.max(this.listensUntil, now + (this.options.wait ?? AFTER_ANSWER_SECONDS));
    }
  }

  override peerLeft(closing: Closing): void {
    const [request] = this.unanswered;
    if (request) this.finish({ problem: `${closing} the connection without answering ${request.type.name}` });
    else if (closing === "closed" && this.hasNoMore) this.finish();
    else super.peerLeft(closing);
  }

  protected override advance(now: number): number | undefined {
    const { timeout = 10, wait = 1 } = this.options;
    for (const { type, bytes } of this.queue.splice(0)) {
      this.send(bytes);
      if (type.schema.response) this.unanswered.push({ type, sentAt: now });
      else this.listensUntil = now + wait;
    }
    if (!this.hasNoMore) return undefined;
    const [request] = this.unanswered;
    const deadline = request ? request.sentAt + timeout : this.listensUntil;
    if (now < deadline) return deadline;
    const silence = request && `it did not answer ${request.type.name} with ${request.type.schema.response}`;
    this.finish({ problem: silence && `timed out after ${timeout} s: ${silence}` });
    return undefined;
  }

  private encode(type: MessageType, values: Typed, others: Fields = {}): Uint8Array {
    return this.encoder.encode(CALLER, type, parseFields(type.fields, values, others));
  }

  /** An item goes in a packet of its own, which takes the values that are not the item's. */
  private encodeItem(item: MessageType, carrier: MessageType, values: Typed): Uint8Array {
    // An item may repeat a field of its packet as a computed one.
    const stored = item.fields.filter(({ schema }) => schema.value === undefined);
    const isCarriers = (name: string): boolean => !named(stored, name) && named(carrier.fields, name) !== undefined;
    const part = (wanted: boolean): Typed =>
      Object.fromEntries(Object.entries(values).filter(([name]) => isCarriers(name) === wanted));
    return this.encode(carrier, part(true), {
      [(carrier.payload as Payload).field.name]: this.encode(item, part(false)),
    });
  }
}
