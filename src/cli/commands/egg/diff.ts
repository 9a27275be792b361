import { diffEggs, type EggChange, TooDifferentError } from "../../../dissectors/l4/egg/diff.js";
import { jsonText } from "../../../output/json-fields.js";
import { defineCommand } from "../../command.js";
import { Output, reportOptions } from "../../output.js";
import { protocolsOf, schemaOption } from "../../protocols.js";
import { EXIT, raiseStatus, UsageError } from "../../status.js";
import { type Egg, loadEgg, tellEncoding } from "./load.js";
import { changesText } from "./text.js";

function changesBetween(first: Egg, second: Egg): EggChange[] {
  try {
    return diffEggs(first.ini, second.ini);
  } catch (error) {
    throw error instanceof TooDifferentError ? new UsageError(error.message) : error;
  }
}

export default defineCommand({
  command: "diff <first> <second>",
  describe: "Compare two eggs by section and key",
  builder: (yargs) =>
    yargs
      .positional("first", { type: "string", demandOption: true })
      .positional("second", { type: "string", demandOption: true })
      .options({ ...reportOptions, ...schemaOption })
      .example("$0 egg diff works.egg crashes.egg", "See what changed"),

  async handler(argv): Promise<void> {
    await protocolsOf(argv);
    const output = new Output(argv.output);
    const [first, second] = [await loadEgg(argv.first), await loadEgg(argv.second)];
    tellEncoding(first);
    tellEncoding(second);
    const identical = Buffer.compare(first.bytes, second.bytes) === 0;
    const changes = identical ? [] : changesBetween(first, second);
    if (!identical) raiseStatus(EXIT.notWhole);
    const lineEnds =
      first.lineEnds === second.lineEnds
        ? undefined
        : `the first has ${first.lineEnds} line ends, and the second ${second.lineEnds}`;
    if (argv.format === "json")
      output.finish(
        `${jsonText({ kind: "egg-diff", identical, lineEnds: [first.lineEnds, second.lineEnds], changes })}\n`,
      );
    else if (identical) output.finish("The eggs are identical.\n");
    else if (changes.length)
      output.finish(changesText(changes, await output.paint(argv.color)) + (lineEnds ? `Also, ${lineEnds}.\n` : ""));
    else
      output.finish(
        `Every section and key is the same. The eggs differ only in bytes: ${lineEnds ?? "spaces, blank lines, line ends or the encoding"}.\n`,
      );
  },
});
