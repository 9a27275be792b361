// A schema after its names and expressions have been resolved and checked. Every compiler works from this.
import { grouped } from "./grouped.js";
import type {
  Encoding,
  EnumSchema,
  FieldSchema,
  FieldType,
  MessageSchema,
  ProtocolSchema,
  TransferSchema,
} from "./types.js";

export type Value = number | bigint | string | Uint8Array | Fields | Value[] | undefined;
export interface Fields {
  [name: string]: Value;
}

export const BINARY_OPERATORS = ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||"] as const;

export type Expression =
  | { readonly op: "number"; readonly value: number }
  | { readonly op: "field"; readonly field: Field }
  | { readonly op: "packetSize" }
  | { readonly op: "!"; readonly operand: Expression }
  | { readonly op: (typeof BINARY_OPERATORS)[number]; readonly left: Expression; readonly right: Expression };

export interface Field {
  /** Unique within the protocol. */
  readonly id: number;
  readonly name: string;
  /** The name with those of the structs around it: "players.x". */
  readonly path: string;
  readonly type: FieldType;
  readonly littleEndian: boolean;
  /** Bytes per value, where the schema fixes it. */
  readonly width?: number;
  /** From the start of the message, where the schema fixes it. */
  readonly offset?: number;
  /** Of bytes and text. */
  readonly size?: Expression | "rest";
  readonly count?: Expression | "rest";
  readonly when?: Expression;
  readonly enum?: EnumSchema;
  readonly encoding: Encoding;
  /** A struct's members. */
  readonly fields: readonly Field[];
  /** An integer's bit fields. They share its type and place, and stand beside it in decoded values. */
  readonly bits: readonly Field[];
  /** An array that decoding steps over, because its reader has no use for it. */
  isSkipped: boolean;
  /** Set on a bit field. */
  readonly mask?: number;
  readonly schema: FieldSchema;
}

/** Literal text, or the fields that lead to a value: `{players.hp}` is `players`, then `hp`. */
export type SummaryPart = string | readonly Field[];

export interface MessageType {
  readonly name: string;
  readonly protocol: Protocol;
  /** Unique among all protocols. */
  readonly id: number;
  /** Its place among the protocol's messages. */
  readonly index: number;
  /** It stands for every message that the schema does not know. */
  readonly isUnknown: boolean;
  /** Its schema was worked out from traffic. */
  readonly isInferred: boolean;
  readonly body: readonly Field[];
  /** The header and the body. */
  readonly fields: readonly Field[];
  /** `match` and `where` together. */
  readonly conditions: readonly Expression[];
  readonly typical: readonly Expression[];
  /** The whole message's size, where the schema fixes it. */
  readonly size?: number;
  readonly summary: readonly SummaryPart[];
  readonly schema: MessageSchema;
}

export interface TransferType {
  readonly name: string;
  readonly chunk: MessageType;
  readonly schema: TransferSchema;
}

export interface Protocol {
  readonly name: string;
  readonly header: readonly Field[];
  /** The bytes of the header that are at fixed places. */
  readonly headerSize: number;
  readonly length?: Expression;
  readonly where: readonly Expression[];
  readonly typical: readonly Expression[];
  readonly signatures: readonly Expression[];
  /** A link's records, as a protocol of their own with the same name. */
  readonly record?: Protocol;
  /** In order of precedence; the last is the unknown one. */
  readonly messages: readonly MessageType[];
  readonly transfers: readonly TransferType[];
  readonly schema: ProtocolSchema;
}

/** The fields that have a key of their own in one decoded object. */
export function withBits(fields: readonly Field[]): Field[] {
  return fields.flatMap((field) => [field, ...field.bits]);
}

/** Every field at any depth. */
export function allFields(fields: readonly Field[]): Field[] {
  return withBits(fields).flatMap((field) => [field, ...allFields(field.fields)]);
}

/** The fields that lead to a dotted path, outermost first. */
export function findPath(fields: readonly Field[], path: string): Field[] | undefined {
  const chain: Field[] = [];
  for (const name of path.split(".")) {
    const field = withBits(chain.at(-1)?.fields ?? fields).find((each) => each.name === name);
    if (!field) return undefined;
    chain.push(field);
  }
  return chain;
}

export function messageType(protocol: Protocol, name: string): MessageType {
  const type = protocol.messages.find((each) => each.name === name);
  if (!type) throw new RangeError(`${protocol.name} has no message ${name}`);
  return type;
}

/** How far a bit field's value lies from bit 0. */
export function shiftOf(mask: number): number {
  return 31 - Math.clz32(mask & -mask);
}

export function fieldAt(fields: readonly Field[], path: string): Field {
  const field = findPath(fields, path)?.at(-1);
  if (!field) throw new RangeError(`no field ${path}`);
  return field;
}

/** The lowest and the highest value of an integer field. */
export function rangeOf({ type, width = 0, mask }: Field): [number, number] {
  const span = mask === undefined ? 2 ** (8 * width) : (mask >>> shiftOf(mask)) + 1;
  return type.startsWith("i") ? [-span / 2, span / 2 - 1] : [0, span - 1];
}

export function isChunk(type: MessageType): boolean {
  return type.protocol.transfers.some(({ chunk }) => chunk === type);
}

/** A protocol's fields by their path. Several messages can have a field of one name. */
export function fieldsByPath({ messages, record }: Protocol): Map<string, Field[]> {
  const fields = new Set([...messages, ...(record?.messages ?? [])].flatMap((type) => allFields(type.fields)));
  return grouped([...fields], ({ path }) => path);
}
