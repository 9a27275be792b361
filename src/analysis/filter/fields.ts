// The names that filters and -e know, which are those of Wireshark and the plugin.
import { closest, distance } from "fastest-levenshtein";
import type { FrameDetail, FrameLog } from "../../engine/frame-log.js";
import type { Protocol } from "../../schema/model.js";
import { FilterError } from "./errors.js";
import type { PatternEngine } from "./patterns.js";
import { protocolFields, protocolLayer } from "./protocol-fields.js";
import { type FactsReader, stockFields } from "./stock-fields.js";
import type { TimeContext } from "./times.js";
import type { FilterField } from "./values.js";
import { alternateName, tunnelName } from "./wireshark-names.js";

export interface FilterContext extends TimeContext {
  /** Facts about each frame, which the decoder fills in. Without a log, a field such as `frame.len` is refused. */
  readonly frameLog?: FrameLog;
  /** The events include frames. */
  readonly hasFrameEvents?: boolean;
  /** For `matches`. See `patternEngineFor`. */
  readonly patterns?: PatternEngine;
}

type Makers = ReadonlyMap<string, () => FilterField>;

export class FieldCatalogue {
  /** The fields that have been asked for, by name. */
  readonly used = new Map<string, FilterField>();
  private readonly stock: Makers;
  /** By every spelling of their names. */
  private readonly spellings = new Map<string, Protocol>();
  /** Listing a protocol's fields compiles its schema, so that waits until a filter names it. */
  private readonly listed = new Map<Protocol, Makers>();

  constructor(
    private readonly protocols: readonly Protocol[],
    readonly context: FilterContext,
  ) {
    this.stock = new Map(
      stockFields({
        start: context.start,
        hasFrameEvents: context.hasFrameEvents ?? false,
        facts: (detail, name) => this.factsReader(detail, name),
      }),
    );
    for (const protocol of protocols) {
      this.spellings.set(alternateName(protocol.name), protocol);
      if (protocol.schema.addressing) this.spellings.set(tunnelName(protocol.name), protocol);
    }
    for (const protocol of protocols) this.spellings.set(protocol.name, protocol);
  }

  has(name: string): boolean {
    return this.makerOf(name) !== undefined;
  }

  get(name: string, position?: number): FilterField {
    const field = this.used.get(name) ?? this.makerOf(name)?.();
    if (!field) throw new FilterError(`there is no field ${name}${this.suggestion(name.toLowerCase())}`, position);
    this.used.set(name, field);
    return field;
  }

  private makerOf(name: string): (() => FilterField) | undefined {
    const [prefix, ...path] = name.split(".");
    const protocol = this.spellings.get(prefix);
    if (protocol && path.length === 0) return () => protocolLayer(protocol);
    return (protocol && this.fieldsOf(protocol).get(path.join("."))) ?? this.stock.get(name);
  }

  private fieldsOf(protocol: Protocol): Makers {
    const fields = this.listed.get(protocol) ?? new Map(protocolFields(protocol));
    this.listed.set(protocol, fields);
    return fields;
  }

  private factsReader(detail: FrameDetail, name: string): FactsReader {
    const { frameLog } = this.context;
    if (!frameLog?.keep(detail))
      throw new FilterError(`${name} needs a whole capture's packets, which are not at hand here`);
    return (event) => frameLog.factsAt(event);
  }

  private suggestion(typed: string): string {
    const all = this.protocols.flatMap((protocol) => [
      protocol.name,
      ...[...this.fieldsOf(protocol).keys()].map((name) => `${protocol.name}.${name}`),
    ]);
    const names = new Map([...this.stock.keys(), ...all].map((name) => [name.toLowerCase(), name]));
    const [prefix, last] = [typed.slice(0, typed.lastIndexOf(".") + 1), typed.slice(typed.lastIndexOf(".") + 1)];
    const nearest = closest(typed, [...names.keys()]);
    const isNear = distance(typed, nearest) <= Math.max(2, typed.length / 4);
    const best =
      [...names.keys()].find((name) => name.startsWith(prefix) && name.endsWith(`.${last}`)) ?? (isNear && nearest);
    return best ? `; did you mean ${names.get(best)}?` : "";
  }
}
