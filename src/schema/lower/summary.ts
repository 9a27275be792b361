import type { SchemaPath } from "../errors.js";
import { type Field, findPath, type TemplatePart } from "../model.js";
import { unknownField } from "./scope.js";

/** A word and an equals sign, at the start or after a space. */
const LABEL = /(?:^| )\w+=$/;

export function listing(names: readonly string[]): string {
  return names.map((name) => `${name}={${name}}`).join(" ");
}

/** A struct that ends in a computed member is a number of the game's own making, and is shown as that member. */
function toValue(chain: Field[]): Field[] {
  const { isList, fields } = chain.at(-1) as Field;
  const last = fields.at(-1);
  return !isList && last?.schema.value !== undefined ? [...chain, last] : chain;
}

export function parseSummary(template: string, fields: readonly Field[], path: SchemaPath): TemplatePart[] {
  const pieces = template.split(/\{([^{}]*)\}/);
  const parts = pieces.map((piece, index): TemplatePart => {
    if (index % 2 === 0) return index < pieces.length - 1 ? piece.replace(LABEL, "") : piece;
    const chain = findPath(fields, piece.trim());
    if (!chain) throw unknownField(piece, fields, path);
    return { chain: toValue(chain), label: LABEL.exec(pieces[index - 1])?.[0] };
  });
  return parts.filter((part) => part !== "");
}
