import { allFields, type Field, fieldsByPath, type Protocol } from "../src/schema/model.js";
import { isInteger } from "../src/schema/resolve-fields.js";
import { PluginError } from "./errors.js";

const RUNTIME_FIELDS = [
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
const OTHER_KINDS: Partial<Record<Field["type"], string>> = {
  u64: "uint64",
  i64: "int64",
  f32: "float",
  f64: "double",
  ipv4: "ipv4",
  mac: "ether",
  bytes: "bytes",
  text: "string",
  struct: "none",
};

function integerKind(fields: readonly Field[]): string | undefined {
  const isSigned = fields.some(({ type }) => type.startsWith("i"));
  const bitsNeeded = ({ type, width = 0 }: Field): number => 8 * width + (isSigned && type.startsWith("u") ? 1 : 0);
  const bits = [8, 16, 24, 32].find((size) => fields.every((field) => bitsNeeded(field) <= size));
  // Wireshark shows a signed field neither in hex nor in parts.
  const isPlain = fields.every(({ mask, schema }) => mask === undefined && !schema.hex);
  return bits && (isPlain || !isSigned) ? `${isSigned ? "" : "u"}int${bits}` : undefined;
}

/**
 * The Wireshark type of each field name. Messages may share a name, but then it must have one type: Wireshark 4.0
 * crashes on a filter over a name that has two.
 */
export class FieldKinds {
  private readonly kinds = new Map<string, string>();
  private readonly looks = new Map<string, string[]>();

  constructor(protocol: Protocol) {
    const types = [...protocol.messages, ...(protocol.record?.messages ?? [])];
    const reserved = [...RUNTIME_FIELDS, ...protocol.transfers.map(({ name }) => name)];
    for (const [path, fields] of fieldsByPath(protocol)) {
      const name = `${protocol.name}.${path}`;
      if (reserved.includes(path)) throw new PluginError(`the plugin itself uses the name ${name}; rename that field`);
      const kind = fields.every(isInteger)
        ? integerKind(fields)
        : fields.every(({ type }) => type === fields[0].type) && OTHER_KINDS[fields[0].type];
      if (!kind) {
        const owners = types.flatMap((type) =>
          fields
            .filter((field) => allFields(type.body).includes(field))
            .map((field) => `${field.type} in ${type.name}`),
        );
        throw new PluginError(
          `${name} is ${owners.join(" and ")}, but in Wireshark a name has one type; rename one of them`,
        );
      }
      this.kinds.set(path, kind);
    }
  }

  kindOf({ path }: Field): string {
    return this.kinds.get(path) as string;
  }

  /** Namesakes that are shown differently each need a ProtoField; this numbers them from the second on. */
  variantOf(path: string, look: unknown): number | undefined {
    const looks = this.looks.get(path) ?? [];
    const key = JSON.stringify(look);
    if (!looks.includes(key)) this.looks.set(path, [...looks, key]);
    return this.looks.get(path)?.indexOf(key) || undefined;
  }
}
