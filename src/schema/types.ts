// The schema language. A schema is plain data; docs/schema.md is its reference.
import type { ChecksumName } from "./checksums.js";
import type { TransferSchema } from "./transfer-types.js";

export const ENCODINGS = ["latin1", "cp437", "macroman", "utf8"] as const;

export type Encoding = (typeof ENCODINGS)[number];
export type Endian = "little" | "big";
/** Which end of a byte a run of bit fields starts at. */
export type BitOrder = "lowFirst" | "highFirst";
/** Value to name. */
export type EnumSchema = Readonly<Record<number, string>>;
/** Field to value. Text stands for text, an address, an enum's name, bytes in hex, or a number of over 53 bits. */
export type Values = Readonly<Record<string, number | string>>;
/** A value, text, or a list of byte values. */
export type TerminatorSchema = number | string | readonly number[];

/** How many bytes or elements there are: a number, an expression over earlier fields, "rest", or one of these. */
export type ExtentSchema =
  | number
  | string
  | {
      /** The type of an integer in front, which counts in steps of `unit`. */
      readonly prefix?: string;
      readonly unit?: number;
      /** What follows the last byte or element. With `orEnd`, the end of the message does as well. */
      readonly until?: TerminatorSchema;
      readonly orEnd?: boolean;
      /** A condition that the last element of a list meets. */
      readonly last?: string;
    };

export interface Described {
  readonly doc?: string;
  /** Worked out from traffic, not recorded anywhere. */
  readonly inferred?: boolean;
}

export interface ChecksumSchema {
  readonly algorithm: ChecksumName;
  /** Offsets in the message. The defaults are 0 and `here`, the place of the checksum. */
  readonly from?: number | string;
  readonly to?: number | string;
  /** Replaces the algorithm's starting value. */
  readonly seed?: number;
  /** The value by which a sender says that it has computed none. */
  readonly none?: number;
}

export interface BitsSchema extends Described {
  readonly name: string;
  readonly mask: number;
  readonly enum?: string | EnumSchema;
  readonly hex?: boolean;
  readonly checksum?: ChecksumSchema;
}

export interface FieldSchema extends Described {
  /** Only padding needs none. */
  readonly name?: string;
  /** A built-in type, or one of the protocol's `types`. A computed field has none. */
  readonly type?: string;
  /** Makes it a computed field, which takes no bytes. */
  readonly value?: string | number;
  readonly endian?: Endian;
  /** Of a struct. */
  readonly bitOrder?: BitOrder;
  /** In bytes. */
  readonly size?: ExtentSchema;
  /** Of padding: it reaches to the next multiple of this many bytes. */
  readonly align?: number;
  /** Makes the field a list. */
  readonly count?: ExtentSchema;
  /** The field is there only if this expression holds. */
  readonly when?: string;
  /** The field is there only if the message has bytes left. */
  readonly optional?: boolean;
  /** The name of one of the protocol's enums, or a table. */
  readonly enum?: string | EnumSchema;
  /** Bit number to name. */
  readonly flags?: EnumSchema;
  /** Parts of an integer that are fields in their own right. */
  readonly bits?: readonly BitsSchema[];
  readonly hex?: boolean;
  readonly encoding?: Encoding | "utf16";
  /** Of a struct. */
  readonly fields?: readonly FieldSchema[];
  readonly checksum?: ChecksumSchema;
  /** Differs from run to run, like a clock or a random ID, so it says nothing when two captures differ. */
  readonly volatile?: boolean;
  /** In place of all the above: an expression, and the fields that follow for each of its values or for "default". */
  readonly switch?: string;
  readonly cases?: Readonly<Record<string, readonly FieldSchema[]>>;
}

/** Bytes of a message that are another protocol's. */
export interface PayloadSchema {
  readonly field: string;
  /** Expressions whose values other protocols bind to, under `on`. The first that is bound decides. */
  readonly keys?: readonly string[];
  /** The name under `on` that those protocols use, if not this protocol's. */
  readonly table?: string;
  /** In place of keys: a protocol's name, "ethernet", or "items" for this protocol's own. */
  readonly as?: string;
}

/** The payload is one piece of a larger one. Strings are expressions. */
export interface FragmentsSchema {
  /** The message that the joined pieces are shown as, where no protocol takes them. */
  readonly name: string;
  /** The fields that all pieces of one whole share. */
  readonly id: readonly string[];
  /** From 0. */
  readonly index: string;
  /** How many pieces there are, or else a condition that the last one meets. */
  readonly count?: string;
  readonly last?: string;
}

export interface MessageSchema extends Described {
  readonly name: string;
  /** Field values that identify the message. */
  readonly match?: Values;
  /** Expressions that must hold as well. */
  readonly where?: readonly string[];
  /** Only this role sends it; from the other, the same bytes are another message. */
  readonly from?: string;
  /** The role that is known to send it. It tells the ends apart where nothing else does, and rejects nothing. */
  readonly usuallyFrom?: string;
  /** Expressions that hold for most such messages. They help to find one, and never reject one. */
  readonly typical?: readonly string[];
  /** What follows the header. */
  readonly fields?: readonly FieldSchema[];
  /** Text with `{field}` placeholders. */
  readonly summary?: string;
  /** What a real sender is known to put in fields that do not identify the message. */
  readonly usual?: Values;
  /** What the encoder sends where the real value is not recorded. */
  readonly guess?: Values;
  /** The message that answers this one. */
  readonly response?: string;
  /** Sent over and over; it is news only when one of these fields changes. */
  readonly routine?: readonly string[];
  /** It asks the other end to send something again. */
  readonly asksResend?: boolean;
  /** `name` or `name[key]` to an expression. Later messages of the conversation read it as `remembered.name`. */
  readonly remember?: Readonly<Record<string, string | number>>;
  readonly payload?: PayloadSchema;
  readonly fragments?: FragmentsSchema;
}

/** Where a protocol is expected: TCP or UDP ports, EtherTypes, or the keys of a protocol that carries it. */
export type Bindings = Readonly<Record<string, readonly number[] | undefined>>;

/** The header holds ends of its own, as IPX's does. The values are paths of header fields. */
export interface AddressingSchema {
  /** Each a struct with the members that the next three keys name. */
  readonly source: string;
  readonly destination: string;
  readonly network?: string;
  readonly node: string;
  readonly socket: string;
  /** Messages between a node and its relay, whose addresses are not yet those of anybody. */
  readonly toRelay?: readonly string[];
}

/** Datagrams form connections. */
export interface ConnectionSchema {
  /** Messages. `confirm` is the third step of a handshake. */
  readonly request: string;
  readonly accept: string;
  readonly confirm?: string;
  readonly close?: readonly string[];
  /** Messages that belong to no connection, such as a search for servers. */
  readonly outside?: readonly string[];
  /** A header field with the ID that the packet's receiver picked. */
  readonly receiverId?: string;
  /** A field of the request and of its answer, with the ID that their sender picks. */
  readonly senderId?: string;
}

/** Numbered messages are given once and in order, however they were resent. */
export interface SequenceSchema {
  /** The messages that are numbered; by default all that have the field. */
  readonly messages?: readonly string[];
  /** An unsigned field. It wraps at its width. */
  readonly number: string;
  /** A condition that the numbered ones meet. */
  readonly when?: string;
  /** An expression. Each of its values has a count of its own. */
  readonly per?: string;
  /** A connection's first number; the default is 0. */
  readonly first?: number;
  /** The most that a sender leaves unacknowledged. */
  readonly window?: number;
  /** The most bytes that one message can carry. */
  readonly maxSize?: number;
  /** `next` is an expression for the number that the sender of `message` expects next. */
  readonly ack?: { readonly message: string; readonly next: string; readonly when?: string };
}

/** How bytes are cut into messages, and what those are. */
export interface MessagesSchema {
  /** What every message starts with. */
  readonly header?: readonly FieldSchema[];
  /** What every message ends with. Its size is fixed. */
  readonly trailer?: readonly FieldSchema[];
  /** A message is `field * unit + add` bytes long; with `after`, that many follow the field. */
  readonly length?: { readonly field: string; readonly add?: number; readonly unit?: number; readonly after?: boolean };
  /** A message ends with these bytes. */
  readonly terminator?: TerminatorSchema;
  /** A message ends where its fields do. */
  readonly framing?: "layout";
  /** Expressions that hold for every header. */
  readonly where?: readonly string[];
  /** Expressions that hold for most headers. They help to find a message, and never reject one. */
  readonly typical?: readonly string[];
  /** The first that fits is taken. */
  readonly messages: readonly MessageSchema[];
  /** How a message that fits none is shown. */
  readonly unknown?: {
    readonly name?: string;
    readonly field?: string;
    /** Shows its body as text. */
    readonly encoding?: Encoding;
    readonly summary?: string;
    /** The header fields that tell one kind of message from another. By default, those that `match` uses. */
    readonly identity?: readonly string[];
    /** The protocol's list of messages is complete. */
    readonly malformed?: boolean;
    /** Hands its body on. */
    readonly payload?: Omit<PayloadSchema, "field">;
  };
}

export interface ProtocolSchema extends Described, MessagesSchema {
  readonly name: string;
  readonly title?: string;
  readonly endian: Endian;
  /** The default is lowFirst in a little-endian protocol, and highFirst in a big-endian one. */
  readonly bitOrder?: BitOrder;
  readonly on: Bindings;
  /** The content decides: it is looked for on every port, and even on its own it takes only what fits it well. */
  readonly detect?: boolean;
  /** Expressions of which one must hold for a datagram to be found on another port. */
  readonly signatures?: readonly string[];
  /** A later definition of this name, with its own `on` and `endian`, takes its place rather than adding to it. */
  readonly replaceable?: boolean;
  /** What the end that calls and the end that answers are named. */
  readonly roles?: { readonly client: string; readonly server: string };
  /** A client leaves without a word, so its silence is no fault. */
  readonly quitsSilently?: boolean;
  readonly enums?: Readonly<Record<string, EnumSchema>>;
  /** Names for a struct's list of fields, or for a field's keys. */
  readonly types?: Readonly<Record<string, readonly FieldSchema[] | FieldSchema>>;
  /** The messages inside a payload that has `as: items`. */
  readonly items?: MessagesSchema;
  readonly addressing?: AddressingSchema;
  readonly connection?: ConnectionSchema;
  readonly sequence?: SequenceSchema;
  readonly transfers?: readonly TransferSchema[];
}
