import type { Message } from "../../src/engine/events.js";
import type { Protocol } from "../../src/schema/model.js";
import type { Endian } from "../../src/schema/types.js";
import { type Kind, outerCellsOf } from "./kinds.js";
import type { Home, Naming } from "./naming.js";

/** Where a kind belongs in a schema: with its own protocol, or in a new one if that only carries it. */
export function homeOf(
  { type, identity }: Kind,
  protocols: readonly Protocol[],
  endian: Endian = "little",
  match?: number,
): Home {
  const { protocol } = type;
  if (!type.isUnknown) return { protocol: { name: protocol.name }, isItem: false, message: { name: type.name } };
  const nameFrom = (...ids: (number | undefined)[]): string =>
    ["Message", ...ids]
      .filter((id) => id !== undefined)
      .join("_")
      .replaceAll("-", "m");
  const isCarrier = protocol.schema.addressing || protocols.some(({ record }) => record === protocol);
  const ids = Object.values(identity);
  if (isCarrier) {
    const name = `${protocol.name}_${ids[0].toString(16)}`;
    return {
      protocol: { name, endian, on: { [protocol.name]: [ids[0]] } },
      isItem: false,
      message: { name: nameFrom(match) },
    };
  }
  const message = { name: nameFrom(...ids, match), ...(ids.length > 0 && { match: identity }) };
  return { protocol: { name: protocol.name }, isItem: false, message };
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
