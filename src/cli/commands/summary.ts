import { isLoss } from "../../analysis/check/report.js";
import { Summariser, summaryRecord } from "../../analysis/summary/summary.js";
import { GAME_ANALYSES } from "../../dissectors/analyses.js";
import { jsonText } from "../../output/json-fields.js";
import { SummaryText } from "../../output/summary-text.js";
import { readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

export default defineCommand({
  command: "summary [captures..]",
  describe: "Fit a session on one screen",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({ ...selectionOptions, ...reportOptions, ...rosterOption })
      .example("$0 summary cap.pcapng", "See the hosts, missions and matches"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const roster = loadRoster(argv.roster);
    const protocols = await protocolsOf(argv);
    const { filter, onStart } = await selectionOf(argv, protocols);
    const summariser = new Summariser(roster, GAME_ANALYSES, filter);
    const { onEvent, taps } = summariser.audience;
    const summary = summariser.finish(await readCaptures(argv, { onEvent, onStart, taps, protocols, output }));
    if (summary.report.entries.some(isLoss)) raiseStatus(EXIT.notWhole);
    if (filter) tell("the frames and the findings are those of the whole capture, and the rest is of the chosen part");
    output.finish(
      argv.format === "json"
        ? `${jsonText(summaryRecord(summary))}\n`
        : new SummaryText(roster, await output.paint(argv.color)).of(summary),
    );
  },
});
