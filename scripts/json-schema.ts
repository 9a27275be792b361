// Writes the JSON Schema that editors use to complete a user's schema file.
import { writeFileSync } from "node:fs";
import { jsonSchemaText } from "../src/schema/json-schema.js";

writeFileSync("schema/podwire.schema.json", jsonSchemaText());
