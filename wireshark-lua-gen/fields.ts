// The name and the type that each field has in Wireshark.
import {
  type Family,
  fieldsOfType,
  integerTypeOf,
  type NamedField,
  namedFields,
} from "../src/analysis/filter/wireshark-names.js";
import type { Field, Protocol } from "../src/schema/model.js";
import { printable } from "../src/schema/text.js";
import { keyOf } from "./expressions.js";
import type { LuaTable } from "./lua-value.js";

const FIXED_TYPES = {
  text: "string",
  bytes: "bytes",
  ipv4: "ipv4",
  mac: "ether",
  struct: "none",
  flag: "bool",
} as const;

function typeOf(family: Family, fields: readonly Field[]): string {
  if (family === "float") return fields.every(({ width }) => width === 4) ? "float" : "double";
  if (family !== "number" && family !== "large") return FIXED_TYPES[family];
  const { isSigned, bits } = integerTypeOf(fields);
  return `${isSigned ? "" : "u"}int${bits}`;
}

function enumNames({ enum: names, range }: Field): Map<number, string> | undefined {
  const entries = Object.entries(names ?? {})
    .map(([value, name]) => [Number(value), printable(name)] as const)
    .filter(([value]) => value >= range[0] && value <= range[1]);
  return entries.length > 0 ? new Map(entries) : undefined;
}

/** A protocol's fields as the runtime registers them. */
export class FieldTable {
  /** By the field's number in the generated code. */
  readonly entries = new Map<number, LuaTable>();
  /** Without the protocol's prefix. */
  readonly names = new Map<Field, string>();
  /** The names that are not the fields' own, each with the path that it stands for. */
  readonly renamed = new Map<string, string>();
  private readonly looks = new Map<string, string[]>();
  private readonly named: readonly NamedField[];

  constructor(protocol: Protocol) {
    this.named = namedFields(protocol);
    for (const field of protocol.types.flatMap(fieldsOfType).filter(({ isHidden }) => isHidden))
      this.entries.set(keyOf(field), { path: field.path, label: field.name });
    for (const { name, path, family, members } of this.named) {
      if (name !== path) this.renamed.set(name, path);
      if (family === "flag") continue;
      const fields = members.map(({ field }) => field);
      for (const field of fields) {
        this.names.set(field, name);
        this.entries.set(keyOf(field), this.entryOf(field, name, typeOf(family, fields)));
      }
    }
  }

  private flagName(field: Field, bit: number): string | undefined {
    return this.named.find(({ members }) => members.some((each) => each.field === field && each.bit === bit))?.name;
  }

  /** Namesakes that are shown differently each need a ProtoField; this numbers them from the second on. */
  private variantOf(name: string, field: Field): number | undefined {
    const { hex, inferred, doc } = field.schema;
    const look = JSON.stringify([[...(enumNames(field) ?? [])], hex, inferred, doc]);
    const looks = [...new Set([...(this.looks.get(name) ?? []), look])];
    this.looks.set(name, looks);
    return looks.indexOf(look) || undefined;
  }

  private entryOf(field: Field, name: string, type: string): LuaTable {
    const { path, shape, range, width, schema } = field;
    const flags = Object.entries(schema.flags ?? {}).map(([bit, label]) => ({
      name: this.flagName(field, Number(bit)),
      label,
      type: "bool",
      bit: Number(bit),
    }));
    return {
      path,
      name: name === path ? undefined : name,
      label: field.name,
      type,
      variant: this.variantOf(name, field),
      is_signed: shape === "bigint" && range[0] < 0n,
      hex_digits: schema.hex ? 2 * (width ?? 0) : undefined,
      is_inferred: schema.inferred,
      names: enumNames(field),
      flags: flags.length > 0 ? flags : undefined,
      doc: schema.doc && printable(schema.doc),
    };
  }
}
