// Gathers the messages that a protocol passes on as unknown.
import { type Moment, momentOf } from "../../../capture/frame.js";
import type { Flow, Message, Transfer } from "../../../engine/events.js";
import { valuesAt } from "../../../schema/field-values.js";
import { type Field, findPath, identityPaths, type MessageType } from "../../../schema/model.js";
import { compileNumber } from "../../../schema/reader.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import { encodeText, hexText } from "../../../schema/text.js";
import type { Encoding, Values } from "../../../schema/types.js";
import { secondsBetween } from "../../moments.js";
import type { MessageHandler, Observer } from "../../observer.js";
import { KnownValues } from "../meanings/known-values.js";
import type { Framing } from "./framing.js";
import { Budget, Sampler } from "./sampler.js";

export const MAX_GROUPS = 1000;

/** The unknown messages of a protocol that have the same values in the fields that identify one. */
export interface UnknownMessages {
  readonly type: MessageType;
  readonly match: Values;
}

/** Traffic that no protocol takes. */
export interface UnknownPort {
  readonly transport: "tcp" | "udp";
  readonly port: number;
  readonly framing?: Framing;
}

/** Messages whose layouts are worked out together. */
export interface Group {
  readonly origin: UnknownMessages | UnknownPort;
  readonly sampler: Sampler;
}

type Identity = [path: string, chain: Field[]][];

export function identityOf({ protocol, fields }: MessageType): Identity {
  return identityPaths(protocol).map((path) => [path, findPath(fields, path) as Field[]]);
}

function valuesIn({ fields }: Message, identity: Identity): Values {
  return Object.fromEntries(
    identity.flatMap(([path, chain]) => {
      const [value] = valuesAt(fields, chain);
      if (value === undefined) return [];
      return [[path, typeof value === "number" ? value : value instanceof Uint8Array ? hexText(value) : String(value)]];
    }),
  );
}

/** How the messages of one type are sorted into groups. */
interface Sorting {
  readonly body: Field;
  readonly keyOf: (message: Message) => number | string;
  readonly matchOf: (message: Message) => Values;
  /** Messages of one ID can differ in length, and inference is to find out why. So this is no part of the key. */
  readonly length: Identity;
}

/** Undefined for a type that has no unknown bytes. */
function sortingOf(type: MessageType): Sorting | undefined {
  const { protocol, payload, fragments, isUnknown, body, schema } = type;
  const { framing } = protocol;
  const isLength = ([, chain]: Identity[number]): boolean =>
    framing.kind === "length" && chain.at(-1) === framing.field;
  const length = isUnknown ? identityOf(type).filter(isLength) : [];
  if (payload?.keys.length && !fragments) {
    const read = compileNumber(protocol, payload.keys[0]);
    const keyOf = ({ bytes, start, end, context }: Message): number => read(bytes, start, end, context);
    const name = schema.payload?.keys?.[0] ?? "key";
    return { body: payload.field, keyOf, matchOf: (message) => ({ [name]: keyOf(message) }), length };
  }
  if (!isUnknown || payload) return undefined;
  const identity = identityOf(type).filter((each) => !isLength(each));
  const keyOf = ({ fields }: Message): string => identity.map(([, chain]) => valuesAt(fields, chain)[0]).join();
  return { body: body[0], keyOf, matchOf: (message) => valuesIn(message, identity), length };
}

/** The latest messages of one direction. */
interface Latest {
  /** The last unknown one's `id`. */
  unknown?: number;
  /** In the direction that stands for the conversation: the last one in either, as `Seen.follows` gives it. */
  any?: string | number;
  isNew: boolean;
}

export class Groups implements Observer {
  readonly groups: Group[] = [];
  readonly known = new KnownValues();
  readonly budget = new Budget();
  /** Messages that came after the limit of groups was reached. */
  ungrouped = 0;
  private nextId = 0;
  private start: Moment | undefined = undefined;
  private readonly latest = new SlotCache((_: Flow): Latest => ({ isNew: true }));

  transfer(transfer: Transfer): void {
    this.known.addFile(transfer);
  }

  messages(type: MessageType): MessageHandler {
    const sorting = sortingOf(type);
    if (!sorting) return ({ flow }) => void this.note(flow, type.name);
    // A record that overruns its packet has no layout, but a game's unknown type has.
    const takesMalformed = type.isUnknown && type.protocol.own.unknown?.malformed;
    const byKey = new Map<number | string, Group>();
    return (message) => {
      const isReadable = message.missing === 0 && (!message.malformed || takesMalformed);
      const body = isReadable ? (message.fields[sorting.body.name] as Uint8Array | string | undefined) : undefined;
      if (body === undefined) return void this.note(message.flow, type.name);
      const key = sorting.keyOf(message);
      if (!byKey.has(key) && this.groups.length < MAX_GROUPS && !this.budget.isSpent) {
        const group = { origin: { type, match: sorting.matchOf(message) }, sampler: new Sampler(this.budget) };
        byKey.set(key, group);
        this.groups.push(group);
      }
      const group = byKey.get(key);
      const { encoding = "latin1" } = sorting.body.schema;
      if (group)
        this.add(
          group,
          message,
          typeof body === "string" ? encodeText(body, encoding as Encoding) : body,
          sorting.length,
        );
      else this.ungrouped++;
    };
  }

  private add({ sampler }: Group, message: Message, body: Uint8Array, lengths: Identity): void {
    const { flow, src, dst, inferred, context } = message;
    const id = this.nextId++;
    const follows = this.note(flow, id);
    this.latest.get(flow).unknown = id;
    if (!sampler.wants(body)) return;
    const moment = momentOf(message);
    this.start ??= moment;
    sampler.keep({
      bytes: new Uint8Array(body),
      id,
      moment,
      seconds: secondsBetween(this.start, moment),
      sender: src,
      receiver: dst,
      // Nodes with addresses of their own are peers.
      isFromClient: message.type.protocol.schema.addressing ? undefined : context.sender === 0,
      answers: this.latest.get(flow.reverse).unknown,
      follows,
      overhead: message.type.payload ? 0 : message.end - message.start - body.length,
      length: valuesIn(message, lengths),
      knownAs: inferred,
    });
  }

  /** Records a message as its conversation's last, and returns the one before. */
  private note(flow: Flow, message: string | number): string | number | undefined {
    const latest = this.latest.get(flow.id < flow.reverse.id ? flow : flow.reverse);
    if (latest.isNew) for (const { host } of [flow.src, flow.dst]) this.known.addHost(host);
    const before = latest.any;
    latest.isNew = false;
    latest.any = message;
    return before;
  }
}
