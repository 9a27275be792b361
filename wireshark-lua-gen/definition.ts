// A protocol as the table that the runtime works from.
import { MAX_TRANSFER_SIZE } from "../src/engine/transfers/tracker.js";
import { codecOf, DISTINCTIVE, framingRules, weightOf } from "../src/schema/codec.js";
import { encoderOf } from "../src/schema/encoder.js";
import {
  type Expression,
  type Field,
  fieldAt,
  type MessageType,
  messageType,
  type Protocol,
  type TransferType,
} from "../src/schema/model.js";
import { swappedProtocol } from "../src/schema/resolve.js";
import { printable } from "../src/schema/text.js";
import type { Encoding } from "../src/schema/types.js";
import { allHold, anyHolds, bitsOf, fixedValue, fromValues, isLittle } from "./expressions.js";
import { FieldKinds } from "./field-kinds.js";
import { Code, type LuaTable, type LuaValue } from "./lua-value.js";

function upperHalf(encoding: Encoding): LuaValue {
  return encoding === "utf8" ? undefined : new Code(`upper_halves.${encoding}`);
}

function extent(rule: Expression | "rest" | undefined): LuaValue {
  if (rule === undefined || rule === "rest") return rule;
  return rule.op === "number" ? rule.value : fromValues(rule);
}

function fieldTable(field: Field, kinds: FieldKinds): LuaTable {
  const { path, type, width, mask, schema } = field;
  const flags = Object.entries(schema.flags ?? {}).map(([bit, name]) => {
    const variant = kinds.variantOf(`${path}.${name}`, [bit, width]);
    return {
      name: `${path}.${name}`,
      type,
      width,
      shown_as: "bool",
      variant,
      mask: 2 ** Number(bit),
      shift: Number(bit),
      bits: 1,
    };
  });
  const parts = [...field.bits.map((part) => fieldTable(part, kinds)), ...flags];
  return {
    name: path,
    type,
    offset: field.offset,
    width,
    little: isLittle(field),
    shown_as: kinds.kindOf(field),
    variant: kinds.variantOf(path, [field.enum, mask, schema.hex, schema.inferred]),
    hex: schema.hex,
    mask,
    ...(mask === undefined
      ? { size: extent(field.size), count: extent(field.count), when: field.when && fromValues(field.when) }
      : bitsOf(mask)),
    optional: schema.optional,
    is_inferred: schema.inferred,
    upper_half: type === "text" ? upperHalf(field.encoding) : undefined,
    names: field.enum && new Map(Object.entries(field.enum).map(([value, name]) => [Number(value), printable(name)])),
    doc: schema.doc && printable(schema.doc),
    parts: parts.length ? parts : undefined,
    fields: type === "struct" ? field.fields.map((member) => fieldTable(member, kinds)) : undefined,
  };
}

/** Bytes that every such message holds, for a fast search. */
function anchorOf(type: MessageType): LuaValue {
  const [name] = Object.keys(type.schema.match ?? {});
  if (!name || !type.protocol.schema.detect || !type.protocol.schema.on.tcp || weightOf(type) < DISTINCTIVE)
    return undefined;
  const { offset = 0, width = 0 } = fieldAt(type.fields, name);
  return { offset, bytes: encoderOf(type)().subarray(offset, offset + width) };
}

function messageTable(type: MessageType, kinds: FieldKinds): LuaTable {
  const { protocol, isUnknown } = type;
  return {
    name: type.name,
    size: type.size,
    weight: protocol.schema.on.tcp && weightOf(type),
    response: type.schema.response,
    is_unknown: isUnknown,
    is_inferred: type.isInferred,
    problem: isUnknown && protocol.schema.unknown?.malformed && `${protocol.name} has no such type`,
    anchor: anchorOf(type),
    matches: type.conditions.length > 0 && allHold(type.conditions),
    is_typical: type.typical.length > 0 && allHold(type.typical),
    body: type.body.length ? type.body.map((field) => fieldTable(field, kinds)) : undefined,
    summary: type.summary.map((part) => (typeof part === "string" ? printable(part) : [(part.at(-1) as Field).path])),
  };
}

function transferTable({ schema }: TransferType): LuaTable {
  const { name, message, offset, length, data, total, content, acknowledgement } = schema;
  return {
    name,
    message,
    offset,
    unit: schema.offsetUnit ?? 1,
    length,
    data,
    [typeof total === "number" ? "size" : "total"]: total,
    max_size: MAX_TRANSFER_SIZE,
    is_text: content?.format === "ini",
    upper_half: content?.format === "ini" && upperHalf(content.encoding),
    acknowledgement,
  };
}

const reader = (fields: readonly Field[], path: string): Code =>
  fixedValue({ op: "field", field: fieldAt(fields, path) });

function linkTable(protocol: Protocol): LuaValue {
  const { link } = protocol.schema;
  if (!link || !protocol.record) return undefined;
  const { header } = protocol.record;
  const { request, accept, data, window, record } = link;
  return {
    request,
    accept,
    data,
    window,
    ack: reader(protocol.header, link.ack),
    receiver_id: reader(protocol.header, link.receiverId),
    sender_id: reader(messageType(protocol, request).fields, link.senderId),
    ...Object.fromEntries(
      (["length", "channel", "reliable", "sequence"] as const).map((key) => [key, reader(header, record[key])]),
    ),
  };
}

function addressingTable({ schema: { addressing, messages }, header }: Protocol): LuaValue {
  if (!addressing) return undefined;
  const { source, destination, node, socket } = addressing;
  return {
    sockets: [...new Set(messages.flatMap(({ match }) => match?.[`${destination}.${socket}`] ?? []))],
    source_node: fieldAt(header, `${source}.${node}`).offset,
    destination_node: fieldAt(header, `${destination}.${node}`).offset,
    source_socket: reader(header, `${source}.${socket}`),
    destination_socket: reader(header, `${destination}.${socket}`),
  };
}

function streamRules(protocol: Protocol): LuaTable {
  const swapped = swappedProtocol(protocol);
  const distinctive = swapped.messages.filter((type) => weightOf(type) >= DISTINCTIVE);
  return {
    probe_size: codecOf(protocol).probeSize,
    distinctive: DISTINCTIVE,
    has_typical: protocol.typical.length > 0,
    is_swapped: anyHolds(distinctive.map((type) => [...framingRules(swapped), ...type.conditions])),
  };
}

function messagesTable(protocol: Protocol, kinds: FieldKinds): LuaTable {
  return {
    header_size: protocol.headerSize,
    header: protocol.header.map((field) => fieldTable(field, kinds)),
    messages: protocol.messages.map((type) => messageTable(type, kinds)),
  };
}

export function definitionOf(protocol: Protocol): LuaTable {
  const { schema, typical, signatures, record } = protocol;
  const kinds = new FieldKinds(protocol);
  return {
    name: protocol.name,
    title: printable(schema.title ?? protocol.name),
    detect: schema.detect,
    on: { ...schema.on },
    length: protocol.length && fixedValue(protocol.length),
    is_valid: allHold(framingRules(protocol), protocol.headerSize),
    is_typical: typical.length ? allHold(typical) : anyHolds([]),
    has_signature: signatures.length > 0 && anyHolds(signatures.map((signature) => [signature])),
    ...(schema.on.tcp && streamRules(protocol)),
    addressing: addressingTable(protocol),
    link: linkTable(protocol),
    record: record && messagesTable(record, kinds),
    ...messagesTable(protocol, kinds),
    transfers: protocol.transfers.map(transferTable),
  };
}
