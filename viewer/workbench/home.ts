import type { Message } from "../../src/engine/events.js";
import type { Protocol } from "../../src/schema/model.js";
import type { Endian } from "../../src/schema/types.js";
import { type Kind, outerCellsOf } from "./kinds.js";
import type { Home, Naming } from "./naming.js";

/** What the user has chosen for a message that is to be added. */
export interface NewMessage {
  /** Of the first field that is named, which a new protocol takes for its own. */
  readonly endian?: Endian;
  /** The value of the field that tells it from others. */
  readonly match?: number;
  readonly bodySize?: number;
}

function messageOf(identity: Kind["identity"], headerSize: number, { match, bodySize }: NewMessage): Home["message"] {
  const marks = [...Object.values(identity), match, bodySize].filter((mark) => mark !== undefined);
  return {
    name: ["Message", ...marks].join("_").replaceAll("-", "m"),
    match: Object.keys(identity).length > 0 ? identity : undefined,
    where: bodySize === undefined ? undefined : [`packetSize == ${headerSize + bodySize}`],
  };
}

/** Where a kind belongs in a schema: with its own protocol, or in a new one if that only carries it. */
export function homeOf({ type, identity }: Kind, protocols: readonly Protocol[], choice: NewMessage): Home {
  const { name, headerSize, schema } = type.protocol;
  if (!type.isUnknown) return { protocol: { name }, isItem: false, message: { name: type.name } };
  const isCarrier = schema.addressing || protocols.some(({ items }) => items === type.protocol);
  if (!isCarrier) return { protocol: { name }, isItem: false, message: messageOf(identity, headerSize, choice) };
  const [key] = Object.values(identity);
  const protocol = { name: `${name}_${key.toString(16)}`, endian: choice.endian ?? "little", on: { [name]: [key] } };
  return { protocol, isItem: false, message: messageOf({}, 0, choice) };
}

/** The byte order that a field there has unless it says otherwise. */
export function endianOf({ protocol }: Home, protocols: readonly Protocol[]): unknown {
  return protocol.endian ?? protocols.find(({ name }) => name === protocol.name)?.schema.endian;
}

/** The fields of a message's body. An unknown message has none yet. */
export function fieldsOf(message: Message): Pick<Naming, "fields" | "fieldsEnd"> {
  const { type } = message;
  const cells = outerCellsOf(message);
  const isAmong =
    (fields: typeof type.body) =>
    (cell: { name: string }): boolean =>
      fields.some(({ name }) => name === cell.name);
  const fields = type.isUnknown ? [] : cells.filter(isAmong(type.body));
  const fieldsEnd = Math.max(0, ...[...cells.filter(isAmong(type.protocol.header)), ...fields].map(({ to }) => to));
  return { fields, fieldsEnd };
}
