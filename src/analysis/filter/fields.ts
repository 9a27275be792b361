// The names that filters and -e know, which are those of Wireshark and the plugin.
import { closest, distance } from "fastest-levenshtein";
import type { Timestamp } from "../../capture/frame.js";
import type { CaptureEvent, Flow, Layer, Message, Transfer } from "../../engine/events.js";
import { valuesAt } from "../../schema/field-values.js";
import {
  type Field,
  type Fields,
  fieldsByPath,
  findPath,
  type MessageType,
  type Protocol,
  type TransferType,
  type Value,
} from "../../schema/model.js";
import { isInteger } from "../../schema/resolve-fields.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import { SlotCache } from "../slot-cache.js";

/** A mistake in a filter or a field name. `position` counts from 0. */
export class FilterError extends Error {
  constructor(
    message: string,
    readonly position?: number,
  ) {
    super(message);
  }
}

export type FieldKind = "number" | "text" | "bytes" | "address" | "time" | "presence";

/** A single value, several, or undefined where the event has none. */
export type Values = Value | readonly Value[];

export interface FilterField {
  readonly kind: FieldKind;
  readonly read: (event: CaptureEvent) => Values;
  /** The schema's fields of this name. */
  readonly fields?: readonly Field[];
  /** It is read from a transfer, not from a message. */
  readonly isOfFile?: boolean;
  /** What `contains` and `matches` search, if not the value: the bytes of a protocol's messages. */
  readonly content?: FilterField;
}

export interface FilterContext {
  /** The time of the capture's first frame. */
  start(): Timestamp | null | undefined;
}

const PRESENT = 1;
const present = (condition: unknown): Values => (condition ? PRESENT : undefined);

/** The TCP or UDP ends: of the tunnel packet, for a message that came through one. */
function ipFlow(event: CaptureEvent): Flow | undefined {
  if (event.kind === "frame") return undefined;
  const flow = (event.kind === "message" && event.hop) || event.flow;
  return flow?.transport === "ipx" ? undefined : flow;
}

function stockFields(context: FilterContext): [string, FilterField][] {
  const fields: [string, FilterField][] = [
    ["frame", { kind: "presence", read: () => PRESENT }],
    ["frame.number", { kind: "number", read: ({ frame }) => frame }],
    ["frame.time", { kind: "time", read: ({ time }) => time?.epoch }],
    ["frame.time_epoch", { kind: "number", read: ({ time }) => time?.epoch }],
    ["frame.time_relative", { kind: "number", read: ({ time }) => time?.since(context.start() ?? time) }],
  ];
  const addEnds = (
    layer: string,
    kind: FieldKind,
    names: string[],
    key: "host" | "port",
    flowOf: (event: CaptureEvent) => Flow | undefined,
  ): void => {
    const readers = [
      (flow: Flow) => flow.src[key],
      (flow: Flow) => flow.dst[key],
      (flow: Flow) => [flow.src[key], flow.dst[key]],
    ];
    readers.forEach((reader, index) => {
      const read = (event: CaptureEvent): Values => {
        const flow = flowOf(event);
        return flow && reader(flow);
      };
      fields.push([`${layer}.${names[index]}`, { kind, read }]);
    });
  };
  for (const layer of ["ip", "ipv6", "tcp", "udp"]) {
    const isIp = layer.startsWith("ip");
    const flowOf = (event: CaptureEvent): Flow | undefined => {
      const flow = ipFlow(event);
      return flow && (isIp ? (flow.src.text[0] === "[") === (layer === "ipv6") : flow.transport === layer)
        ? flow
        : undefined;
    };
    fields.push([layer, { kind: "presence", read: (event) => present(flowOf(event)) }]);
    if (isIp) addEnds(layer, "address", ["src", "dst", "addr"], "host", flowOf);
    else addEnds(layer, "number", ["srcport", "dstport", "port"], "port", flowOf);
  }
  const ipxFlow = (event: CaptureEvent): Flow | undefined =>
    event.kind !== "frame" && event.flow?.transport === "ipx" ? event.flow : undefined;
  addEnds("ipx", "address", ["src.node", "dst.node", "node"], "host", ipxFlow);
  addEnds("ipx", "number", ["src.socket", "dst.socket", "socket"], "port", ipxFlow);
  return fields;
}

const carries = ({ schema }: Protocol): boolean => Boolean(schema.link ?? schema.addressing);

/** Reads from a message and from the headers around it, as Wireshark does from all the layers of a frame. */
function fromLayers(
  protocol: Protocol,
  readerOf: (type: MessageType) => ((fields: Fields) => Values) | undefined,
  needsFields = true,
): FilterField["read"] {
  const readers = new SlotCache((type: MessageType) =>
    type.protocol.name === protocol.name ? readerOf(type) : undefined,
  );
  const isCarrier = carries(protocol);
  const fieldsIn = ({ type, bytes, start, end }: Layer): Fields =>
    needsFields ? fieldsOf(buildTree(type, bytes, start, end).nodes) : {};
  return (event) => {
    if (event.kind !== "message") return undefined;
    let values = readers.get(event.type)?.(event.fields);
    for (let layer = isCarrier ? event.carrier : undefined; layer; layer = layer.outer) {
      const more = readers.get(layer.type)?.(fieldsIn(layer));
      // A carrier is only a header, so its payload field is empty.
      if (more !== undefined && !(more instanceof Uint8Array))
        values = values === undefined ? more : ([more, values].flat() as Value[]);
    }
    return values;
  };
}

function valuesReader(type: MessageType, path: string): ((fields: Fields) => Values) | undefined {
  const chain = findPath(type.fields, path);
  if (!chain) return undefined;
  const [{ name, count }] = chain;
  return chain.length === 1 && !count ? (fields) => fields[name] : (fields) => valuesAt(fields, chain);
}

function kindOf(field: Field): FieldKind {
  if (isInteger(field)) return "number";
  const kinds: Partial<Record<Field["type"], FieldKind>> = {
    text: "text",
    bytes: "bytes",
    ipv4: "address",
    mac: "address",
    struct: "presence",
  };
  return kinds[field.type] ?? "number";
}

function schemaFields(protocol: Protocol): [string, FilterField][] {
  return [...fieldsByPath(protocol)].flatMap(([path, fields]): [string, FilterField][] => {
    const read = fromLayers(protocol, (type) => valuesReader(type, path));
    const flags = fields
      .flatMap(({ schema }) => Object.entries(schema.flags ?? {}))
      .map(([bit, name]): [string, FilterField] => {
        const readFlag = (event: CaptureEvent): Values =>
          [read(event) ?? []].flat().map((value) => ((value as number) >>> Number(bit)) & 1);
        return [`${path}.${name}`, { kind: "number", read: readFlag }];
      });
    return [[path, { kind: kindOf(fields[0]), read, fields }], ...flags];
  });
}

function transferFields(type: TransferType): [string, FilterField][] {
  const field = (kind: FieldKind, read: (file: Transfer) => Values, isComplete = true): FilterField => ({
    kind,
    isOfFile: true,
    read: (event) =>
      event.kind === "transfer" && event.type === type && event.complete === isComplete ? read(event) : undefined,
  });
  return [
    [type.name, field("presence", () => PRESENT)],
    [`${type.name}.data`, field("bytes", ({ data }) => data)],
    [`${type.name}.size`, field("number", ({ size }) => size)],
    [`expert.${type.name}.incomplete`, field("presence", () => PRESENT, false)],
  ];
}

function protocolFields(protocol: Protocol): [string, FilterField][] {
  const { name } = protocol;
  const own =
    (read: (message: Message) => Values): FilterField["read"] =>
    (event) =>
      event.kind === "message" && event.protocol === name ? read(event) : undefined;
  const isLayer = fromLayers(protocol, () => () => PRESENT, false);
  const fields: [string, FilterField][] = [
    ...schemaFields(protocol),
    ["message", { kind: "text", read: fromLayers(protocol, (type) => () => type.name, false) }],
    ["inferred", { kind: "text", read: own(({ inferred }) => inferred) }],
    [
      "unclaimed",
      {
        kind: "bytes",
        read: own(({ bytes, claimedEnd, end }) => (claimedEnd < end ? bytes.subarray(claimedEnd, end) : undefined)),
      },
    ],
    ["expert.malformed", { kind: "presence", read: own(({ malformed, missing }) => present(malformed && !missing)) }],
    ["expert.sliced", { kind: "presence", read: own(({ missing }) => present(missing)) }],
    ...protocol.transfers.flatMap(transferFields),
  ];
  const readProtocol = (event: CaptureEvent): Values =>
    event.kind === "message" ? isLayer(event) : present(event.kind !== "frame" && event.protocol === name);
  const content: FilterField = { kind: "bytes", read: own(({ bytes, start, end }) => bytes.subarray(start, end)) };
  const layer: FilterField = { kind: "presence", read: readProtocol, content: carries(protocol) ? undefined : content };
  // The plugin cannot take the name of Wireshark's own IPX.
  const names = protocol.schema.addressing ? [name, `${name}tunnel`] : [name];
  return [
    ...names.map((each): [string, FilterField] => [each, layer]),
    ...fields.map(([path, field]): [string, FilterField] => [`${name}.${path}`, field]),
  ];
}

export class FieldCatalogue {
  /** The fields that have been asked for. */
  readonly used = new Set<FilterField>();
  private readonly fields: Map<string, FilterField>;

  constructor(protocols: readonly Protocol[], context: FilterContext) {
    this.fields = new Map([...stockFields(context), ...protocols.flatMap(protocolFields)]);
  }

  get(name: string, position?: number): FilterField {
    const field = this.fields.get(name);
    if (!field) throw new FilterError(`there is no field ${name}${this.suggestion(name.toLowerCase())}`, position);
    this.used.add(field);
    return field;
  }

  private suggestion(typed: string): string {
    const names = new Map([...this.fields.keys()].map((name) => [name.toLowerCase(), name]));
    const [prefix, last] = [typed.slice(0, typed.lastIndexOf(".") + 1), typed.slice(typed.lastIndexOf(".") + 1)];
    const nearest = closest(typed, [...names.keys()]);
    const isNear = distance(typed, nearest) <= Math.max(2, typed.length / 4);
    const best =
      [...names.keys()].find((name) => name.startsWith(prefix) && name.endsWith(`.${last}`)) ?? (isNear && nearest);
    return best ? `; did you mean ${names.get(best)}?` : "";
  }
}
