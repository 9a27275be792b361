import { draftOf } from "../../analysis/discover/draft.js";
import { Groups, MAX_GROUPS } from "../../analysis/discover/groups.js";
import { layoutOf } from "../../analysis/discover/layouts.js";
import { Audience } from "../../analysis/observer.js";
import { selected } from "../../analysis/selection.js";
import { counted } from "../../engine/events.js";
import { jsonLines } from "../../output/json-fields.js";
import { layoutsText } from "../../output/layouts-text.js";
import { schemaFileText } from "../../schema/file.js";
import { cutFileTeller, noProtocolsText, readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { saveFile } from "../output-file.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell } from "../status.js";

const HEADING = `Drafted by podwire discover. Everything here is inferred from traffic, not known.
Rename the messages and fields as you learn what they are, and use the file with --schema.`;

export default defineCommand({
  command: "discover [captures..]",
  describe: "Work out the layouts of unknown messages",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        draft: { type: "string", requiresArg: true, describe: "Also write them as a schema file" },
        ...selectionOptions,
        ...reportOptions,
      } as const)
      .example("$0 discover cap.pcapng --draft mine.yaml", "Draft a schema for what is unknown"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const protocols = await protocolsOf(argv);
    const selection = await selectionOf(argv, protocols);
    const groups = new Groups();
    const capture = await readCaptures(argv, {
      onEvent: selected(selection, new Audience([groups, cutFileTeller]).onEvent),
      onStart: selection.onStart,
      protocols,
      output,
    });
    const found = [...groups.groups.values()]
      .sort((a, b) => b.count - a.count)
      .map((group) => [group, layoutOf(group)] as const);
    if (!capture.hasEvents)
      tell(`${noProtocolsText(capture)}; for another game's port, see "Another game" in docs/schema.md`);
    const layouts = found.map(([, layout]) => layout);
    output.finish(argv.format === "json" ? jsonLines(layouts) : layoutsText(layouts, await output.paint(argv.color)));
    if (groups.ungrouped) {
      tell(`left out ${counted(groups.ungrouped, "message")} past the limit of ${MAX_GROUPS} groups`);
      raiseStatus(EXIT.notWhole);
    }
    const { draft } = argv;
    if (draft === undefined) return;
    if (found.length === 0) return tell(`there is nothing to draft, so ${draft} is not written`);
    const text = schemaFileText(draftOf(found, protocols), HEADING);
    saveFile(draft, text, "schema");
    tell(`wrote ${draft}, with ${counted(found.length, "message")}`);
  },
});
