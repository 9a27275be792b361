// Applies a user's protocols to those that exist.
import { SchemaError, type SchemaPath } from "./errors.js";
import type { SchemaFile } from "./file.js";
import type { ProtocolEntry } from "./file-format.js";
import { resolveProtocol } from "./resolve.js";
import type { Bindings, MessageSchema, ProtocolSchema } from "./types.js";

/** Filters and Wireshark have these names already. */
const RESERVED_NAMES = ["frame", "ip", "ipv6", "tcp", "udp", "ipxtunnel"];
const FIXED_KEYS = ["endian", "header", "length", "where", "typical", "unknown"] as const;
const TRANSPORTS = ["tcp", "udp", "ipx", "netchan"] as const;

function newProtocol(entry: ProtocolEntry): ProtocolSchema {
  const { name, endian, on, messages = [] } = entry;
  if (RESERVED_NAMES.includes(name)) throw new SchemaError(["name"], `the name ${name} is taken; choose another`);
  if (!on || !TRANSPORTS.some((transport) => on[transport]?.length)) {
    throw new SchemaError(
      ["name"],
      `${name} is a new protocol, so say where it is, such as on: { udp: [5000] }; or write the name of one that exists`,
    );
  }
  if (!endian) throw new SchemaError(["name"], `${name} is a new protocol, so add endian: little or endian: big`);
  return { ...entry, endian, on, messages };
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

function extended(base: ProtocolSchema, entry: ProtocolEntry): ProtocolSchema {
  const fixed = FIXED_KEYS.find((key) => entry[key] !== undefined && entry[key] !== base[key]);
  if (fixed)
    throw new SchemaError(
      [fixed],
      `${base.name} exists, and its ${fixed} cannot change; remove this, or give the protocol a new name`,
    );
  const foreign = TRANSPORTS.find((transport) => entry.on?.[transport] && !base.on[transport]);
  if (foreign)
    throw new SchemaError(
      ["on", foreign],
      `${base.name} does not run on ${foreign}; write ${Object.keys(base.on).join(" or ")}`,
    );
  const stray = Object.keys(entry.enums ?? {}).find(
    (name) => !base.enums?.[name] && !JSON.stringify(entry.messages ?? []).includes(`"enum":${JSON.stringify(name)}`),
  );
  if (stray)
    throw new SchemaError(
      ["enums", stray],
      `no field uses an enum ${stray}; ${base.name} has ${Object.keys(base.enums ?? {}).join(", ") || "none"}`,
    );

  const additions = entry.messages ?? [];
  for (const [index, { name, match = {} }] of additions.entries()) {
    const known = base.messages.find((message) => message.name === name)?.match ?? {};
    const changed = Object.keys(known).find((field) => field in match && match[field] !== known[field]);
    if (changed)
      throw new SchemaError(
        ["messages", index, "name"],
        `${name} exists, with ${changed} ${known[changed]}; give this message another name`,
      );
  }
  const messages = [
    ...base.messages.map((message) => additions.filter(({ name }) => name === message.name).reduce(amended, message)),
    ...additions.filter(({ name }) => base.messages.every((message) => message.name !== name)),
  ];
  const enums = Object.entries(entry.enums ?? {}).map(([name, names]) => [name, { ...base.enums?.[name], ...names }]);
  const on = Object.entries(base.on).map(([transport, ports]) => [
    transport,
    [...ports, ...(entry.on?.[transport as keyof Bindings] ?? [])],
  ]);
  return {
    ...base,
    on: Object.fromEntries(on),
    enums: { ...base.enums, ...Object.fromEntries(enums) },
    messages,
    transfers: [...(base.transfers ?? []), ...(entry.transfers ?? [])],
  };
}

/** A message that an earlier one always takes would silently never appear. */
function checkReachable({ messages }: ProtocolSchema): void {
  messages.forEach((message, index) => {
    const takes = ({ match = {}, where }: MessageSchema): boolean =>
      !where?.length && Object.entries(match).every(([name, value]) => message.match?.[name] === value);
    const earlier = messages.slice(0, index).find(takes);
    if (earlier)
      throw new SchemaError(
        ["messages", index],
        `${earlier.name} comes first, and fits every ${message.name}; change its match, or write name: ${earlier.name} to add to that one`,
      );
  });
}

/** Turns a path in the merged protocol into one in the user's entry. */
function pathInEntry(path: SchemaPath, base: ProtocolSchema, merged: ProtocolSchema, entry: ProtocolEntry): SchemaPath {
  const [key, index, inner, innerIndex, ...rest] = path;
  if (key === "transfers") return [key, Number(index) - (base.transfers?.length ?? 0), ...path.slice(2)];
  if (key !== "messages") return ["enums"];
  const own = entry.messages?.findIndex(({ name }) => name === merged.messages[Number(index)].name) ?? -1;
  if (own < 0) return ["enums"];
  const isJoined = inner === "fields" || inner === "where";
  return isJoined
    ? [key, own, inner, Number(innerIndex) - (base.messages[Number(index)]?.[inner]?.length ?? 0), ...rest]
    : [key, own, ...path.slice(2)];
}

/** A user's new protocols come first, so that they take precedence on a port. Throws a SchemaFileError. */
export function applySchemaFile(schemas: readonly ProtocolSchema[], file: SchemaFile): readonly ProtocolSchema[] {
  return file.protocols.reduce((current, entry, index) => {
    const base = current.find(({ name }) => name === entry.name);
    let merged: ProtocolSchema | undefined;
    try {
      merged = base ? extended(base, entry) : newProtocol(entry);
      resolveProtocol(merged);
      checkReachable(merged);
    } catch (error) {
      if (!(error instanceof SchemaError)) throw error;
      throw file.mistake(
        ["protocols", index, ...(base && merged ? pathInEntry(error.path, base, merged, entry) : error.path)],
        error.message,
      );
    }
    return base ? current.map((schema) => (schema === base ? merged : schema)) : current.toSpliced(0, 0, merged);
  }, schemas);
}
