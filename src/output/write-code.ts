import { generate } from "../schema/generate.js";
import type { Fields } from "../schema/model.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";

export type FieldsWriter = (out: ByteWriter, fields: Fields) => void;

/** Source that writes fixed text to `o`. The text becomes numbers, so none of it can be read as code. */
export function literalCode(text: string): string {
  const { words, length } = new Snippet(text);
  const stores = words.map((word, n) => `v.setFloat64(p + ${8 * n}, ${word}, true);`);
  return `p = o.at; ${stores.join(" ")} o.at = p + ${length};`;
}

/** Compiles source that writes the fields `f` to `o`. */
export function generateWriter(body: string, scope: Record<string, unknown>): FieldsWriter {
  return generate("o, f", `const v = o.view; let p = 0;\n${body}`, scope);
}
