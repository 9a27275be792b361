import type { Message, Transfer } from "../../engine/events.js";
import { roleOf } from "../../engine/message.js";
import { valuesAt } from "../../schema/field-values.js";
import type { MessageType } from "../../schema/model.js";
import { identityOf } from "../discover/traffic/groups.js";
import type { MessageHandler, Observer } from "../observer.js";
import { Kind, type Store } from "./kind.js";

/** The most bytes of values and examples that are kept for one capture. */
const MAX_KEPT = 9 << 20;
const EXAMPLE_COST = 300;
const DIGEST_COST = 120;
/** An unknown message that has the size of a known one is likely to be read as that, so more of those are kept. */
const EXAMPLES = { ofKnownSize: { count: 32, size: 4096 }, other: { count: 2, size: 256 } };

export class TooVariedError extends Error {}

/** What a capture's messages say, without where, when or how often. */
export class Profile implements Observer, Store {
  readonly kinds = new Map<string, Kind>();
  /** Digests of the whole files, by their name. */
  readonly files = new Map<string, Set<string>>();
  private kept = 0;

  constructor(readonly digest: (bytes: Uint8Array) => string) {}

  charge(bytes: number): void {
    this.kept += bytes;
    if (this.kept > MAX_KEPT)
      throw new TooVariedError(
        `its ${this.kinds.size.toLocaleString("en")} kinds of message take more than the ${MAX_KEPT >> 20} MiB that compare keeps`,
      );
  }

  transfer({ name, complete, data }: Transfer): void {
    if (!complete) return;
    const digests = this.files.get(name) ?? new Set();
    const digest = this.digest(data);
    if (!digests.has(digest)) this.charge(DIGEST_COST);
    this.files.set(name, digests.add(digest));
  }

  messages(type: MessageType): MessageHandler | undefined {
    // Bare acks and keep-alives are the link's own behaviour, like TCP's.
    if (type.ack) return undefined;
    const identity = type.isUnknown ? identityOf(type) : [];
    const knownSizes = new Set(type.protocol.messages.map(({ size }) => size));
    const bySender: Kind[] = [];
    return (message) => {
      if (message.missing > 0) return;
      const { fields, context } = message;
      const kind =
        bySender[context.sender] ??
        this.kindOf(message, identity.map(([path, chain]) => ` ${path}=${valuesAt(fields, chain)}`).join(""));
      if (type.isUnknown) this.keepExample(kind, message, knownSizes.has(message.end - message.start));
      else bySender[context.sender] = kind;
      kind.add(fields);
    };
  }

  private kindOf(message: Message, identity: string): Kind {
    const { type, frame } = message;
    // Ends that have addresses of their own are equals, unless the schema names their roles.
    const role = type.protocol.schema.addressing && !type.protocol.schema.roles ? "node" : roleOf(message);
    const key = `${type.protocol.name}${type.protocol.own === type.protocol.schema ? "" : " item"} ${role} ${type.name}${identity}`;
    const kind = this.kinds.get(key) ?? new Kind(role, type, type.name + identity, frame, this);
    this.kinds.set(key, kind);
    return kind;
  }

  private keepExample({ examples }: Kind, { type, bytes, start, end, context }: Message, hasKnownSize: boolean): void {
    const { count, size } = hasKnownSize ? EXAMPLES.ofKnownSize : EXAMPLES.other;
    if (examples.length >= count) return;
    const copy = new Uint8Array(bytes.subarray(start, Math.min(end, start + size)));
    this.charge(EXAMPLE_COST + copy.length);
    examples.push({ type, bytes: copy, start: 0, end: copy.length, context, missing: end - start - copy.length });
  }
}
