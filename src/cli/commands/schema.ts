import { BUILT_IN_SCHEMAS } from "../../dissectors/protocols.js";
import { counted } from "../../engine/events.js";
import { schemaFileText } from "../../schema/file.js";
import { FORMAT_VERSION } from "../../schema/file-format.js";
import { jsonSchemaText } from "../../schema/json-schema.js";
import type { ProtocolSchema } from "../../schema/types.js";
import { defineCommand } from "../command.js";
import { Output, outputOption } from "../output.js";
import { isSameFile } from "../paths.js";
import { protocolsOf, schemaOption } from "../protocols.js";
import { UsageError } from "../status.js";

const HEADING = "For reference. To add to a protocol, write only the additions under its name.";

const show = defineCommand({
  command: "show [protocols..]",
  describe: "Print the schemas in use",
  builder: (yargs) =>
    yargs
      .positional("protocols", { type: "string", array: true })
      .options({
        format: {
          choices: ["yaml", "json", "json-schema"],
          default: "yaml",
          describe: "json-schema describes the file format, for editors",
        },
        ...schemaOption,
        ...outputOption,
      } as const)
      .example("$0 schema show l4", "See how L4 is defined"),

  async handler(argv): Promise<void> {
    const schemas = (await protocolsOf(argv)).map(({ schema }) => schema);
    const names = argv.protocols?.length ? argv.protocols : schemas.map(({ name }) => name);
    const protocols = names.map((name) => {
      const schema = schemas.find((each) => each.name === name);
      if (!schema)
        throw new UsageError(
          `there is no protocol ${name}; choose from ${schemas.map((each) => each.name).join(", ")}`,
        );
      return schema;
    });
    const texts = {
      yaml: () => schemaFileText(protocols, HEADING),
      json: () => `${JSON.stringify({ version: FORMAT_VERSION, protocols }, null, 2)}\n`,
      "json-schema": jsonSchemaText,
    };
    new Output(argv.output).finish(texts[argv.format]());
  },
});

function contentsText({ name, messages, items }: ProtocolSchema): string {
  return `${name} has ${counted(messages.length, "message")}${items ? ` and ${counted(items.messages.length, "item")}` : ""}.`;
}

const check = defineCommand({
  command: "check [files..]",
  describe: "Look for mistakes in schema files",
  builder: (yargs) =>
    yargs
      .positional("files", { type: "string", array: true })
      .options(schemaOption)
      .example("$0 schema check mine.yaml", "Check a file"),

  async handler(argv): Promise<void> {
    const earlier = argv.schema ?? [];
    // podwire.yaml may name the file too, and applying it twice would add each of its fields twice.
    const added = (argv.files ?? []).filter((path) => !earlier.some((each) => isSameFile(each, path)));
    const files = [...earlier, ...added];
    if (files.length === 0) throw new UsageError("name a schema file");
    const protocols = await protocolsOf({ schema: files, without: argv.without });
    const changed = protocols.filter(({ schema }) => !BUILT_IN_SCHEMAS.includes(schema));
    new Output().finish(`No mistakes. ${changed.map(({ schema }) => contentsText(schema)).join(" ")}\n`);
  },
});

export default defineCommand({
  command: "schema",
  describe: "Show and check schemas",
  builder: (yargs) =>
    yargs
      .command([show, check])
      .demandCommand(1, "write schema show or schema check")
      .example("$0 schema check mine.yaml", "Check a file"),
  handler: () => undefined,
});
