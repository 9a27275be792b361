import { SlotCache } from "../analysis/slot-cache.js";
import type { Message } from "../engine/events.js";
import { memoize } from "../schema/generate.js";
import type { Field, MessageType } from "../schema/model.js";
import { isInteger } from "../schema/resolve-fields.js";
import { printable } from "../schema/text.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";
import { enumName, valueText } from "./values.js";
import { type FieldsWriter, generateWriter, literalCode } from "./write-code.js";

/** Compiles a message's summary. A struct array shows its length, and other arrays their values with "/" between. */
function compileSummary(type: MessageType): FieldsWriter {
  const constants: unknown[] = [];
  const constant = (value: unknown): string => `C[${constants.push(value) - 1}]`;

  const leafCode = (field: Field, value: string): string => {
    if (field.type === "struct") return literalCode("...");
    const number = field.schema.hex ? `o.hexNumber(${value}, ${field.width});` : `o.integer(${value});`;
    const plain = isInteger(field) ? number : `o.text(valueText(${constant(field)}, ${value}));`;
    if (!field.enum) return plain;
    const names = new Map(
      Object.keys(field.enum)
        .map(Number)
        .map((key) => [key, new Snippet(enumName(field, key) ?? "")]),
    );
    return `{ const name = ${constant(names)}.get(${value}); if (name) o.snippet(name); else ${plain} }`;
  };

  const chainCode = ([field, ...inner]: readonly Field[], owner: string): string => {
    const value = `x${inner.length}`;
    const elementCode = (element: string): string =>
      inner.length ? chainCode(inner, element) : leafCode(field, element);
    const listCode =
      field.type === "struct" && !inner.length
        ? `o.integer(${value}.length);`
        : `for (let n = 0; n < ${value}.length; n++) { o.checkRoom(); if (n) o.byte(47); const e${value} = ${value}[n]; ${elementCode(`e${value}`)} }`;
    return `{ const ${value} = ${owner}[${JSON.stringify(field.name)}];
      if (${value} === undefined) o.byte(63); else { ${field.count === undefined ? elementCode(value) : listCode} } }`;
  };

  const parts = type.summary.map((part) =>
    typeof part === "string" ? literalCode(printable(part)) : chainCode(part, "f"),
  );
  return generateWriter(parts.join("\n"), { C: constants, valueText });
}

const summaryWriters = new SlotCache(memoize(compileSummary));

/** What must be said beside the fields. */
export function remarksOn(message: Message): string {
  const { inferred, malformed, repeat, claimedEnd, end } = message;
  const isPlain = inferred === undefined && malformed === undefined && repeat === undefined && claimedEnd === end;
  if (isPlain) return "";
  const unclaimed = !malformed && claimedEnd < end ? ` [${end - claimedEnd} bytes in no field]` : "";
  const guess = inferred === undefined ? "" : inferred === message.message ? " [inferred]" : ` [inferred: ${inferred}]`;
  return `${guess}${malformed ? ` [malformed: ${malformed}]` : ""}${unclaimed}${repeat ? ` [${repeat}]` : ""}`;
}

export function writeSummary(out: ByteWriter, message: Message): void {
  summaryWriters.get(message.type)(out, message.fields);
}
