// How a live message or file differs from the recorded one, in words.
import type { Message, Transfer } from "../../engine/events.js";
import { unclaimedBytes } from "../../engine/message.js";
import { valuesAt } from "../../schema/field-values.js";
import { type Field, type Fields, findPath, identityPaths, isComparable, type Value } from "../../schema/model.js";
import { hexText } from "../../schema/text.js";

const MAX_SHOWN_BYTES = 16;

function valueText(value: Value, field?: Field): string {
  if (value === undefined) return "absent";
  if (value instanceof Uint8Array) return hexText(value) || "empty";
  return typeof value === "string" ? JSON.stringify(value) : (field?.enum?.[Number(value)] ?? String(value));
}

const contrast = (path: string, live: string, recorded: string): string => `${path} is ${live}, not ${recorded}`;

function bytesDifference(path: string, live: Uint8Array, recorded: Uint8Array): string | undefined {
  if (Buffer.compare(live, recorded) === 0) return undefined;
  if (Math.max(live.length, recorded.length) <= MAX_SHOWN_BYTES)
    return contrast(path, valueText(live), valueText(recorded));
  const at = live.findIndex((byte, index) => byte !== recorded[index]);
  return `${path} differs from byte ${at < 0 ? live.length : at}`;
}

function valueDifference(field: Field, path: string, live: Value, recorded: Value): string | undefined {
  if (live instanceof Uint8Array && recorded instanceof Uint8Array) return bytesDifference(path, live, recorded);
  if (Array.isArray(live) && Array.isArray(recorded)) {
    if (live.length !== recorded.length)
      return contrast(`the length of ${path}`, `${live.length}`, `${recorded.length}`);
    return firstOf(live, (element, index) => valueDifference(field, `${path}[${index}]`, element, recorded[index]));
  }
  if (field.shape !== "record")
    return Object.is(live, recorded) ? undefined : contrast(path, valueText(live, field), valueText(recorded, field));
  if (live && recorded) return fieldsDifference(field.fields, `${path}.`, live as Fields, recorded as Fields);
  return live === recorded ? undefined : `${path} is ${live ? "present" : "absent"}`;
}

function firstOf<Item>(
  items: readonly Item[],
  find: (item: Item, index: number) => string | undefined,
): string | undefined {
  for (const [index, item] of items.entries()) {
    const found = find(item, index);
    if (found !== undefined) return found;
  }
  return undefined;
}

function fieldsDifference(
  fields: readonly Field[],
  prefix: string,
  live: Fields,
  recorded: Fields,
): string | undefined {
  return firstOf(fields.filter(isComparable), (field) =>
    valueDifference(field, prefix + field.name, live[field.name], recorded[field.name]),
  );
}

/** "StateQuery", "egg", or for an unknown message the values that identify it. Only things of one name are compared. */
export function nameOf(event: Message | Transfer): string {
  if (event.kind === "transfer") return event.name;
  if (!event.type.isUnknown || event.inferred) return event.inferred ?? event.message;
  const values = identityPaths(event.type.protocol).map((path) => {
    const chain = findPath(event.type.fields, path) ?? [];
    return `${path}=${valueText(valuesAt(event.fields, chain)[0], chain.at(-1))}`;
  });
  return values.length ? `${event.message} (${values.join(" ")})` : event.message;
}

/** Undefined if they are the same, apart from volatile fields such as time stamps. */
export function differenceBetween(live: Message | Transfer, recorded: Message | Transfer): string | undefined {
  if (live.kind === "transfer" || recorded.kind === "transfer")
    return bytesDifference(`its ${nameOf(live)}`, (live as Transfer).data, (recorded as Transfer).data);
  const difference =
    fieldsDifference(live.type.fields, "", live.fields, recorded.fields) ??
    bytesDifference("what follows the last field", unclaimedBytes(live), unclaimedBytes(recorded));
  return difference && `in its ${nameOf(live)}, ${difference}`;
}
