// Applies a user's protocols to those that exist.
import { checkCarriers } from "./carriers.js";
import { SchemaError, type SchemaPath } from "./errors.js";
import type { SchemaFile } from "./file.js";
import type { ProtocolEntry } from "./file-format.js";
import { resolveProtocol } from "./resolve.js";
import type { MessageSchema, MessagesSchema, ProtocolSchema } from "./types.js";

/** Filters, Wireshark or the schema language have these names already. */
const RESERVED_NAMES = ["frame", "ip", "ipv6", "tcp", "udp", "ipxtunnel"];
/** Keys that a user's additions may not change, because the protocol's existing messages depend on them. */
const FIXED_KEYS = [
  ...([
    "endian",
    "bitOrder",
    "header",
    "trailer",
    "length",
    "terminator",
    "framing",
    "where",
    "typical",
    "unknown",
  ] as const),
  ...(["detect", "signatures", "roles", "addressing", "connection", "sequence"] as const),
];

type Additions = Pick<ProtocolEntry, "messages"> & Partial<Record<(typeof FIXED_KEYS)[number], unknown>>;

const sortedKeys = (_: string, value: unknown): unknown =>
  value && typeof value === "object" && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort())
    : value;
const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a, sortedKeys) === JSON.stringify(b, sortedKeys);

function newProtocol(entry: ProtocolEntry): ProtocolSchema {
  const { name, endian, on, messages = [], items } = entry;
  if (RESERVED_NAMES.includes(name)) throw new SchemaError(["name"], `the name ${name} is taken; choose another`);
  if (!on) {
    throw new SchemaError(
      ["name"],
      `${name} is a new protocol, so say where it is, such as on: { udp: [5000] }; or write the name of one that exists`,
    );
  }
  if (!endian) throw new SchemaError(["name"], `${name} is a new protocol, so add endian: little or endian: big`);
  return { ...entry, endian, on, messages, items: items && { ...items, messages: items.messages ?? [] } };
}

function amended(message: MessageSchema, additions: MessageSchema): MessageSchema {
  const join = <Item>(a: readonly Item[] = [], b: readonly Item[] = []): Item[] | undefined =>
    a.length + b.length ? [...a, ...b] : undefined;
  const pinned = { ...additions.usual, ...additions.match };
  const guesses = Object.entries({ ...message.guess, ...additions.guess }).filter(([name]) => !(name in pinned));
  return {
    ...message,
    ...additions,
    match: { ...message.match, ...additions.match },
    usual: { ...message.usual, ...additions.usual },
    guess: guesses.length ? Object.fromEntries(guesses) : undefined,
    where: join(message.where, additions.where),
    fields: join(message.fields, additions.fields),
  };
}

/** The messages of a protocol, or its items, with a user's additions. */
function extendedMessages(name: string, base: MessagesSchema, entry: Additions, path: SchemaPath): MessageSchema[] {
  const fixed = FIXED_KEYS.find((key) => entry[key] !== undefined && !isSame(entry[key], (base as Additions)[key]));
  if (fixed)
    throw new SchemaError(
      [...path, fixed],
      `${name} exists, and its ${fixed} cannot change; remove this, or give the protocol a new name`,
    );
  const additions = entry.messages ?? [];
  for (const [index, { name, match = {} }] of additions.entries()) {
    const known = base.messages.find((message) => message.name === name)?.match ?? {};
    const changed = Object.keys(known).find((field) => field in match && match[field] !== known[field]);
    if (changed)
      throw new SchemaError(
        [...path, "messages", index, "name"],
        `${name} exists, with ${changed} ${known[changed]}; give this message another name`,
      );
  }
  return [
    ...base.messages.map((message) => additions.filter(({ name }) => name === message.name).reduce(amended, message)),
    ...additions.filter(({ name }) => base.messages.every((message) => message.name !== name)),
  ];
}

/** A user who narrows a chunk message rules other messages out, so the transfer's variant must not take those. */
function withVariantsNarrowed({ transfers = [] }: ProtocolSchema, entry: ProtocolEntry): ProtocolEntry {
  const { messages = [] } = entry;
  const narrowed = transfers.flatMap(({ message, variant }) =>
    messages.flatMap(({ name, match = {}, where, fields }) => {
      if (name !== message || variant === undefined) return [];
      // The variant lacks the fields that the user adds.
      const shared = Object.entries(match).filter(
        ([path]) => !fields?.some((field) => "name" in field && field.name === path),
      );
      return [{ name: variant, match: Object.fromEntries(shared), where: fields ? undefined : where }];
    }),
  );
  return narrowed.length > 0 ? { ...entry, messages: [...messages, ...narrowed] } : entry;
}

function extended(known: ProtocolSchema, entry: ProtocolEntry): ProtocolSchema {
  const { name } = known;
  // A protocol that has only its ports so far has nothing to keep, so the entry may set any key.
  const isBare = known.messages.length === 0 && !known.header && !known.items;
  const base = isBare ? newProtocol({ ...known, ...entry, messages: [], transfers: [], on: known.on } as never) : known;
  const foreign = Object.keys(entry.on ?? {}).find((table) => !isBare && !base.on[table]);
  if (foreign)
    throw new SchemaError(
      ["on", foreign],
      `${name} does not run on ${foreign}; write ${Object.keys(base.on).join(" or ")}`,
    );
  const users = JSON.stringify({ ...entry, enums: undefined });
  const stray = Object.keys(entry.enums ?? {}).find(
    (each) => !base.enums?.[each] && !users.includes(`"enum":${JSON.stringify(each)}`),
  );
  if (stray)
    throw new SchemaError(
      ["enums", stray],
      `no field uses an enum ${stray}; ${name} has ${Object.keys(base.enums ?? {}).join(", ") || "none"}`,
    );
  const redefined = Object.keys(entry.types ?? {}).find(
    (each) => base.types?.[each] && !isSame(base.types[each], entry.types?.[each]),
  );
  if (redefined)
    throw new SchemaError(["types", redefined], `${name} has a type ${redefined} already; choose another name`);
  if (entry.items && !base.items) throw new SchemaError(["items"], `${name} has no items; write messages instead`);

  const enums = Object.entries(entry.enums ?? {}).map(([each, names]) => [each, { ...base.enums?.[each], ...names }]);
  const on = Object.entries(entry.on ?? {}).map(([table, keys]) => [
    table,
    [...new Set([...(base.on[table] ?? []), ...keys])],
  ]);
  const items = isBare
    ? base.items
    : base.items && { ...base.items, messages: extendedMessages(name, base.items, entry.items ?? {}, ["items"]) };
  return {
    ...base,
    on: { ...base.on, ...Object.fromEntries(on) },
    enums: { ...base.enums, ...Object.fromEntries(enums) },
    types: (base.types ?? entry.types) && { ...base.types, ...entry.types },
    quitsSilently: entry.quitsSilently ?? base.quitsSilently,
    messages: extendedMessages(name, base, withVariantsNarrowed(base, entry), []),
    items,
    transfers: [...(base.transfers ?? []), ...(entry.transfers ?? [])],
  };
}

/** A message that an earlier one always takes would silently never appear. */
function checkReachable({ messages }: MessagesSchema, path: SchemaPath): void {
  messages.forEach((message, index) => {
    const takes = ({ match = {}, where, from = message.from }: MessageSchema): boolean =>
      !where?.length &&
      from === message.from &&
      Object.entries(match).every(([name, value]) => message.match?.[name] === value);
    const earlier = messages.slice(0, index).find(takes);
    if (earlier)
      throw new SchemaError(
        [...path, "messages", index],
        `${earlier.name} comes first, and fits every ${message.name}; change its match, or write name: ${earlier.name} to add to that one`,
      );
  });
}

/** Turns a path among the merged messages into one in the user's entry. */
function messagePath(path: SchemaPath, base: MessagesSchema, merged: MessagesSchema, entry: Additions): SchemaPath {
  const [key, index, inner, innerIndex, ...rest] = path;
  if (key !== "messages") return path;
  const own = entry.messages?.findIndex(({ name }) => name === merged.messages[Number(index)].name) ?? -1;
  if (own < 0) return ["enums"];
  return inner === "fields" || inner === "where"
    ? [key, own, inner, Number(innerIndex) - (base.messages[Number(index)]?.[inner]?.length ?? 0), ...rest]
    : [key, own, ...path.slice(2)];
}

function pathInEntry(path: SchemaPath, base: ProtocolSchema, merged: ProtocolSchema, entry: ProtocolEntry): SchemaPath {
  const [key, index] = path;
  if (key === "transfers") return [key, Number(index) - (base.transfers?.length ?? 0), ...path.slice(2)];
  if (key === "items" && base.items && merged.items)
    return [key, ...messagePath(path.slice(1), base.items, merged.items, entry.items ?? {})];
  // A mistake in a part that the user has not written comes from an enum's new names.
  return key in entry || key === "messages" ? messagePath(path, base, merged, entry) : ["enums"];
}

function applyEntry(schemas: readonly ProtocolSchema[], entry: ProtocolEntry): readonly ProtocolSchema[] {
  const namesake = schemas.find(({ name }) => name === entry.name);
  const base = namesake?.replaceable && entry.on && entry.endian ? undefined : namesake;
  const merged = base ? extended(base, entry) : newProtocol(entry);
  try {
    resolveProtocol(merged);
    checkReachable(merged, []);
    if (merged.items) checkReachable(merged.items, ["items"]);
  } catch (error) {
    throw base && error instanceof SchemaError
      ? new SchemaError(pathInEntry(error.path, base, merged, entry), error.message)
      : error;
  }
  return base
    ? schemas.map((schema) => (schema === base ? merged : schema))
    : [merged, ...schemas.filter((schema) => schema !== namesake)];
}

/** A user's new protocols come first, so that they take precedence on a port. Throws a SchemaFileError. */
export function applySchemaFile(schemas: readonly ProtocolSchema[], file: SchemaFile): readonly ProtocolSchema[] {
  const inEntry = <Result>(index: number, work: () => Result): Result => {
    try {
      return work();
    } catch (error) {
      throw error instanceof SchemaError ? file.mistake(["protocols", index, ...error.path], error.message) : error;
    }
  };
  const applied = file.protocols.reduce(
    (current, entry, index) => inEntry(index, () => applyEntry(current, entry)),
    schemas,
  );
  // A protocol can come before its carrier in the file.
  for (const [index, entry] of file.protocols.entries()) inEntry(index, () => checkCarriers(entry, applied));
  return applied;
}
