import type { Message } from "../engine/events.js";
import { unclaimedBytes } from "../engine/message.js";
import { Constants } from "../schema/js/expression-code.js";
import { memoize } from "../schema/memoize.js";
import type { Field, MessageType, TemplatePart } from "../schema/model.js";
import { compileSelector } from "../schema/reader.js";
import { SlotCache } from "../schema/slot-cache.js";
import { printable } from "../schema/text.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";
import { BYTES_SHOWN, enumName, hexWidth, valueText } from "./values.js";
import { generateWriter, literalCode, type MessageWriter } from "./write-code.js";

/** Prints a summary as source. A list of records shows its length, and other lists their values with "/" between. */
class SummaryCode {
  readonly constants = new Constants();

  part(part: TemplatePart): string {
    if (typeof part === "string") return `${literalCode(printable(part))} isEmpty = false;`;
    const { chain, label } = part;
    if (label === undefined) return `${this.chain(chain, "f")} isEmpty = false;`;
    const firstList = chain.findIndex(({ isList }) => isList);
    const upToList = firstList < 0 ? chain : chain.slice(0, firstList + 1);
    const value = `f${upToList.map(({ name }) => `?.[${JSON.stringify(name)}]`).join("")}`;
    return `if (${value} !== undefined) { ${label.startsWith(" ") ? "if (!isEmpty) o.byte(32);" : ""}
      ${literalCode(label.trimStart())} ${this.chain(chain, "f")} isEmpty = false; }`;
  }

  private chain([field, ...inner]: readonly Field[], owner: string): string {
    const value = `x${inner.length}`;
    const elementCode = (element: string): string =>
      inner.length ? this.chain(inner, element) : this.leaf(field, element);
    const listCode =
      field.shape === "record" && !inner.length
        ? `o.integer(${value}.length);`
        : `for (let n = 0; n < ${value}.length; n++) { o.checkRoom(); if (n) o.byte(47); const e${value} = ${value}[n]; ${elementCode(`e${value}`)} }`;
    return `{ const ${value} = ${owner}[${JSON.stringify(field.name)}];
      if (${value} === undefined) o.byte(63); else { ${field.isList ? listCode : elementCode(value)} } }`;
  }

  private leaf(field: Field, value: string): string {
    if (field.shape === "record") return literalCode("...");
    if (field.shape === "bytes")
      return `o.hex(${value}, 0, Math.min(${value}.length, ${BYTES_SHOWN})); if (${value}.length > ${BYTES_SHOWN}) { ${literalCode("...")} }`;
    let plain = `o.text(valueText(${this.constants.code(field)}, ${value}));`;
    if (field.shape === "integer" && !field.schema.hex) plain = `o.integer(${value});`;
    else if (field.shape === "integer" && hexWidth(field) <= 4) plain = `o.hexNumber(${value}, ${hexWidth(field)});`;
    if (!field.enum) return plain;
    const keys = Object.keys(field.enum).map((key) => (field.shape === "bigint" ? BigInt(key) : Number(key)));
    const names = new Map(keys.map((key) => [key, new Snippet(enumName(field, key) ?? "")]));
    return `{ const name = ${this.constants.code(names)}.get(${value}); if (name) o.snippet(name); else ${plain} }`;
  }
}

/** The writer reads from the message's bytes just the fields that it shows. */
function compileSummary(type: MessageType): MessageWriter {
  const code = new SummaryCode();
  const body = `let isEmpty = true; ${type.summary.map((part) => code.part(part)).join("\n")}`;
  const select = compileSelector(
    type,
    type.summary.flatMap((part) => (typeof part === "string" ? [] : [part.chain])),
  );
  return generateWriter(body, select, { C: code.constants.values, valueText });
}

const summaryWriters = new SlotCache(memoize(compileSummary));

/** What must be said beside the fields. */
export function remarksOn(message: Message): string {
  const { inferred, malformed, repeat, claimedEnd, end } = message;
  const isPlain = inferred === undefined && malformed === undefined && repeat === undefined && claimedEnd === end;
  if (isPlain) return "";
  const unclaimed = !malformed && claimedEnd < end ? ` [${unclaimedBytes(message).length} bytes in no field]` : "";
  const guess = inferred === undefined ? "" : inferred === message.message ? " [inferred]" : ` [inferred: ${inferred}]`;
  return `${guess}${malformed ? ` [malformed: ${malformed}]` : ""}${unclaimed}${repeat ? ` [${repeat}]` : ""}`;
}

export function writeSummary(out: ByteWriter, message: Message): void {
  summaryWriters.get(message.type)(out, message);
}
