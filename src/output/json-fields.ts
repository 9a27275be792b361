import { memoize } from "../schema/memoize.js";
import { type Field, type MessageType, RAW } from "../schema/model.js";
import { decoderOf } from "../schema/reader.js";
import { SlotCache } from "../schema/slot-cache.js";
import { generateWriter, literalCode, type MessageWriter } from "./write-code.js";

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

const bytesCode = (value: string): string => `o.byte(34); o.hex(${value}); o.byte(34);`;

function singleCode(field: Field, value: string): string {
  switch (field.shape) {
    case "integer":
      return `o.integer(${value});`;
    case "record":
      return `o.byte(123); ${membersCode(field.fields, value)} ${closeCode("}")}`;
    case "bytes":
      return bytesCode(value);
    // 64-bit integers, NaN and infinity would not survive as JSON numbers.
    case "bigint":
    case "float":
    case "text":
    case "address":
      return `o.text(Number.isFinite(${value}) ? String(${value}) : jsonText(String(${value})));`;
  }
}

function fieldCode(field: Field, value: string): string {
  if (!field.isList) return singleCode(field, value);
  return `o.byte(91);
    for (let n = 0; n < ${value}.length; n++) { o.checkRoom(); const e${value} = ${value}[n]; ${singleCode(field, `e${value}`)} o.byte(44); }
    ${closeCode("]")}`;
}

function memberCode(owner: string, name: string, value: string, code: string): string {
  const key = JSON.stringify(name);
  return `const ${value} = ${owner}[${key}]; if (${value} !== undefined) { ${literalCode(`${key}:`)} ${code} o.byte(44); }`;
}

function membersCode(fields: readonly Field[], owner: string): string {
  return fields
    .map((field) => memberCode(owner, field.name, `x${field.id}`, fieldCode(field, `x${field.id}`)))
    .join("\n");
}

/** Writes a message's keys from "protocol" to the end of "fields". */
function compileJsonFields(type: MessageType): MessageWriter {
  const opening = `"protocol":${jsonText(type.protocol.name)},"message":${jsonText(type.name)},"fields":{`;
  const members = `${membersCode(type.fields, "f")} ${memberCode("f", RAW, "raw", bytesCode("raw"))}`;
  return generateWriter(`${literalCode(opening)} ${members} ${closeCode("}")}`, decoderOf(type), { jsonText });
}

export const jsonFieldsWriters = new SlotCache(memoize(compileJsonFields));

export function jsonLines(items: readonly object[]): string {
  return items.map((item) => `${jsonText(item)}\n`).join("");
}
