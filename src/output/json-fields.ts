import { SlotCache } from "../analysis/slot-cache.js";
import { memoize } from "../schema/generate.js";
import { type Field, type MessageType, withBits } from "../schema/model.js";
import { isInteger } from "../schema/resolve-fields.js";
import { type FieldsWriter, generateWriter, literalCode } from "./write-code.js";

/** JSON that is also safe to print: JSON.stringify leaves DEL, C1 controls and direction marks as they are. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value).replace(
    /[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Every value is written with a comma after it, and the closing bracket takes the place of the last. */
const closeCode = (bracket: string): string =>
  `if (o.bytes[o.at - 1] === 44) o.at--; o.byte(${bracket.charCodeAt(0)});`;

function singleCode(field: Field, value: string): string {
  if (isInteger(field)) return `o.integer(${value});`;
  if (field.type === "struct") return `o.byte(123); ${membersCode(field.fields, value)} ${closeCode("}")}`;
  if (field.type === "bytes") return `o.byte(34); o.hex(${value}); o.byte(34);`;
  // 64-bit integers, NaN and infinity would not survive as JSON numbers.
  return `o.text(Number.isFinite(${value}) ? String(${value}) : jsonText(String(${value})));`;
}

function fieldCode(field: Field, value: string): string {
  if (field.count === undefined) return singleCode(field, value);
  return `o.byte(91);
    for (let n = 0; n < ${value}.length; n++) { o.checkRoom(); const e${value} = ${value}[n]; ${singleCode(field, `e${value}`)} o.byte(44); }
    ${closeCode("]")}`;
}

function membersCode(fields: readonly Field[], owner: string): string {
  const members = withBits(fields).map((field) => {
    const [key, value] = [JSON.stringify(field.name), `x${field.id}`];
    return `const ${value} = ${owner}[${key}];
      if (${value} !== undefined) { ${literalCode(`${key}:`)} ${fieldCode(field, value)} o.byte(44); }`;
  });
  return members.join("\n");
}

/** Writes a message's keys from "protocol" to the end of "fields". */
function compileJsonFields(type: MessageType): FieldsWriter {
  const opening = `"protocol":${jsonText(type.protocol.name)},"message":${jsonText(type.name)},"fields":{`;
  return generateWriter(`${literalCode(opening)} ${membersCode(type.fields, "f")} ${closeCode("}")}`, { jsonText });
}

export const jsonFieldsWriters = new SlotCache(memoize(compileJsonFields));

export function jsonLines(items: readonly object[]): string {
  return items.map((item) => `${jsonText(item)}\n`).join("");
}
