// The names that filters and -e know, which are those of Wireshark and the plugin.
import { closest, distance } from "fastest-levenshtein";
import type { CaptureEvent, Flow, Layer, Message, Transfer } from "../../engine/events.js";
import type { FrameDetail, FrameLog } from "../../engine/frame-log.js";
import { valuesAt } from "../../schema/field-values.js";
import {
  type Field,
  type Fields,
  fieldsByPath,
  findPath,
  type MessageType,
  type Protocol,
  type TransferType,
} from "../../schema/model.js";
import { SlotCache } from "../../schema/slot-cache.js";
import { buildTree, fieldsOf } from "../../schema/tree.js";
import { FilterError } from "./errors.js";
import type { PatternEngine } from "./patterns.js";
import { endFields, type FactsReader, type FieldEntry, stockFields } from "./stock-fields.js";
import type { TimeContext } from "./times.js";
import { type Kind, type Operand, PRESENT, type Scalar, type Values } from "./values.js";

export { FilterError };

export interface FilterField extends Operand {
  /** It is read from a transfer, not from a message. */
  readonly isOfFile?: boolean;
}

export interface FilterContext extends TimeContext {
  /** Without it, a field such as `frame.len` is refused. The decoder must add every frame to it. */
  readonly frameLog?: FrameLog;
  /** The events include frames. */
  readonly hasFrameEvents?: boolean;
  /** For `matches`. See `patternEngineFor`. */
  readonly patterns?: PatternEngine;
}

const present = (condition: unknown): Values => (condition ? PRESENT : undefined);

function ipxFields(): FieldEntry[] {
  const ipxFlow =
    () =>
    (event: CaptureEvent): Flow | undefined =>
      event.kind !== "frame" && event.flow?.transport === "ipx" ? event.flow : undefined;
  return [
    ...endFields(
      ["ipx.src.node", "ipx.dst.node", "ipx.node"],
      "address",
      ipxFlow,
      ({ src }) => src.host,
      ({ dst }) => dst.host,
    ),
    ...endFields(
      ["ipx.src.socket", "ipx.dst.socket", "ipx.socket"],
      "number",
      ipxFlow,
      ({ src }) => src.port,
      ({ dst }) => dst.port,
    ),
  ];
}

const carries = ({ types }: Protocol): boolean => types.some(({ payload }) => payload);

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
  const fieldsIn = (layer: Layer): Fields => (needsFields ? fieldsOf(buildTree(layer).nodes) : {});
  return (event) => {
    if (event.kind !== "message") return undefined;
    let values = readers.get(event.type)?.(event.fields);
    for (let layer = isCarrier ? event.carrier : undefined; layer; layer = layer.outer) {
      const more = readers.get(layer.type)?.(fieldsIn(layer));
      // A carrier is only a header, so its payload field is empty.
      if (more !== undefined && !(more instanceof Uint8Array))
        values = values === undefined ? more : ([more, values].flat() as Scalar[]);
    }
    return values;
  };
}

function valuesReader(type: MessageType, path: string): ((fields: Fields) => Values) | undefined {
  const chain = findPath(type.fields, path);
  if (!chain) return undefined;
  const [{ name, isList }] = chain;
  return chain.length === 1 && !isList ? (fields) => fields[name] : (fields) => valuesAt(fields, chain);
}

function kindOf(field: Field): Kind {
  const kinds: Partial<Record<Field["shape"], Kind>> = {
    text: "text",
    bytes: "bytes",
    address: "address",
    record: "presence",
  };
  return kinds[field.shape] ?? "number";
}

function schemaFields(protocol: Protocol): [string, FilterField][] {
  return [...fieldsByPath(protocol)].flatMap(([path, fields]): [string, FilterField][] => {
    const read = fromLayers(protocol, (type) => valuesReader(type, path));
    const labels = fields.flatMap((field) =>
      Object.entries(field.enum ?? {}).map(([value, label]) => [Number(value), label] as const),
    );
    const flags = fields
      .flatMap(({ schema }) => Object.entries(schema.flags ?? {}))
      .map(([bit, name]): [string, FilterField] => {
        const readFlag = (event: CaptureEvent): Values =>
          [read(event) ?? []].flat().map((value) => ((value as number) >>> Number(bit)) & 1);
        return [`${path}.${name}`, { kind: "number", read: readFlag }];
      });
    return [[path, { kind: kindOf(fields[0]), read, labels }], ...flags];
  });
}

function transferFields(type: TransferType): [string, FilterField][] {
  const field = (kind: Kind, read: (file: Transfer) => Values, isComplete = true): FilterField => ({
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
  const layer: FilterField = {
    kind: "presence",
    read: readProtocol,
    content: carries(protocol) ? undefined : () => content,
  };
  // The plugin cannot take the name of Wireshark's own IPX.
  const names = protocol.schema.addressing ? [name, `${name}tunnel`] : [name];
  return [
    ...names.map((each): [string, FilterField] => [each, layer]),
    ...fields.map(([path, field]): [string, FilterField] => [`${name}.${path}`, field]),
  ];
}

export class FieldCatalogue {
  /** The fields that have been asked for, by name. */
  readonly used = new Map<string, FilterField>();
  private readonly fields: Map<string, () => FilterField>;

  constructor(
    protocols: readonly Protocol[],
    readonly context: FilterContext,
  ) {
    const stock = stockFields({
      start: context.start,
      hasFrameEvents: context.hasFrameEvents ?? false,
      facts: (detail, name) => this.factsReader(detail, name),
    });
    const own = protocols.flatMap(protocolFields).map(([name, field]): FieldEntry => [name, () => field]);
    this.fields = new Map([...stock, ...ipxFields(), ...own]);
  }

  has(name: string): boolean {
    return this.fields.has(name);
  }

  get(name: string, position?: number): FilterField {
    const field = this.used.get(name) ?? this.fields.get(name)?.();
    if (!field) throw new FilterError(`there is no field ${name}${this.suggestion(name.toLowerCase())}`, position);
    this.used.set(name, field);
    return field;
  }

  private factsReader(detail: FrameDetail, name: string): FactsReader {
    const { frameLog } = this.context;
    if (!frameLog?.keep(detail))
      throw new FilterError(`${name} needs a whole capture's packets, which are not at hand here`);
    return (event) => frameLog.factsAt(event);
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
