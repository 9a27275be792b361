// The name and the type that each field has in Wireshark.
import { grouped } from "../src/schema/grouped.js";
import type { Field, Protocol } from "../src/schema/model.js";
import { fieldsSetBy } from "../src/schema/steps.js";
import { printable } from "../src/schema/text.js";
import { keyOf } from "./expressions.js";
import type { LuaTable } from "./lua-value.js";

/** Values that one Wireshark type can hold. */
type Family = "number" | "large" | "float" | "text" | "bytes" | "ipv4" | "mac" | "struct" | "flag";

/** What the runtime adds to every protocol, and to each of its transfers. */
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
const FIXED_TYPES = {
  text: "string",
  bytes: "bytes",
  ipv4: "ipv4",
  mac: "ether",
  struct: "none",
  flag: "bool",
} as const;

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

function typeOf(family: Family, fields: readonly Field[]): string {
  if (family === "float") return fields.every(({ width }) => width === 4) ? "float" : "double";
  if (family !== "number" && family !== "large") return FIXED_TYPES[family];
  const isSigned = fields.some(({ range }) => range[0] < 0n);
  const holdsAll = (bits: number): boolean => {
    const top = 2n ** BigInt(isSigned ? bits - 1 : bits);
    return fields.every(({ range }) => range[0] >= -top && range[1] < top);
  };
  return `${isSigned ? "" : "u"}int${[8, 16, 24, 32].find(holdsAll) ?? 64}`;
}

function enumNames({ enum: names, range }: Field): Map<number, string> | undefined {
  const entries = Object.entries(names ?? {})
    .map(([value, name]) => [Number(value), printable(name)] as const)
    .filter(([value]) => value >= range[0] && value <= range[1]);
  return entries.length > 0 ? new Map(entries) : undefined;
}

/**
 * A protocol's fields as the runtime registers them. Messages may share a name, but Wireshark 4.0 crashes on a filter
 * over a name that has two types. So the first family of values keeps the name, and any other gets a suffix.
 */
export class FieldTable {
  /** By the field's number in the generated code. */
  readonly entries = new Map<number, LuaTable>();
  /** Without the protocol's prefix. */
  readonly names = new Map<Field, string>();
  /** The names that are not the fields' own, each with the path that it stands for. */
  readonly renamed = new Map<string, string>();
  private readonly families = new Map<string, Family>();
  private readonly looks = new Map<string, string[]>();
  private readonly reserved: readonly string[];

  constructor(protocol: Protocol) {
    this.reserved = [...OWN_FIELDS, ...protocol.transfers.map(({ name }) => name)];
    const steps = protocol.types.flatMap((type) => [...type.steps, ...type.protocol.trailer.steps]);
    const fields = fieldsSetBy(steps);
    for (const field of fields.filter(({ isHidden }) => isHidden))
      this.entries.set(keyOf(field), { path: field.path, label: field.name });
    for (const [path, namesakes] of grouped(
      fields.filter(({ isHidden }) => !isHidden),
      (field) => field.path,
    )) {
      for (const [family, alike] of grouped(namesakes, (field) => familyOf(field, namesakes))) {
        const [name, type] = [this.nameFor(path, family), typeOf(family, alike)];
        for (const field of alike) {
          this.names.set(field, name);
          this.entries.set(keyOf(field), this.entryOf(field, name, type));
        }
      }
    }
  }

  private nameFor(path: string, family: Family): string {
    const [first, ...rest] = path.split(".");
    let name = this.reserved.includes(first)
      ? [`${first}_${rest.length ? "struct" : family}`, ...rest].join(".")
      : path;
    while ((this.families.get(name) ?? family) !== family || this.isOthersName(name, path)) name = `${name}_${family}`;
    this.families.set(name, family);
    if (name !== path) this.renamed.set(name, path);
    return name;
  }

  /** One name must not stand for two paths, whose numbers may differ in width. */
  private isOthersName(name: string, path: string): boolean {
    return this.families.has(name) && (this.renamed.get(name) ?? name) !== path;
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
      name: this.nameFor(`${path}.${label}`, "flag"),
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
