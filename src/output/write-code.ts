import type { Message } from "../engine/events.js";
import { generate } from "../schema/generate.js";
import type { Decode } from "../schema/reader.js";
import { type ByteWriter, Snippet } from "./byte-writer.js";

export type MessageWriter = (out: ByteWriter, message: Message) => void;

/** Source that writes fixed text to `o`. The text becomes numbers, so none of it can be read as code. */
export function literalCode(text: string): string {
  const { words, length } = new Snippet(text);
  const stores = words.map((word, n) => `v.setFloat64(p + ${8 * n}, ${word}, true);`);
  return `p = o.at; ${stores.join(" ")} o.at = p + ${length};`;
}

/** Compiles source that writes the fields `f` of the message `m` to `o`. `decode` gives those that it needs. */
export function generateWriter(body: string, decode: Decode, scope: Record<string, unknown>): MessageWriter {
  const fields = "decode(m.bytes, m.start, m.end, m.context, m.missing) ?? m.fields";
  return generate("o, m", `const f = ${fields}, v = o.view; let p = 0;\n${body}`, { ...scope, decode });
}
