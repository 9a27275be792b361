import type { Message } from "../../src/engine/events.js";
import { buildTree } from "../../src/schema/tree.js";
import type { Endian } from "../../src/schema/types.js";
import { bodySizeOf, headerSizeOf } from "./body.js";
import type { Identity, Kind } from "./kinds.js";
import type { Home, PlacedField } from "./naming.js";

/** What the user has chosen for a message that is to be added. */
export interface NewMessage {
  /** Of the first field that is named, which a new protocol takes for its own. */
  readonly endian?: Endian;
  /** The value of the field that tells it from others. */
  readonly match?: number;
  /** It is to have the size of this one. */
  readonly asLongAs?: Message;
}

function messageOf(identity: Identity, match: number | undefined, packetSize: number | undefined): Home["message"] {
  const marks = [...Object.values(identity), match, packetSize].filter((mark) => mark !== undefined);
  return {
    name: ["Message", ...marks].join("_").replaceAll("-", "m").replace(/\W/g, "").slice(0, 40),
    match: Object.keys(identity).length > 0 ? identity : undefined,
    where: packetSize === undefined ? undefined : [`packetSize == ${packetSize}`],
  };
}

/** Where a kind belongs in a schema: with its own protocol, or in a new one if that only carries it. */
export function homeOf({ type, identity, binding }: Kind, { endian, match, asLongAs }: NewMessage): Home {
  const { name, schema, own } = type.protocol;
  if (!binding) {
    const size = asLongAs && asLongAs.end - asLongAs.start;
    const message = identity ? messageOf(identity, match, size) : { name: type.name };
    return { protocol: { name }, endian: schema.endian, isItem: own !== schema, message };
  }
  const { table, key } = binding;
  const protocol = { name: `${table}_${key.toString(16)}`, endian: endian ?? schema.endian, on: { [table]: [key] } };
  const message = messageOf({}, match, asLongAs && bodySizeOf(asLongAs));
  return { protocol, endian: protocol.endian, isItem: false, message };
}

/** The fields of a body, as they lie in one message. */
export function bodyFieldsOf({ isUnknown }: Kind, message: Message): PlacedField[] {
  if (isUnknown) return [];
  const [headerSize, bodySize] = [headerSizeOf(message), bodySizeOf(message)];
  return buildTree(message)
    .nodes.map(({ field, offset, size }) => ({
      name: field.name,
      from: offset - headerSize,
      to: offset - headerSize + size,
    }))
    .filter(({ from, to }) => from >= 0 && to <= bodySize);
}
