// Which protocol can ride on which.
import { SchemaError, SchemaFileError, type SchemaPath } from "./errors.js";
import type { ProtocolEntry } from "./file-format.js";
import { findPath } from "./model.js";
import { lazyProtocol } from "./resolve.js";
import type { MessagesSchema, PayloadSchema, ProtocolSchema } from "./types.js";

/** The names under `on` that need no carrier protocol. */
const ROOT_TABLES: readonly string[] = ["tcp", "udp", "ethertype"];

/** A port or an EtherType has 16 bits, and a carrier's key up to 32. */
export const maxKeyOf = (table: string): number => (ROOT_TABLES.includes(table) ? 0xffff : 0xffffffff);

type Level = Partial<Pick<MessagesSchema, "messages" | "unknown">>;

function payloadsOf(
  schema: Level & { readonly items?: Level },
  path: SchemaPath = [],
): [Omit<PayloadSchema, "field">, SchemaPath][] {
  const owners = [
    ...(schema.messages ?? []).map((message, index) => [message, ["messages", index]] as const),
    [schema.unknown, ["unknown"]] as const,
  ];
  return [
    ...owners.flatMap(
      ([owner, place]): ReturnType<typeof payloadsOf> =>
        owner?.payload ? [[owner.payload, [...path, ...place, "payload"]]] : [],
    ),
    ...(schema.items ? payloadsOf(schema.items, ["items"]) : []),
  ];
}

/** The names under `on` by which other protocols can bind to this one's payloads. */
function tablesOf(schema: ProtocolSchema): string[] {
  return [
    ...new Set(payloadsOf(schema).flatMap(([{ as, table }]) => (as === undefined ? [table ?? schema.name] : []))),
  ];
}

/** Checks what an entry says of other protocols. Throws a SchemaError. */
export function checkCarriers(entry: ProtocolEntry, schemas: readonly ProtocolSchema[]): void {
  const tables = [...new Set([...ROOT_TABLES, ...schemas.flatMap(tablesOf)])];
  const schema = schemas.find(({ name }) => name === entry.name) as ProtocolSchema;
  for (const [table, keys] of Object.entries(entry.on ?? {})) {
    if (!tables.includes(table))
      throw new SchemaError(
        ["on", table],
        `nothing carries a protocol under ${table}; write one of ${tables.join(", ")}`,
      );
    const stray = keys.findIndex((key) => key > maxKeyOf(table));
    if (stray >= 0) throw new SchemaError(["on", table, stray], `write a whole number from 0 to ${maxKeyOf(table)}`);
    if (table === "ethertype" && !schema.addressing)
      throw new SchemaError(["on", table], "a protocol straight on Ethernet needs addressing, to say who its ends are");
  }
  const names = ["ethernet", "items", ...schemas.map(({ name }) => name)];
  for (const [{ as }, path] of payloadsOf(entry)) {
    if (as !== undefined && !names.includes(as))
      throw new SchemaError([...path, "as"], `there is no protocol ${as}; write one of ${names.join(", ")}`);
  }
  const protocol = lazyProtocol(schema);
  const carriers = schemas.filter((each) => payloadsOf(each).length > 0).map(lazyProtocol);
  const isOffered = (path: string): boolean =>
    carriers.some(({ types }) =>
      types.some(({ payload, fields }) => payload && findPath(fields, path)?.at(-1)?.shape === "integer"),
    );
  const missing = protocol.types.length > 0 && protocol.carrierPaths.find((path) => !isOffered(path));
  if (missing)
    throw new SchemaError(
      ["name"],
      `${entry.name} uses carrier.${missing}, but no message with a payload has an integer of that name`,
    );
}

/** Turns protocols off. "all" stands for every one that does not just bring addresses or frames to the others. */
export function withoutProtocols(
  schemas: readonly ProtocolSchema[],
  names: readonly string[],
): readonly ProtocolSchema[] {
  const stranger = names.find((name) => name !== "all" && schemas.every((schema) => schema.name !== name));
  if (stranger)
    throw new SchemaFileError(
      `--without ${stranger}: write all, or one of ${schemas.map(({ name }) => name).join(", ")}`,
    );
  const isTunnel = (schema: ProtocolSchema): boolean =>
    Boolean(schema.addressing) || payloadsOf(schema).some(([{ as }]) => as === "ethernet");
  return schemas.filter((schema) => !names.includes(schema.name) && (!names.includes("all") || isTunnel(schema)));
}
