import type { ProtocolEntry } from "../../schema/file-format.js";
import type { Protocol } from "../../schema/model.js";
import type { Endian, FieldSchema } from "../../schema/types.js";
import type { InferredField } from "./field-kinds.js";
import type { Group } from "./groups.js";
import type { Layout } from "./layouts.js";

type MessageEntry = NonNullable<ProtocolEntry["messages"]>[number];

/** In Wireshark a name has one type, so the name says which kind of type it is. */
function fieldName({ kind, type, offset }: InferredField): string {
  const stem =
    type === "f64"
      ? "double"
      : type.startsWith("i") && type !== "ipv4"
        ? "signed"
        : kind === "unsigned"
          ? "value"
          : kind;
  return `${stem}_${offset}`;
}

export function valuesText({ kind, min, max, samples }: InferredField): string {
  const shown = samples.map((value) => (kind === "text" ? JSON.stringify(value) : value)).join(", ");
  return min === undefined || kind === "enum" || min === max ? shown : `${min} to ${max}`;
}

function fieldEntry(field: InferredField, endian: Endian | undefined): FieldSchema {
  const { type, size, kind, evidence } = field;
  const isSized = type === "bytes" || type === "text";
  return {
    name: fieldName(field),
    type,
    size: isSized ? size : undefined,
    endian: isSized || size === 1 || type === "ipv4" ? undefined : endian,
    doc: `${kind}: ${evidence ?? valuesText(field)}`.slice(0, 60),
  };
}

/** Where a group's messages belong: with their own protocol, or in a new one if that only carries them. */
function homeOf(
  { type, match, size }: Group,
  protocols: readonly Protocol[],
): { entry: ProtocolEntry; own?: Protocol; message: MessageEntry } {
  const { protocol } = type;
  const { addressing } = protocol.schema;
  const link = protocols.some(({ items }) => items === protocol) ? { record: { channel: "channel" } } : undefined;
  const bySize = { name: `Size${size}`, where: [`packetSize == ${size}`] };
  if (addressing) {
    const socket = match[`${addressing.destination}.${addressing.socket}`];
    return { entry: { name: `socket_${socket.toString(16)}`, on: { ipx: [socket] } }, message: bySize };
  }
  if (link) {
    const channel = match[link.record.channel];
    return { entry: { name: `channel_${channel}`, on: { netchan: [channel] } }, message: bySize };
  }
  const isSizeInMatch = (protocol.schema.length?.field ?? "") in match;
  const name = ["Message", ...Object.values(match), ...(isSizeInMatch ? [] : [size])].join("_").replaceAll("-", "m");
  const where = isSizeInMatch ? undefined : [`packetSize == ${size + protocol.headerSize}`];
  return {
    entry: { name: protocol.name },
    own: protocol,
    message: { name, match: Object.keys(match).length ? match : undefined, where },
  };
}

/** A schema that loads as it is, with every message marked as inferred. */
export function draftOf(found: readonly (readonly [Group, Layout])[], protocols: readonly Protocol[]): ProtocolEntry[] {
  const entries = new Map<string, ProtocolEntry>();
  for (const [group, layout] of found) {
    const { entry: fresh, own, message } = homeOf(group, protocols);
    const existing = own ?? protocols.find(({ name }) => name === fresh.name);
    const entry =
      entries.get(fresh.name) ??
      (existing ? { name: fresh.name } : { ...fresh, endian: layout.endian ?? "little", inferred: true });
    entries.set(fresh.name, entry);
    entry.messages ??= [];
    if (entry.messages.some(({ name }) => name === message.name)) continue;
    const usualEndian = existing?.schema.endian ?? entry.endian;
    const fields = layout.fields
      .slice(0, 900)
      .map((field) => fieldEntry(field, layout.endian && layout.endian !== usualEndian ? layout.endian : undefined));
    const doc = `Seen ${layout.count} ${layout.count === 1 ? "time" : "times"}, first in frame ${layout.frame}.`;
    entry.messages.push({ ...message, inferred: true, doc, fields: fields.length ? fields : undefined });
  }
  return [...entries.values()];
}
