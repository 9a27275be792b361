// A protocol's fields: those of its schema, and those that the plugin adds.
import type { CaptureEvent, Flow, Message, Transfer } from "../../engine/events.js";
import { unclaimedBytes } from "../../engine/message.js";
import { type Field, fieldAt, type Protocol, type TransferType } from "../../schema/model.js";
import { fieldReader, fromLayers, type LayerReader } from "./layer-values.js";
import {
  type FieldEntry,
  type FilterField,
  type Kind,
  listOf,
  type Operand,
  PRESENT,
  type Scalar,
  type Values,
} from "./values.js";
import { type Family, fieldsOfType, integerTypeOf, type NamedField, namedFields } from "./wireshark-names.js";

const KINDS: Readonly<Record<Family, Kind>> = {
  number: "number",
  large: "number",
  float: "number",
  flag: "number",
  text: "text",
  bytes: "bytes",
  ipv4: "address",
  mac: "address",
  struct: "presence",
};

const present = (condition: unknown): Values => (condition ? PRESENT : undefined);

/** In Wireshark, text ends at its first NUL. */
const beforeNul = (text: Scalar): string => (text as string).split("\0", 1)[0];

function membersReader(protocol: Protocol, members: NamedField["members"]): Operand["read"] {
  return fromLayers(protocol, (type): LayerReader | undefined => {
    const own = new Set(fieldsOfType(type));
    const { field, bit } = members.find((member) => own.has(member.field)) ?? {};
    const read = field && fieldReader(type, field.path);
    if (!read) return undefined;
    if (bit !== undefined) return (layer) => listOf(read(layer)).map((value) => ((value as number) >>> bit) & 1);
    return field.shape === "text" ? (layer) => listOf(read(layer)).map(beforeNul) : read;
  });
}

function hexDigitsOf(fields: readonly Field[]): number | undefined {
  return fields.every(({ schema }) => schema.hex) ? integerTypeOf(fields).bits / 4 : undefined;
}

function schemaFields(protocol: Protocol): FieldEntry[] {
  const all = namedFields(protocol);
  return all.map(({ name, path, family, members }) => [
    name,
    (): FilterField => {
      const others = all.filter((other) => other.path === path && other.name !== name);
      const withValues = others.flatMap((other) => (other.family === "struct" ? [] : other.members));
      return {
        kind: KINDS[family],
        read: membersReader(protocol, members),
        labels: members.flatMap(({ field, bit }) =>
          Object.entries((bit === undefined && field.enum) || {}).map(
            ([value, label]) => [Number(value), label] as const,
          ),
        ),
        hexDigits: family === "flag" ? undefined : hexDigitsOf(members.map(({ field }) => field)),
        namesakes: others.map((other) => `${protocol.name}.${other.name}`),
        readColumn: name === path && others.length ? membersReader(protocol, [...members, ...withValues]) : undefined,
      };
    },
  ]);
}

/** Wireshark's short names for the ends in a header: `src.node`, `dst.socket`, and `node` or `socket` for either. */
function addressFields(protocol: Protocol): FieldEntry[] {
  const { addressing } = protocol.schema;
  if (!addressing) return [];
  const parts = [
    ["node", addressing.node, "host"],
    ["socket", addressing.socket, "port"],
    ["net", addressing.network, undefined],
  ] as const;
  const structs = { src: addressing.source, dst: addressing.destination };
  return parts.flatMap(([part, member, key]) => {
    const field = (...ends: ("src" | "dst")[]): FilterField => {
      const paths = ends.map((end) => `${structs[end]}.${member}`);
      const readers = paths.map((path) => fromLayers(protocol, (type) => fieldReader(type, path)));
      // A connection or a file has no header, but has the same ends.
      const ofFlow = (flow: Flow | undefined): Values =>
        key && flow?.transport === protocol.name ? ends.map((end) => flow[end][key]) : undefined;
      const read = (event: CaptureEvent): Values =>
        event.kind === "message" || event.kind === "frame"
          ? readers.flatMap((reader) => reader(event) ?? [])
          : ofFlow(event.flow);
      const first = fieldAt(protocol.header, paths[0]);
      return { kind: first.shape === "address" ? "address" : "number", read, hexDigits: hexDigitsOf([first]) };
    };
    const entries: FieldEntry[] = [
      [`src.${part}`, () => field("src")],
      [`dst.${part}`, () => field("dst")],
      [part, () => field("src", "dst")],
    ];
    return member === undefined ? [] : entries;
  });
}

function transferFields(type: TransferType): FieldEntry[] {
  const field = (name: string, kind: Kind, pick: (file: Transfer) => Values, isComplete = true): FieldEntry => {
    const read = (event: CaptureEvent): Values =>
      event.kind === "transfer" && event.type === type && event.complete === isComplete ? pick(event) : undefined;
    return [name, () => ({ kind, read, isOfFile: true })];
  };
  return [
    field(type.name, "presence", () => PRESENT),
    field(`${type.name}.data`, "bytes", ({ data }) => data),
    field(`${type.name}.size`, "number", ({ size }) => size),
    field(`expert.${type.name}.incomplete`, "presence", () => PRESENT, false),
  ];
}

function messageFields(protocol: Protocol): FieldEntry[] {
  const field = (name: string, kind: Kind, pick: (message: Message) => Values): FieldEntry => {
    const read = (event: CaptureEvent): Values =>
      event.kind === "message" && event.protocol === protocol.name ? pick(event) : undefined;
    return [name, () => ({ kind, read })];
  };
  return [
    ["message", () => ({ kind: "text", read: fromLayers(protocol, (type) => () => type.name) })],
    field("inferred", "text", ({ inferred }) => inferred),
    field("unclaimed", "bytes", (message) => (message.claimedEnd < message.end ? unclaimedBytes(message) : undefined)),
    field("expert.malformed", "presence", ({ malformed, missing }) => present(malformed && !missing)),
    field("expert.sliced", "presence", ({ missing }) => present(missing)),
  ];
}

/** By their names without the protocol's. Where two have one name, the later stands. */
export function protocolFields(protocol: Protocol): FieldEntry[] {
  return [
    ...addressFields(protocol),
    ...schemaFields(protocol),
    ...messageFields(protocol),
    ...protocol.transfers.flatMap(transferFields),
  ];
}

/** What the protocol's name alone stands for. */
export function protocolLayer(protocol: Protocol): FilterField {
  const { name } = protocol;
  const inLayers = fromLayers(protocol, () => () => PRESENT);
  const bytesOf: LayerReader = ({ bytes, start, end }) => bytes.subarray(start, end);
  return {
    kind: "presence",
    read(event: CaptureEvent): Values {
      if (event.kind === "message" || event.kind === "frame") return inLayers(event);
      return present(event.protocol === name || event.flow?.transport === name);
    },
    lacksLength:
      protocol.schema.addressing && `in Wireshark, len(${name}) can be its header alone; test its length field`,
    content: () => ({ kind: "bytes", read: fromLayers(protocol, () => bytesOf) }),
  };
}
