import { Report } from "../../analysis/check/report.js";
import { checkers } from "../../analysis/check/rules.js";
import { Audience } from "../../analysis/observer.js";
import { GAME_ANALYSES } from "../../dissectors/analyses.js";
import { findingsText } from "../../output/findings-text.js";
import { jsonLines } from "../../output/json-fields.js";
import { readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { EXIT, raiseStatus } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

export default defineCommand({
  command: "check [captures..]",
  describe: "Say what went wrong, and what to try",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({ ...reportOptions, ...rosterOption })
      .example("$0 check cap.pcapng", "Find out why a pod got no mission"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const report = new Report(loadRoster(argv.roster));
    const audience = new Audience(checkers(report, GAME_ANALYSES));
    audience.finish(
      await readCaptures(argv, {
        onEvent: audience.onEvent,
        taps: audience.taps,
        protocols: await protocolsOf(argv),
        output,
      }),
    );
    if (report.hasProblems) raiseStatus(EXIT.notWhole);
    output.finish(
      argv.format === "json" ? jsonLines(report.entries) : findingsText(report, await output.paint(argv.color)),
    );
  },
});
