// How one value is shown to a person.
import type { Field, Value } from "../schema/model.js";
import { hexText, printable } from "../schema/text.js";

export const BYTES_SHOWN = 16;

function quoted(text: string): string {
  return `"${printable(text)}"`;
}

export function enumName(field: Field, value: Value): string | undefined {
  const name = field.enum?.[value as number];
  return name === undefined ? undefined : printable(name);
}

/** The bytes that its largest value takes. */
export function hexWidth({ range }: Field): number {
  return Math.ceil(range[1].toString(16).length / 2);
}

/** The value alone, without its enum name. Bytes are cut short. */
export function valueText(field: Field, value: Value): string {
  if (value instanceof Uint8Array)
    return hexText(value.subarray(0, BYTES_SHOWN)) + (value.length > BYTES_SHOWN ? "..." : "");
  if (field.shape === "text") return quoted(value as string);
  if (field.shape === "float") return String(Number((value as number).toPrecision(6)));
  if (field.schema.hex) return `0x${(value as number).toString(16).padStart(2 * hexWidth(field), "0")}`;
  return String(value);
}

const hasNoNotes = ({ enum: names, schema }: Field): boolean => !names && !schema.flags && !schema.inferred;

/** The value with all that the schema says of it: `4 (Application)`, `1 (reliable)`. */
export function detailedText(field: Field, value: Value): string {
  if (typeof value === "number" && hasNoNotes(field)) return valueText(field, value);
  const flags = Object.entries(field.schema.flags ?? {}).filter(([bit]) => ((value as number) >>> Number(bit)) & 1);
  const size = value instanceof Uint8Array ? `${value.length} bytes` : undefined;
  const notes = [
    enumName(field, value),
    ...flags.map(([, name]) => name),
    size,
    field.schema.inferred && "inferred",
  ].filter(Boolean);
  return `${valueText(field, value)}${notes.length ? ` (${notes.join(", ")})` : ""}`.trimStart();
}
