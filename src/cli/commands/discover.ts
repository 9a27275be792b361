import { Discoverer } from "../../analysis/discover/discoverer.js";
import { MAX_GROUPS } from "../../analysis/discover/traffic/groups.js";
import { Audience } from "../../analysis/observer.js";
import { selected } from "../../analysis/selection.js";
import { counted } from "../../engine/events.js";
import { jsonLines } from "../../output/json-fields.js";
import { layoutsText, passedOverText } from "../../output/layouts-text.js";
import { schemaFileText } from "../../schema/file.js";
import { cutFileTeller, noProtocolsText, readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { makeRoom } from "../heap.js";
import { Output, reportOptions } from "../output.js";
import { saveFile } from "../output-file.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell } from "../status.js";

const HEADING = `Drafted by podwire discover. Everything here is inferred from traffic, not known.
Rename the messages and fields as you learn what they are, and use the file with --schema.`;

export default defineCommand({
  command: "discover [captures..]",
  describe: "Work out the layouts of unknown messages, or of an unknown game",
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
    const discoverer = new Discoverer(protocols, selection.filter);
    const capture = await readCaptures(argv, {
      onEvent: selected(selection, new Audience([discoverer.groups, cutFileTeller]).onEvent),
      onStart: selection.onStart,
      taps: discoverer.taps,
      protocols,
      output,
    });
    const { layouts, drafts, undrafted, skipped, passedOver } = await discoverer.finish(capture, makeRoom);
    const { ungrouped } = discoverer.groups;
    if (!capture.hasEvents && layouts.length === 0) tell(noProtocolsText(capture));
    const nothing = `The ${selection.filter ? "chosen part of the " : ""}capture holds no unknown messages${passedOver.length ? " to learn from" : ""}.\n`;
    const text = layouts.length ? layoutsText(layouts, await output.paint(argv.color)) : nothing;
    await makeRoom();
    output.finish(argv.format === "json" ? jsonLines(layouts) : text);
    if (passedOver.length) tell(passedOverText(passedOver));
    if (skipped)
      tell(`left the rarest ${counted(skipped, "group")} as plain bytes, past the limit of work; choose some with -Y`);
    if (ungrouped) {
      tell(`left out ${counted(ungrouped, "message")} past the limit of ${MAX_GROUPS} groups, or of the samples kept`);
      raiseStatus(EXIT.notWhole);
    }
    const { draft } = argv;
    if (draft === undefined) return;
    for (const name of undrafted) tell(`${name} is not drafted, because nothing shows where its messages end`);
    if (drafts.length === 0) return tell(`there is nothing to draft, so ${draft} is not written`);
    saveFile(draft, schemaFileText(drafts, HEADING), "schema");
    const drafted = layouts.filter(({ protocol }) => !undrafted.includes(protocol));
    tell(`wrote ${draft}, with ${counted(drafted.length, "message")}`);
  },
});
