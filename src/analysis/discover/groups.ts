import { type Moment, momentOf } from "../../capture/frame.js";
import type { Flow, Message } from "../../engine/events.js";
import { valuesAt } from "../../schema/field-values.js";
import { type Field, findPath, type MessageType } from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import type { MessageHandler, Observer } from "../observer.js";

export const MAX_GROUPS = 1000;
export const MAX_SAMPLES = 512;
/** What is kept of a body, and of all bodies together. */
const MAX_BODY_ANALYSED = 2048;
const MAX_SAMPLE_BYTES = 16 << 20;
const MAX_TALLIED = 64;

export interface Sample {
  readonly body: Uint8Array;
  /** The body before it, from the same sender, and the seconds since. */
  readonly previous: Uint8Array | undefined;
  readonly seconds: number;
}

/** Unknown messages that are taken to share a layout. */
export class Group {
  readonly name: string;
  count = 0;
  last: Moment;
  samples: Sample[] = [];
  readonly directions = new Map<string, number>();
  /** The names of the messages just before these, in either direction. */
  readonly follows = new Map<string, number>();
  /** Every this many messages, one is kept. */
  private stride = 1;
  private readonly latest = new Map<Flow, { readonly body: Uint8Array; readonly moment: Moment }>();

  constructor(
    readonly type: MessageType,
    readonly match: Readonly<Record<string, number>>,
    readonly size: number,
    readonly first: Moment,
    readonly transport: Flow["transport"],
  ) {
    this.last = first;
    this.name = [type.name, ...Object.entries(match).map((pair) => pair.join("="))].join(" ");
  }

  /** Returns by how many bytes the samples grew. */
  add(message: Message, body: Uint8Array, precededBy: string | undefined, mayGrow: boolean): number {
    const { flow, time } = message;
    const before = this.samples.length;
    const own = { body: body.slice(0, MAX_BODY_ANALYSED), moment: momentOf(message) };
    const previous = this.latest.get(flow);
    if (this.latest.size >= MAX_TALLIED && !previous) this.latest.clear();
    this.latest.set(flow, own);
    this.last = own.moment;
    tally(this.directions, `${message.src} > ${message.dst}`);
    if (precededBy) tally(this.follows, precededBy);
    if (this.count++ % this.stride !== 0) return 0;
    this.samples.push({
      body: own.body,
      previous: previous?.body,
      seconds: time && previous?.moment.time ? time.since(previous.moment.time) : 0,
    });
    if (this.samples.length > (mayGrow ? MAX_SAMPLES : Math.max(8, before))) {
      // An odd stride does not fall in step with a field that alternates.
      this.samples = this.samples.filter((_, index) => index % 3 === 0);
      this.stride *= 3;
    }
    return (this.samples.length - before) * (2 * own.body.length + 400);
  }
}

function tally(counts: Map<string, number>, key: string): void {
  if (counts.size < MAX_TALLIED || counts.has(key)) counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** The header fields that tell one kind of unknown message from another. */
export function identityOf({ protocol, fields }: MessageType): [string, Field[]][] {
  return (protocol.schema.unknown?.identity ?? []).map((path) => [path, findPath(fields, path) as Field[]]);
}

function bodyOf({ type, fields }: Message): Uint8Array | undefined {
  return fields[type.body[0].name] as Uint8Array | undefined;
}

export class Groups implements Observer {
  readonly groups = new Map<string, Group>();
  /** Messages that came after the limit of groups was reached. */
  ungrouped = 0;
  private sampleBytes = 0;
  /** The last message of each conversation. */
  private readonly conversations = new SlotCache((_: Flow): { name?: string } => ({}));

  messages(type: MessageType): MessageHandler {
    const identity = identityOf(type);
    return (message) => {
      const { flow } = message;
      const conversation = this.conversations.get(flow.id < flow.reverse.id ? flow : flow.reverse);
      const body = type.isUnknown && message.missing === 0 ? bodyOf(message) : undefined;
      // A record that overruns its packet has no layout, but a game's unknown type has.
      if (!body || (message.malformed && !type.protocol.schema.unknown?.malformed)) {
        conversation.name = type.name;
        return;
      }
      const values = identity.map(([, chain]) => valuesAt(message.fields, chain)[0] as number);
      const key = `${type.id} ${values} ${body.length}`;
      if (!this.groups.has(key) && this.groups.size < MAX_GROUPS) {
        const match = Object.fromEntries(identity.map(([path], n) => [path, values[n]]));
        this.groups.set(key, new Group(type, match, body.length, momentOf(message), flow.transport));
      }
      const group = this.groups.get(key);
      if (group) this.sampleBytes += group.add(message, body, conversation.name, this.sampleBytes < MAX_SAMPLE_BYTES);
      else this.ungrouped++;
      conversation.name = group?.name ?? type.name;
    };
  }
}
