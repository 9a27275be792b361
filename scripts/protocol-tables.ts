// The field tables of docs/protocols.md.
import { builtInProtocols } from "../src/dissectors/protocols.js";
import { allFields, type Field, type MessageType, type Protocol } from "../src/schema/model.js";
import type { ExtentSchema, Values } from "../src/schema/types.js";

export const PROTOCOLS_PAGE = "docs/protocols.md";

const code = (text: string): string => `\`${text}\``;
const hex = (value: number): string => `0x${value.toString(16)}`;

function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [heading, heading.map(() => "---"), ...rows].map(line).join("\n");
}

function extentText(extent: ExtentSchema | undefined): string {
  if (typeof extent !== "object") return extent === undefined ? "" : `[${extent}]`;
  return `[${extent.prefix ? `${extent.prefix} prefix` : `until ${JSON.stringify(extent.until ?? extent.last)}`}]`;
}

function typeOf({ whole, schema }: Field): string {
  if (whole) return `bits ${hex((schema as { mask: number }).mask)}`;
  const { type = "computed", size, count, optional, when } = schema;
  return `${type}${extentText(size)}${extentText(count)}${optional ? ", optional" : ""}${when ? `, if ${code(when)}` : ""}`;
}

function meaningOf(field: Field): string {
  const names = [
    ...Object.entries(field.enum ?? {}).map(([value, name]) => `${value} ${name}`),
    ...Object.entries(field.schema.flags ?? {}).map(([bit, name]) => `bit ${bit}: ${name}`),
  ];
  return [names.length ? `${names.join(", ")}.` : "", field.schema.doc ?? ""].join(" ").trim();
}

function fieldTable(fields: readonly Field[]): string {
  const rows = allFields(fields).map((each) => [
    String(each.offset ?? ""),
    code(each.path),
    typeOf(each),
    meaningOf(each),
  ]);
  return rows.length ? table(["offset", "field", "type", "meaning"], rows) : "";
}

function valuesText(lead: string, values: Values = {}): string {
  const pairs = Object.entries(values).map(([name, value]) => code(`${name} = ${value}`));
  return pairs.length ? `${lead} ${pairs.join(", ")}.` : "";
}

function messageSection({ name, schema, body }: MessageType): string[] {
  const conditions = [
    ...Object.entries(schema.match ?? {}).map(([field, value]) => `${field} == ${value}`),
    ...(schema.where ?? []),
  ];
  const sender = schema.from ?? schema.usuallyFrom;
  const facts = [
    schema.doc,
    sender && `From the ${sender}.`,
    conditions.length > 0 && `Known by ${conditions.map(code).join(", and ")}.`,
    valuesText("Usually", schema.usual),
    valuesText("For sending, podwire **guesses**", schema.guess),
  ];
  return [`### ${name}`, facts.filter(Boolean).join("\n"), fieldTable(body)];
}

function placesText({ on }: Protocol["schema"]): string {
  const places = Object.entries(on).flatMap(([table, keys = []]) => {
    const isPort = table === "tcp" || table === "udp";
    const texts = keys.map((key) => (isPort || key < 10 ? String(key) : hex(key)));
    return keys.length ? [`${isPort ? `${table.toUpperCase()} port` : code(table)} ${texts.join(" or ")}`] : [];
  });
  return places.length ? `expected on ${places.join(", and on ")}` : "found by its content";
}

function protocolSection({ schema, header, items, messages }: Protocol): string {
  const known = [...messages, ...(items?.messages ?? [])].filter(({ isUnknown }) => !isUnknown);
  const parts = [
    `${schema.doc} It is ${schema.endian}-endian, and ${placesText(schema)}.${header.length ? " Every message starts with:" : ""}`,
    fieldTable(header),
    ...(items ? ["Each item starts with:", fieldTable(items.header)] : []),
    ...known.flatMap(messageSection),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** The page with what lies between each `<!-- generated: NAME -->` and its `<!-- end -->` made anew. */
export function withCurrentTables(page: string): string {
  return builtInProtocols().reduce(
    (text, protocol) =>
      text.replace(
        new RegExp(`(<!-- generated: ${protocol.name} -->).*?(<!-- end -->)`, "s"),
        (_, start, end) => `${start}\n\n${protocolSection(protocol)}\n\n${end}`,
      ),
    page,
  );
}
