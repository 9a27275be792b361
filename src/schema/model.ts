// A schema after its names and expressions have been resolved and checked.
import type { Expression, Range } from "./expression.js";
import type { Probe, Step } from "./steps.js";
import type { TransferSchema } from "./transfer-types.js";
import type { EnumSchema, FieldSchema, MessageSchema, MessagesSchema, ProtocolSchema } from "./types.js";

export type Value = number | bigint | string | Uint8Array | Fields | Value[] | undefined;
export interface Fields {
  [name: string]: Value;
}

/** The key under which decoded fields hold the message's bytes, where their values alone would not give those back. */
export const RAW = "_raw";

/** All that a view needs to know of a value's type. A `bigint` is an integer too large for a number. */
export type Shape = "integer" | "bigint" | "float" | "text" | "bytes" | "address" | "record";

/** A value of a message, as views see it. How it lies on the wire is the business of the steps. */
export interface Field {
  /** Unique within the protocol. */
  readonly id: number;
  readonly name: string;
  /** The name with those of the records around it: "players.x". */
  readonly path: string;
  readonly shape: Shape;
  /** The value is a list of that shape. */
  readonly isList: boolean;
  /** A record's members. Bit fields, and the fields of a switch's cases, stand beside the others. */
  readonly fields: readonly Field[];
  /** Of a whole number or an address. */
  readonly range: Range;
  readonly enum?: EnumSchema;
  /** Bytes per value, where the schema fixes that. */
  readonly width?: number;
  /** From the start of the message, where the schema fixes that. */
  readonly offset?: number;
  /** Peeks at an integer or address whose place the schema fixes. */
  readonly place?: Expression;
  /** Of a bit field: the integer that it is part of. */
  readonly whole?: Field;
  /** Padding or a length prefix. It is in the field tree, but not among the decoded values. */
  readonly isHidden: boolean;
  /** With the keys of its named type. */
  readonly schema: FieldSchema;
}

/** What a message is read with, besides its bytes. It never changes, so the message can be read again later. */
export interface Context {
  /** 0 for the client, 1 for the server. */
  readonly sender: number;
  /** By name, or by `name[key]`. */
  readonly remembered: ReadonlyMap<string, number>;
  /** The values of the protocol's `carrierPaths`. */
  readonly carried: readonly number[];
}

export const NO_CONTEXT: Context = { sender: 0, remembered: new Map(), carried: [] };

/** A piece of a message's `summary` template: literal text, or a `{field}`. */
export type TemplatePart =
  | string
  | {
      /** The fields that lead to it: `{players.hp}` is `players`, then `hp`. */
      readonly chain: readonly Field[];
      /**
       * Such as " hp=". If there is one, it is left out with a value that is absent; otherwise that shows as "?". A
       * label at the start of the line loses its space.
       */
      readonly label?: string;
    };

/** Where a message holds another protocol's bytes, and whose they are. */
export interface Payload {
  readonly field: Field;
  readonly start: Probe;
  readonly size: Probe;
  /** Other protocols bind to the values of `keys` under this name. */
  readonly table: string;
  readonly keys: readonly Probe[];
  /** In place of keys: a protocol's name, "ethernet" or "items". */
  readonly as?: string;
}

export interface Fragments {
  readonly id: readonly Probe[];
  readonly index: Probe;
  /** The number of pieces, or 0 in a piece that does not say. */
  readonly count: Probe;
  /** Reads the joined payload, with the last piece as its carrier. */
  readonly whole: MessageType;
}

/** A message's place in a sequence, or the place that it acknowledges. */
export interface Numbering {
  readonly number: Probe;
  readonly when?: Probe;
  readonly per?: Probe;
}

export interface Remembering {
  readonly name: string;
  readonly key?: Probe;
  readonly value: Probe;
}

export interface MessageType {
  readonly name: string;
  /** For an item, the protocol's `items`. */
  readonly protocol: Protocol;
  /** Unique among all protocols. */
  readonly id: number;
  /** It stands for every message that the schema does not know. */
  readonly isUnknown: boolean;
  /** Its schema was worked out from traffic. */
  readonly isInferred: boolean;
  readonly body: readonly Field[];
  /** The header, the body and the trailer. */
  readonly fields: readonly Field[];
  /** Of the header and the body. */
  readonly steps: readonly Step[];
  /** `match`, `from` and `where`, those that need the fewest bytes first. */
  readonly conditions: readonly Probe[];
  readonly typical: readonly Probe[];
  /** The whole message's size, where the schema fixes it. */
  readonly size?: number;
  /** The sender that `from` or `usuallyFrom` names. */
  readonly sender?: number;
  /** What the encoder puts in a field that is not given, by path. */
  readonly defaults: Readonly<Record<string, Value>>;
  readonly summary: readonly TemplatePart[];
  readonly remembers: readonly Remembering[];
  readonly payload?: Payload;
  readonly fragments?: Fragments;
  /** The `offset` of each transfer that it is a chunk of. */
  readonly chunkOffsets: ReadonlyMap<TransferSchema, Probe>;
  readonly sequence?: Numbering;
  readonly ack?: Numbering;
  /** Its part in opening or closing a connection, and the IDs that it holds. */
  readonly handshake?: "request" | "accept" | "confirm" | "close";
  /** It belongs to no connection, although its protocol has them. */
  readonly isOutside: boolean;
  readonly receiverId?: Probe;
  readonly senderId?: Probe;
  readonly schema: MessageSchema;
}

export interface TransferType {
  readonly name: string;
  readonly chunk: MessageType;
  readonly variant: MessageType | undefined;
  readonly schema: TransferSchema;
}

/** Where a message ends. With `whole`, a datagram is one message. */
export type Framing =
  | { readonly kind: "whole" | "layout" }
  /** `length` is that of the whole message; `field` is what the encoder fills in. */
  | { readonly kind: "length"; readonly length: Probe; readonly field: Field }
  | { readonly kind: "terminator"; readonly terminator: Uint8Array };

/** What all messages of a protocol, or all its items, share. */
export interface Envelope {
  readonly header: readonly Field[];
  /** The bytes of the header that are at fixed places. */
  readonly headerSize: number;
  readonly framing: Framing;
  /** With layout framing it follows the body. Otherwise it is the last bytes before any terminator. */
  readonly trailer: { readonly fields: readonly Field[]; readonly steps: readonly Step[]; readonly size: number };
  readonly where: readonly Probe[];
  readonly typical: readonly Probe[];
  readonly signatures: readonly Probe[];
}

/** All but the name and the schema is worked out when it is first asked for. */
export interface Protocol extends Envelope {
  readonly id: number;
  readonly name: string;
  readonly schema: ProtocolSchema;
  /** The part of the schema that describes these messages: all of it, or for items its `items`. */
  readonly own: MessagesSchema;
  /** The client's name and the server's. */
  readonly roles: readonly [string, string];
  /** In order of precedence; the last is the unknown one. */
  readonly messages: readonly MessageType[];
  /** Its items, as a protocol of their own with the same name and schema. */
  readonly items: Protocol | undefined;
  /** The messages, the items, and what fragments are joined into. */
  readonly types: readonly MessageType[];
  readonly transfers: readonly TransferType[];
  /** The fields of outer messages that its expressions use. It grows as messages are resolved. */
  readonly carrierPaths: readonly string[];
}

/** Every field at any depth. */
export function allFields(fields: readonly Field[]): Field[] {
  return fields.flatMap((field) => [field, ...allFields(field.fields)]);
}

/** The fields that lead to a dotted path, outermost first. */
export function findPath(fields: readonly Field[], path: string): Field[] | undefined {
  const chain: Field[] = [];
  for (const name of path.split(".")) {
    const field = (chain.at(-1)?.fields ?? fields).find((each) => each.name === name);
    if (!field) return undefined;
    chain.push(field);
  }
  return chain;
}

export function fieldAt(fields: readonly Field[], path: string): Field {
  const field = findPath(fields, path)?.at(-1);
  if (!field) throw new RangeError(`no field ${path}`);
  return field;
}

export function messageType(protocol: Protocol, name: string): MessageType {
  const type = protocol.types.find((each) => each.name === name);
  if (!type) throw new RangeError(`${protocol.name} has no message ${name}`);
  return type;
}

/** The type that stands for every message that the schema does not know. */
export function unknownType({ messages }: Protocol): MessageType {
  return messages[messages.length - 1];
}

/** The types whose schema names this one as their `response`. */
export function requestsAnsweredBy({ protocol, name }: MessageType): MessageType[] {
  return protocol.types.filter(({ schema }) => schema.response === name);
}

export function isChunk(type: MessageType): boolean {
  return type.chunkOffsets.size > 0;
}

/** Whether the value tells one message from another. A volatile field does not, nor does a checksum, which may cover one. */
export function isComparable({ schema, isHidden }: Field): boolean {
  return !isHidden && !schema.volatile && !schema.checksum;
}

/** The header fields that tell one kind of unknown message from another: unless it says, those that tell the known ones. */
export function identityPaths({ own, header }: Protocol): readonly string[] {
  const matched = own.messages.flatMap(({ match = {} }) => Object.keys(match));
  return own.unknown?.identity ?? [...new Set(matched)].filter((path) => findPath(header, path));
}
