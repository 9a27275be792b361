import { toJsonSchema } from "@valibot/to-json-schema";
import { SCHEMA_FILE } from "./file-format.js";

export function jsonSchemaText(): string {
  return `${JSON.stringify({ title: "podwire schema file", ...toJsonSchema(SCHEMA_FILE, { ignoreActions: ["transform"] }) }, null, 2)}\n`;
}
