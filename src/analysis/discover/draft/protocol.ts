// Writes what was discovered as a protocol of a schema file.
import { counted } from "../../../engine/events.js";
import type { FieldSchema, MessageSchema, ProtocolSchema } from "../../../schema/types.js";
import { type Glossary, nameOf } from "../glossary.js";
import type { Home } from "../home.js";
import { type Layout, matchOf } from "../layouts.js";
import { type Leaf, leavesOf, type Part, partListsOf } from "../structure/parts.js";
import type { Discovered, Study } from "../studies.js";
import type { Seen } from "../traffic/sampler.js";
import type { Variant } from "../variants.js";
import { endsWithItsNul, FieldWriter, fixedSizeOf, flattened, type Surroundings } from "./fields.js";

export type Draft = Partial<ProtocolSchema> & { readonly name: string };

/** Whether the fields alone say where a message ends. */
function isSelfDelimiting(parts: readonly Part[]): boolean {
  return partListsOf(parts)
    .flat()
    .every((part) => {
      if (part.part === "choice") return part.on !== "size";
      return part.part === "optional" || (part.extent !== "rest" && part.extent !== "word");
    });
}

/** The fixed fields that all of a protocol's messages begin with. One kind alone needs a header only for its length. */
function headerOf({ home, structure, variants }: Study): Leaf[] {
  const { parts } = structure;
  const { framing } = home;
  const fixed = parts.slice(
    0,
    parts.findIndex((part) => fixedSizeOf([part]) === undefined || (!framing && endsWithItsNul(part as Leaf))) >>> 0,
  ) as Leaf[];
  if (variants.length > 1) return fixed;
  return framing?.by === "length" ? fixed.filter(({ offset }) => offset <= framing.offset) : [];
}

function framingKeys({ framing }: Home, header: readonly Leaf[], glossary: Glossary): Partial<ProtocolSchema> {
  if (framing?.by === "terminator") return { terminator: framing.bytes.length > 1 ? framing.bytes : framing.bytes[0] };
  if (framing?.by !== "length") return framing ? { framing: "layout" } : {};
  const field = nameOf(glossary.of(header.find(({ offset }) => offset === framing.offset) as Leaf));
  return { length: { field, add: framing.add || undefined } };
}

/** A message that does not fit then stays unknown, for the next `discover`, rather than being malformed. */
function conditionsOf(
  { samples, size, parts }: Variant,
  { framing }: Home,
  { rest }: Surroundings,
): string[] | undefined {
  if (!rest || framing?.by === "terminator") return undefined;
  const { overhead = 0, bytes } = samples[0] as Seen;
  if (size) return [`packetSize ${size.isOrMore ? ">=" : "=="} ${size.bytes + overhead}`];
  return [
    fixedSizeOf(parts) === undefined || leavesOf(parts).some(endsWithItsNul)
      ? "rest == 0"
      : `packetSize == ${bytes.length + overhead}`,
  ];
}

function messagesOf(study: Study, layouts: readonly Layout[], around: Surroundings, skipped: number): MessageSchema[] {
  const { home, structure, variants } = study;
  const [client, server] = home.protocol?.roles ?? ["client", "server"];
  const trailer = home.isBlank ? [] : structure.trailer;
  const spared = fixedSizeOf(trailer);
  const rest = around.rest && (spared ? `rest - ${spared}` : "rest");
  return variants.map((variant) => {
    const { count, frame } = layouts.find(({ message }) => message === variant.name) as Layout;
    const match = matchOf(variant, home.match, around.glossary);
    const fields = new FieldWriter({ ...around, rest }).fields([...variant.parts.slice(skipped), ...trailer]);
    const isSizeInMatch = Object.keys((variant.samples[0] as Seen).length ?? {}).some((path) => path in match);
    return {
      name: variant.name,
      match: Object.keys(match).length ? match : undefined,
      from: variant.isFromClient === undefined ? undefined : variant.isFromClient ? client : server,
      where: isSizeInMatch ? undefined : conditionsOf(variant, home, around),
      inferred: true,
      doc: `Seen ${counted(count, "time")}, first in frame ${frame}.`,
      fields: fields.length ? fields : undefined,
    };
  });
}

/** Undefined for a TCP stream in which nothing shows where a message ends. */
export function draftOf({ studies, glossary }: Discovered, layouts: readonly Layout[]): Draft | undefined {
  const [first] = studies;
  const { home, structure } = first;
  const { name, protocol, isBlank, framing } = home;
  const isByLayout = framing?.by === "segment" || protocol?.framing.kind === "layout";
  if (framing?.by === "segment" && !isSelfDelimiting(structure.parts)) return undefined;
  const around: Surroundings = {
    glossary,
    endian: isBlank || !protocol ? structure.style.endian : protocol.schema.endian,
    clientRole: protocol?.roles[0] ?? "client",
    headerSize: protocol?.headerSize ?? 0,
    rest: isByLayout && (framing || protocol?.schema.on.tcp?.length) ? undefined : "rest",
  };
  const header = isBlank ? headerOf(first) : [];
  const named: Record<string, FieldSchema[]> = {};
  const messages = studies
    .flatMap((study) => messagesOf(study, layouts, around, header.length))
    .map((message) => ({ ...message, fields: message.fields && flattened(message.fields, message.name, named) }));
  const types = Object.keys(named).length ? { types: named } : {};
  if (!isBlank && protocol)
    return {
      name,
      ...ownKeysOf(protocol.schema),
      ...types,
      ...(home.isItems ? { items: { messages } } : { messages }),
    };
  const fieldsOf = (leaves: readonly Leaf[]): ProtocolSchema["header"] =>
    leaves.length ? new FieldWriter(around).fields(leaves) : undefined;
  return {
    name,
    inferred: protocol ? undefined : true,
    endian: around.endian,
    on: protocol?.schema.on ?? home.on,
    header: fieldsOf(header),
    trailer: fieldsOf(structure.trailer),
    ...framingKeys(home, header, glossary),
    ...types,
    messages,
  };
}

/** A user's protocol that has no messages yet is repeated in the draft, which then loads without it. */
function ownKeysOf({ messages, ...keys }: ProtocolSchema): Partial<ProtocolSchema> {
  return messages.length === 0 && !keys.items ? keys : {};
}
