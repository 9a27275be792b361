// Rewrites the committed files that follow from the schemas, apart from the plugin.
import { readFileSync, writeFileSync } from "node:fs";
import { jsonSchemaText } from "../src/schema/json-schema.js";
import { PROTOCOLS_PAGE, withCurrentTables } from "./protocol-tables.js";

writeFileSync("schema/podwire.schema.json", jsonSchemaText());
writeFileSync(PROTOCOLS_PAGE, withCurrentTables(readFileSync(PROTOCOLS_PAGE, "utf8")));
