// The field tables of docs/protocols.md.
import { builtInProtocols } from "../src/dissectors/protocols.js";
import { allFields, type Field, type MessageType, type Protocol } from "../src/schema/model.js";

export const PROTOCOLS_PAGE = "docs/protocols.md";

const code = (text: string): string => `\`${text}\``;

function table(heading: readonly string[], rows: readonly (readonly string[])[]): string {
  return [heading, heading.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function typeOf({ type, mask, schema }: Field): string {
  if (mask !== undefined) return `bits 0x${mask.toString(16).padStart(2, "0")}`;
  const extent = schema.size ?? schema.count;
  return `${type}${extent === undefined ? "" : `[${extent}]`}${schema.optional ? ", optional" : ""}`;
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

function valuesText(lead: string, values: Readonly<Record<string, number>> = {}): string {
  const pairs = Object.entries(values).map(([name, value]) => code(`${name} = ${value}`));
  return pairs.length ? `${lead} ${pairs.join(", ")}.` : "";
}

function messageSection({ name, schema, body }: MessageType): string[] {
  const conditions = [
    ...Object.entries(schema.match ?? {}).map(([field, value]) => `${field} == ${value}`),
    ...(schema.where ?? []),
  ];
  const facts = [
    schema.doc,
    `Known by ${conditions.map(code).join(", and ")}.`,
    valuesText("Usually", schema.usual),
    valuesText("For sending, podwire **guesses**", schema.guess),
  ];
  return [`### ${name}`, facts.filter(Boolean).join("\n"), fieldTable(body)];
}

function protocolSection({ schema, header, record, messages }: Protocol): string {
  const { tcp, udp, ipx, netchan } = schema.on;
  const places = [
    tcp && `TCP port ${tcp}`,
    ipx && `IPX socket 0x${ipx[0].toString(16)}`,
    udp && `UDP port ${udp}`,
    netchan && `channel ${netchan.join(" or ")}`,
  ].filter(Boolean);
  const parts = [
    `${schema.doc} It is ${schema.endian}-endian, and expected on ${places.join(" and ")}. Every message starts with:`,
    fieldTable(header),
    ...(record ? ["Each record starts with:", fieldTable(record.header)] : []),
    ...messages.filter(({ isUnknown }) => !isUnknown).flatMap(messageSection),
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
