// A kind of message as the table that the runtime works from.
import { DISTINCTIVE, weightOf } from "../src/schema/codec.js";
import { fieldsIn, fixedValue } from "../src/schema/expression.js";
import { grouped } from "../src/schema/grouped.js";
import {
  allFields,
  type Field,
  fieldAt,
  findPath,
  type MessageType,
  type Numbering,
  type TemplatePart,
} from "../src/schema/model.js";
import { allSteps, expressionsOf, type Probe } from "../src/schema/steps.js";
import { printable } from "../src/schema/text.js";
import { entryOf, keyOf } from "./expressions.js";
import { allHold, measureCode, probeCode, readerOf } from "./functions.js";
import { Code, type LuaTable, type LuaValue } from "./lua-value.js";
import { routineRange } from "./routine.js";

/** Bytes that every such message holds, for a fast search. */
function anchorOf(type: MessageType): LuaValue {
  if (!type.protocol.schema.detect || weightOf(type) < DISTINCTIVE) return undefined;
  for (const { result } of type.conditions) {
    if (result.op !== "==" || result.left.op !== "peek") continue;
    const [offset, value, { size, isLittle }] = [
      fixedValue(result.left.at),
      fixedValue(result.right),
      result.left.type,
    ];
    if (offset === undefined || value === undefined) continue;
    const bytes = Uint8Array.from({ length: size }, (_, n) =>
      Number(BigInt.asUintN(8, BigInt(value) >> BigInt(8 * n))),
    );
    return { offset, bytes: isLittle ? bytes : bytes.reverse() };
  }
  return undefined;
}

/** A list of records at the end of a chain stands for its length. Any other list gives a value for each element. */
const listsIn = (chain: readonly Field[]): Field[] =>
  chain.filter((field) => field.isList && (field !== chain.at(-1) || field.shape !== "record"));

function summaryPart(part: TemplatePart): LuaValue {
  if (typeof part === "string") return { text: printable(part) };
  const [field, [list]] = [part.chain.at(-1) as Field, listsIn(part.chain)];
  return {
    field: new Code(entryOf(field)),
    key: list || field.isList ? -keyOf(list ?? field) : keyOf(field),
    is_collected: list !== undefined,
    label: part.label,
    is_spaced: part.label?.startsWith(" "),
  };
}

/** The fields whose values the runtime or the trailer's steps use after the message has been read. */
function wantedOf(type: MessageType): Field[] {
  const { protocol, isUnknown } = type;
  const paths = protocol.transfers.flatMap(({ schema }) => [
    ...(type.chunkOffsets.has(schema) ? [schema.length, schema.data, String(schema.total)] : []),
    ...(isUnknown ? Object.keys(schema.acknowledgement?.match ?? {}) : []),
  ]);
  return [
    ...paths.flatMap((path) => findPath(type.fields, path) ?? []),
    ...allSteps(protocol.trailer.steps).flatMap(expressionsOf).flatMap(fieldsIn),
  ];
}

function readerFor(type: MessageType, carried: readonly Field[]): Code {
  const chains = type.summary.flatMap((part) => (typeof part === "string" ? [] : [part.chain]));
  const inLists = [...new Map(chains.map((chain) => [chain.at(-1) as Field, listsIn(chain).at(-1)]))];
  const collected = new Map(
    [...grouped(inLists, ([, list]) => list)].map(([list, members]) => [list, members.map(([field]) => field)]),
  );
  return readerOf(type.steps, { wanted: [...chains.flat(), ...carried, ...wantedOf(type)], collected });
}

function chunkTable(type: MessageType): LuaValue {
  const transfer = type.protocol.transfers.find(({ schema }) => type.chunkOffsets.has(schema));
  if (!transfer) return undefined;
  const { name, length, total, data } = transfer.schema;
  const key = (path: string): number => keyOf(fieldAt(type.fields, path));
  return {
    transfer: name,
    is_variant: type === transfer.variant,
    offset: probeCode(type.protocol, type.chunkOffsets.get(transfer.schema) as Probe),
    length: key(length),
    total: typeof total === "string" && key(total),
    data: key(data),
  };
}

/** What the runtime does with a message besides showing it. */
function stagesOf(type: MessageType, carrierPaths: ReadonlySet<string>): LuaTable {
  const { protocol, remembers, payload, fragments } = type;
  const value = (probe: Probe | undefined): LuaValue => probe && probeCode(protocol, probe);
  const numbering = (rule: Numbering | undefined): LuaValue =>
    rule && { number: value(rule.number), when: value(rule.when), per: value(rule.per) };
  return {
    remembers:
      remembers.length > 0 &&
      remembers.map((rule) => ({ name: rule.name, key: value(rule.key), value: value(rule.value) })),
    payload: payload && {
      start: value(payload.start),
      size: value(payload.size),
      takes_rest: payload.field.schema.size === "rest",
      table: payload.table,
      keys: payload.keys.map(value),
      as: payload.as,
    },
    fragments: fragments && {
      id: fragments.id.map(value),
      index: value(fragments.index),
      count: value(fragments.count),
      whole: messageTable(fragments.whole, carrierPaths),
    },
    chunk: chunkTable(type),
    sequence: numbering(type.sequence),
    ack: numbering(type.ack),
    handshake: type.handshake,
    is_outside: type.isOutside,
    receiver_id: value(type.receiverId),
    sender_id: value(type.senderId),
    is_to_relay: protocol.schema.addressing?.toRelay?.includes(type.name),
  };
}

/** `carrierPaths` are the fields that any protocol reads from the message around it. */
export function messageTable(type: MessageType, carrierPaths: ReadonlySet<string>): LuaTable {
  const { protocol, isUnknown, conditions, typical, summary, payload } = type;
  const isOnTcp = protocol.schema.on.tcp !== undefined && protocol.own === protocol.schema;
  const isCarried = ({ path, shape, isList }: Field): boolean =>
    carrierPaths.has(path) && shape === "integer" && !isList;
  const carried = payload ? allFields(type.fields).filter(isCarried) : [];
  return {
    name: type.name,
    size: type.size,
    sender: type.sender,
    response: type.schema.response,
    is_unknown: isUnknown,
    is_inferred: type.isInferred,
    problem: isUnknown && protocol.own.unknown?.malformed && `${protocol.name} has no such type`,
    weight: isOnTcp && weightOf(type),
    is_distinctive: protocol.schema.detect && weightOf(type) >= DISTINCTIVE,
    is_volatile: type.sequence && type.body.some(({ schema }) => schema.volatile),
    anchor: isOnTcp && anchorOf(type),
    matches: !isUnknown && allHold(protocol, conditions),
    is_typical: typical.length > 0 && allHold(protocol, typical),
    measure: protocol.framing.kind === "layout" && !isUnknown && measureCode(type),
    routine: isOnTcp && routineRange(type),
    read: readerFor(type, carried),
    summary: summary.map(summaryPart),
    carried: payload && Object.fromEntries(carried.map((field) => [field.path, keyOf(field)])),
    ...stagesOf(type, carrierPaths),
  };
}
