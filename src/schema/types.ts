// The schema language. A schema is plain data; docs/schema.md is its reference.

export const INTEGER_TYPES = ["u8", "u16", "u24", "u32", "i8", "i16", "i32"] as const;
export const FIELD_TYPES = [
  ...INTEGER_TYPES,
  "u64",
  "i64",
  "f32",
  "f64",
  "ipv4",
  "mac",
  "bytes",
  "text",
  "struct",
] as const;
export const ENCODINGS = ["latin1", "cp437", "macroman", "utf8"] as const;

export type FieldType = (typeof FIELD_TYPES)[number];
export type Encoding = (typeof ENCODINGS)[number];
export type Endian = "little" | "big";
/** Value to name. */
export type EnumSchema = Readonly<Record<number, string>>;
/** A number, an expression over earlier fields, or "rest": up to the end of the message. */
export type Extent = number | string;

export interface Described {
  readonly doc?: string;
  /** Worked out from traffic, not recorded anywhere. */
  readonly inferred?: boolean;
}

export interface BitsSchema extends Described {
  readonly name: string;
  readonly mask: number;
  readonly enum?: string | EnumSchema;
}

export interface FieldSchema extends Described {
  readonly name: string;
  readonly type: FieldType;
  readonly endian?: Endian;
  /** Of bytes and text. */
  readonly size?: Extent;
  /** Makes the field an array. */
  readonly count?: Extent;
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
  readonly encoding?: Encoding;
  /** Of a struct. */
  readonly fields?: readonly FieldSchema[];
  /** Differs from run to run, like a clock or a random ID, so it says nothing when two captures differ. */
  readonly volatile?: boolean;
}

export interface MessageSchema extends Described {
  readonly name: string;
  /** Field values that identify the message. */
  readonly match?: Readonly<Record<string, number>>;
  /** Expressions that must hold as well. */
  readonly where?: readonly string[];
  /** Expressions that hold for most such messages. They help to find one, and never reject one. */
  readonly typical?: readonly string[];
  /** What follows the header. */
  readonly fields?: readonly FieldSchema[];
  /** Text with `{field}` placeholders. */
  readonly summary?: string;
  /** What a real sender is known to put in fields that do not identify the message. */
  readonly usual?: Readonly<Record<string, number>>;
  /** What the encoder sends where the real value is not recorded. */
  readonly guess?: Readonly<Record<string, number>>;
  /** The message that answers this one. */
  readonly response?: string;
  /** Sent over and over; it is news only when one of these fields changes. */
  readonly routine?: readonly string[];
}

export type ContentSchema =
  /** `headline` holds keys of `section` that tell one file from another. */
  | {
      readonly format: "ini";
      readonly encoding: Encoding;
      readonly section: string;
      readonly headline: readonly string[];
    }
  /** One byte per cell, row by row; `colors` are indexed by its value. */
  | { readonly format: "grid"; readonly width: number; readonly colors: readonly string[] };

/** A file that travels in chunks. Apart from `name` and `message`, strings are fields of the chunk message. */
export interface TransferSchema extends Described {
  /** Also the file extension. */
  readonly name: string;
  readonly message: string;
  /** The chunk starts at `offset * offsetUnit`. */
  readonly offset: string;
  readonly offsetUnit?: number;
  /** How many bytes of `data` belong to the file. */
  readonly length: string;
  readonly total: string | number;
  readonly data: string;
  /** The bytes in a full chunk, if `data` has no fixed size. */
  readonly chunkSize?: number;
  readonly content?: ContentSchema;
  /** The receiver's first unknown message with these header values after a whole file is shown as this, inferred. */
  readonly acknowledgement?: {
    readonly name: string;
    readonly match: Readonly<Record<string, number>>;
    readonly guess?: Readonly<Record<string, number>>;
  };
}

/** Where a protocol is expected. */
export interface Bindings {
  readonly tcp?: readonly number[];
  readonly udp?: readonly number[];
  /** IPX sockets. */
  readonly ipx?: readonly number[];
  /** Channels of netchan. */
  readonly netchan?: readonly number[];
}

/** Makes a protocol the one that `on.ipx` rides on. The values are paths of header fields. */
export interface AddressingSchema {
  /** Each a struct of network, node and socket. */
  readonly source: string;
  readonly destination: string;
  readonly network: string;
  readonly node: string;
  readonly socket: string;
}

/** Makes a protocol the one that `on.netchan` rides on: connections that carry records, ordered by Go-Back-N. */
export interface LinkSchema {
  /** Fields. */
  readonly receiverId: string;
  readonly senderId: string;
  readonly ack: string;
  /** Messages. Records follow the fields of `data`, up to the end of the packet. */
  readonly request: string;
  readonly accept: string;
  readonly data: string;
  readonly close: string;
  readonly window: number;
  readonly record: {
    readonly header: readonly FieldSchema[];
    /** Fields of that header. `length` counts the payload. */
    readonly length: string;
    readonly channel: string;
    readonly reliable: string;
    readonly sequence: string;
    readonly maxLength: number;
  };
}

export interface ProtocolSchema extends Described {
  readonly name: string;
  readonly title?: string;
  readonly endian: Endian;
  readonly on: Bindings;
  /** Also found by content where it is not expected. */
  readonly detect?: boolean;
  /** Expressions of which one must hold for a datagram to be found by content. `packetSize` is its size. */
  readonly signatures?: readonly string[];
  readonly addressing?: AddressingSchema;
  readonly link?: LinkSchema;
  readonly enums?: Readonly<Record<string, EnumSchema>>;
  /** What every message starts with. */
  readonly header?: readonly FieldSchema[];
  /** A message is `field + add` bytes long. */
  readonly length?: { readonly field: string; readonly add?: number };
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
    readonly summary?: string;
    /** The header fields that tell one kind of message from another. */
    readonly identity?: readonly string[];
    /** The protocol's list of messages is complete. */
    readonly malformed?: boolean;
  };
  readonly transfers?: readonly TransferSchema[];
}
