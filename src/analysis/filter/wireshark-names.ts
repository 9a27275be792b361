// The names that protocols and fields have in Wireshark. The plugin registers them, and filters accept the same.
import { grouped } from "../../schema/grouped.js";
import type { Field, MessageType, Protocol } from "../../schema/model.js";
import { fieldsSetBy } from "../../schema/steps.js";

/** What the plugin adds to every protocol. */
const OWN_FIELDS = [
  "message",
  "unclaimed",
  "inferred",
  "expert",
  "response_in",
  "request_in",
  "response_time",
  "resend_of",
  "copy_of",
];

/** Values that one Wireshark type can hold. "large" is an unsigned 64-bit integer with a signed namesake. */
export type Family = "number" | "large" | "float" | "text" | "bytes" | "ipv4" | "mac" | "struct" | "flag";

export interface NamedField {
  /** Without the protocol's prefix. It is the path, unless that is taken. */
  readonly name: string;
  readonly path: string;
  readonly family: Family;
  /** The fields that share the name, in different messages. A flag is one bit of its field. */
  readonly members: { readonly field: Field; readonly bit?: number }[];
}

/** The name that the plugin falls back on, for the protocol and as the prefix of its fields: `podwire_quake.type`. */
export function alternateName(name: string): string {
  return `podwire_${name}`;
}

/** The plugin's name for a protocol that runs beside Wireshark's own dissector of it. Its fields keep their prefix. */
export function tunnelName(name: string): string {
  return `${name}tunnel`;
}

/** The prefix of a transfer's fields, such as `egg` in `l4.egg.data`. */
export function transferName(name: string): string {
  return OWN_FIELDS.includes(name) ? `${name}_file` : name;
}

/** Every field that a message of this type can have, hidden ones included. */
export function fieldsOfType({ steps, protocol }: MessageType): Field[] {
  return fieldsSetBy([...steps, ...protocol.trailer.steps]);
}

function familyOf({ shape, range }: Field, namesakes: readonly Field[]): Family {
  switch (shape) {
    case "integer":
    case "bigint":
      return range[1] >= 2n ** 63n && namesakes.some((each) => each.range[0] < 0n) ? "large" : "number";
    case "address":
      return range[1] < 2n ** 32n ? "ipv4" : "mac";
    case "record":
      return "struct";
    default:
      return shape;
  }
}

/**
 * Messages may share a field's name, but Wireshark 4.0 crashes on a filter over a name that has two types. So the first
 * family of values keeps the name, and any other gets a suffix, as in `value_text`. So does a field that is called like
 * one of the plugin's own.
 */
export function namedFields(protocol: Protocol): NamedField[] {
  const reserved = [...OWN_FIELDS, ...protocol.transfers.map(({ name }) => transferName(name))];
  const named = new Map<string, NamedField>();
  const add = (path: string, family: Family, member: NamedField["members"][number]): void => {
    const [first, ...rest] = path.split(".");
    const isOthers = (other?: NamedField): boolean => !!other && (other.family !== family || other.path !== path);
    let name = reserved.includes(first) ? [`${first}_${rest.length ? "struct" : family}`, ...rest].join(".") : path;
    while (isOthers(named.get(name))) name = `${name}_${family}`;
    if (!named.has(name)) named.set(name, { name, path, family, members: [] });
    named.get(name)?.members.push(member);
  };
  const shown = [...new Set(protocol.types.flatMap(fieldsOfType))].filter(({ isHidden }) => !isHidden);
  for (const [path, namesakes] of grouped(shown, (field) => field.path)) {
    for (const field of namesakes) {
      add(path, familyOf(field, namesakes), { field });
      for (const [bit, label] of Object.entries(field.schema.flags ?? {}))
        add(`${path}.${label}`, "flag", { field, bit: Number(bit) });
    }
  }
  return [...named.values()];
}

/** The narrowest of Wireshark's integers that holds the values of all these fields. */
export function integerTypeOf(fields: readonly Field[]): { isSigned: boolean; bits: number } {
  const isSigned = fields.some(({ range }) => range[0] < 0n);
  const holdsAll = (bits: number): boolean => {
    const top = 2n ** BigInt(isSigned ? bits - 1 : bits);
    return fields.every(({ range }) => range[0] >= -top && range[1] < top);
  };
  return { isSigned, bits: [8, 16, 24, 32].find(holdsAll) ?? 64 };
}
