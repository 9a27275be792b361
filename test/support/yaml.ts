import { BUILT_IN_SCHEMAS } from "../../src/dissectors/protocols.js";
import { parseSchemaFile } from "../../src/schema/file.js";
import { applySchemaFile } from "../../src/schema/merge.js";
import { lazyProtocol } from "../../src/schema/resolve.js";

/** The shipped protocols, with a user's file. */
export const withFile = (text: string, shipped = BUILT_IN_SCHEMAS) =>
  applySchemaFile(shipped, parseSchemaFile(text, "mine.yaml")).map(lazyProtocol);

/** With a little-endian protocol `game` on UDP 5000. `keys` are its other keys, as YAML at any indentation. */
export function withGame(keys: string, others = "") {
  const lines = keys.split("\n").filter((line) => line.trim());
  const indent = lines[0].search(/\S/);
  const endian = /^\s*endian:/m.test(keys) ? "" : "    endian: little\n";
  const body = lines.map((line) => `    ${line.slice(indent)}\n`).join("");
  return withFile(`version: 1\nprotocols:\n  - name: game\n    on: { udp: [5000] }\n${endian}${body}${others}`);
}

/** With a `game` whose one message, `M`, has these fields. */
export const withFields = (fields: string, keys = "") =>
  withGame(`messages: [{ name: M, fields: [${fields}] }]\n${keys}`);

export const fromHex = (text: string) => Uint8Array.from(Buffer.from(text.replaceAll(" ", ""), "hex"));
