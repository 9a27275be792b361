import { basename } from "node:path";
import { compareProfiles } from "../../analysis/compare/compare.js";
import { Profile } from "../../analysis/compare/profile.js";
import { Audience } from "../../analysis/observer.js";
import { differencesText } from "../../output/differences-text.js";
import { sha256 } from "../../output/digest.js";
import { jsonLines } from "../../output/json-fields.js";
import { cutFileTeller, readCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { protocolOptions, protocolsOf } from "../protocols.js";
import { EXIT, raiseStatus, tell } from "../status.js";

export default defineCommand({
  command: "compare <first> <second>",
  describe: "Show how two captures' messages differ",
  builder: (yargs) =>
    yargs
      .positional("first", { type: "string", demandOption: true })
      .positional("second", { type: "string", demandOption: true })
      .options({ ...reportOptions, ...protocolOptions })
      .example("$0 compare real-pod.pcapng stand-in.pcapng", "See why a console rejects a stand-in"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const protocols = await protocolsOf(argv);
    const profileOf = async (path: string): Promise<Profile> => {
      const profile = new Profile(sha256);
      await readCaptures(
        { captures: [path] },
        { onEvent: new Audience([profile, cutFileTeller]).onEvent, protocols, output },
      );
      if (profile.kinds.size === 0) tell(`${path} holds no messages; podwire check may say why`);
      return profile;
    };
    const differences = compareProfiles(await profileOf(argv.first), await profileOf(argv.second));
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
