import { basename } from "node:path";
import { compareProfiles } from "../../analysis/compare/compare.js";
import { Profile, TooVariedError } from "../../analysis/compare/profile.js";
import { Audience } from "../../analysis/observer.js";
import { selected } from "../../analysis/selection.js";
import { differencesText } from "../../output/differences-text.js";
import { sha256 } from "../../output/digest.js";
import { jsonLines } from "../../output/json-fields.js";
import { cutFileTeller, readCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { protocolOptions, protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";

export default defineCommand({
  command: "compare <first> <second>",
  describe: "Show how two captures' messages differ",
  builder: (yargs) =>
    yargs
      .positional("first", { type: "string", demandOption: true })
      .positional("second", { type: "string", demandOption: true })
      .options({ ...selectionOptions, ...reportOptions, ...protocolOptions })
      .example("$0 compare real-pod.pcapng stand-in.pcapng", "See why a console rejects a stand-in"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const protocols = await protocolsOf(argv);
    const profileOf = async (path: string): Promise<Profile> => {
      const profile = new Profile(sha256);
      const selection = await selectionOf(argv, protocols);
      const onEvent = selected(selection, new Audience([profile, cutFileTeller]).onEvent);
      try {
        await readCaptures({ captures: [path] }, { onEvent, onStart: selection.onStart, protocols, output });
      } catch (error) {
        if (!(error instanceof TooVariedError)) throw error;
        throw new UsageError(
          `${path}: ${error.message}; choose fewer with -Y, or describe the unknown ones in a schema`,
        );
      }
      if (profile.kinds.size === 0)
        tell(`${path} holds no ${selection.filter ? "messages that match" : "messages; podwire check may say why"}`);
      return profile;
    };
    const [first, second] = [await profileOf(argv.first), await profileOf(argv.second)];
    if (first.kinds.size + second.kinds.size === 0) throw new UsageError("there is nothing to compare");
    const differences = compareProfiles(first, second);
    if (differences.length) raiseStatus(EXIT.notWhole);
    const names: [string, string] =
      basename(argv.first) === basename(argv.second)
        ? [argv.first, argv.second]
        : [basename(argv.first), basename(argv.second)];
    output.finish(
      argv.format === "json"
        ? jsonLines(differences)
        : differencesText(differences, names, await output.paint(argv.color)),
    );
  },
});
