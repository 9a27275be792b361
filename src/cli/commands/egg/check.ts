import { checkEgg } from "../../../dissectors/l4/egg/check.js";
import { jsonLines } from "../../../output/json-fields.js";
import { defineCommand } from "../../command.js";
import { Output, reportOptions } from "../../output.js";
import { schemaOption } from "../../protocols.js";
import { EXIT, raiseStatus } from "../../status.js";
import { readEggFile } from "./load.js";
import { problemsText } from "./text.js";

export default defineCommand({
  command: "check <file>",
  describe: "Find what would break a mission",
  builder: (yargs) =>
    yargs
      .positional("file", { type: "string", demandOption: true })
      .options({ ...reportOptions, ...schemaOption })
      .example("$0 egg check edited.egg", "Check an egg before it goes to the pods"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const problems = checkEgg((await readEggFile(argv.file)).bytes);
    if (problems.length > 0) raiseStatus(EXIT.notWhole);
    output.finish(
      argv.format === "json"
        ? jsonLines(problems.map((problem) => ({ kind: "egg-problem", ...problem })))
        : problemsText(problems, await output.paint(argv.color)),
    );
  },
});
