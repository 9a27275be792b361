import type { ByteWriter } from "../../../output/byte-writer.js";
import { sha256 } from "../../../output/digest.js";
import { jsonText } from "../../../output/json-fields.js";
import { defineCommand } from "../../command.js";
import { Output, reportOptions } from "../../output.js";
import { protocolsOf, schemaOption } from "../../protocols.js";
import { loadRoster, rosterOption } from "../../text-files.js";
import { type Egg, loadEgg, tellEncoding } from "./load.js";
import { missionLines, wholeEggLines } from "./text.js";

/** Writes `head` with one more key, a list whose items are written as they come. */
function writeWithList<Item>(
  out: ByteWriter,
  head: object,
  [key, items]: [string, Iterable<Item>],
  writeItem: (item: Item) => void,
): void {
  out.text(`${jsonText(head).slice(0, -1)},"${key}":[`);
  let separator = "";
  for (const item of items) {
    out.text(separator);
    writeItem(item);
    separator = ",";
  }
  out.text("]}");
}

function writeJson(out: ByteWriter, { bytes, lineEnds, ini }: Egg): void {
  const head = { kind: "egg", size: bytes.length, sha256: sha256(bytes), lineEnds };
  writeWithList(out, head, ["sections", ini.sections()], (section) => {
    const heading = { name: section.name, line: section.name === null ? 1 : section.first.number };
    writeWithList(out, heading, ["entries", ini.entries(section)], ([entry]) => out.text(jsonText(entry)));
  });
  out.text("\n");
}

export default defineCommand({
  command: "show <file>",
  describe: "Show the mission and its pilots",
  builder: (yargs) =>
    yargs
      .positional("file", { type: "string", demandOption: true })
      .options({
        all: { type: "boolean", describe: "Show every line, with nothing folded" },
        ...reportOptions,
        ...rosterOption,
        ...schemaOption,
      } as const)
      .example("$0 egg show cavern.egg", "Read a mission"),

  async handler(argv): Promise<void> {
    await protocolsOf(argv);
    const output = new Output(argv.output);
    const egg = await loadEgg(argv.file);
    const roster = loadRoster(argv.roster);
    const paint = await output.paint(argv.color);
    tellEncoding(egg);
    const lines = argv.all ? wholeEggLines(egg.ini, paint) : missionLines(egg.ini, roster, paint);
    if (argv.format === "json") writeJson(output.writer, egg);
    else for (const line of lines) output.writer.text(`${line}\n`);
    output.finish();
  },
});
