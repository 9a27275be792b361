import { statSync } from "node:fs";
import { join } from "node:path";
import { selected } from "../../analysis/selection.js";
import { missingText } from "../../analysis/transfer-facts.js";
import type { Taps } from "../../engine/capture-decoder.js";
import { trafficText } from "../../engine/capture-decoder.js";
import { type CaptureEvent, counted, type Finding } from "../../engine/events.js";
import { Deliveries } from "../../output/deliveries.js";
import { ExtractListing } from "../../output/extract-listing.js";
import { Saver } from "../../output/saver.js";
import { StreamFiles } from "../../output/stream-files.js";
import { readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { colorOption, Output } from "../output.js";
import { isNullDevice } from "../paths.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { attempt, EXIT, explained, raiseStatus, tell, UsageError } from "../status.js";

const MAX_FINDINGS_TOLD = 10;
/** A gap of this many bytes could hide a whole chunk, and with it a whole small file. */
const SMALLEST_CHUNK = 512;

/** Tells of the faults that bear on the files: one that could hide or falsify a chunk makes the result not whole. */
function faultTeller(): (finding: Finding) => void {
  let told = 0;
  return ({ code, frame, flow, text, severity, lostBytes = 0 }) => {
    if (severity === "note" && code !== "transfer-variant") return;
    if (severity === "error" || code === "stream-conflict" || lostBytes >= SMALLEST_CHUNK) raiseStatus(EXIT.notWhole);
    if (!flow) tell(text);
    else if (++told <= MAX_FINDINGS_TOLD) tell(`frame ${frame}, ${flow.src.text} > ${flow.dst.text}: ${text}`);
    else if (told === MAX_FINDINGS_TOLD + 1) tell("there are more such faults; podwire decode shows them all");
  };
}

export default defineCommand({
  command: "extract [captures..]",
  describe: "List the eggs and maps in a capture, and save them",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        output: { alias: "o", type: "string", requiresArg: true, describe: "Save the files in this folder" },
        streams: { type: "boolean", describe: "Also save each direction of every TCP connection" },
        format: { choices: ["text", "json"], default: "text", describe: "Of the list" },
        ...selectionOptions,
        ...colorOption,
      } as const)
      .example("$0 extract cap.pcapng -o eggs", "Save every egg in the folder eggs"),

  async handler(argv): Promise<void> {
    const path = argv.output === undefined || isNullDevice(argv.output) ? undefined : argv.output;
    const protocols = await protocolsOf(argv);
    const selection = await selectionOf(argv, protocols);
    if (argv.streams && selection.filter)
      throw new UsageError("--streams saves whole connections; to narrow them, use podwire cut first");
    if (argv.streams && path === undefined) throw new UsageError("--streams needs a folder: add -o FOLDER");
    if (path !== undefined && attempt(`save in ${path}`, () => statSync(path, { throwIfNoEntry: false }))?.isFile())
      throw new UsageError(`cannot save in ${path}: it is a file, and -o takes a folder`);
    const saving = `save in ${path}`;
    const { sha256 } = await import("../../output/digest.js");
    const saver = attempt(saving, () => new Saver(path, sha256));
    const { folder } = saver;
    const output = new Output(undefined, folder !== undefined);
    const listing = new ExtractListing(output.writer, argv.format === "json", await output.paint(argv.color), path);
    let found = 0;
    let incomplete = 0;
    const deliveries = new Deliveries(
      saver,
      (delivery) => {
        const { transfer } = delivery;
        found++;
        listing.delivery(delivery);
        if (transfer.complete) return;
        raiseStatus(EXIT.notWhole);
        if (++incomplete <= MAX_FINDINGS_TOLD && !output.isTerminal)
          tell(`the ${transfer.name} to ${transfer.dst} is incomplete, ${missingText(transfer)}`);
      },
      join(__dirname, "saver.cjs"),
    );
    const streams =
      folder && argv.streams
        ? new StreamFiles(folder, (stream) => {
            found++;
            listing.stream(stream);
            if (stream.missingBytes || stream.doubtful.length) raiseStatus(EXIT.notWhole);
          })
        : undefined;
    const taps: Taps = { tcp: streams && ((connection) => streams.accept(connection)) };
    const tellFault = faultTeller();
    const onEvent = (event: CaptureEvent): void => {
      if (event.kind === "transfer") deliveries.add(event);
      else if (event.kind === "finding") tellFault(event);
    };

    try {
      const decoder = await readCaptures(argv, {
        onEvent: selected(selection, onEvent),
        onStart: selection.onStart,
        output,
        taps,
        protocols,
        afterChunk: () => deliveries.drain(),
        isStreaming: true,
      }).finally(() => deliveries.finish());
      if (found === 0 && process.exitCode !== EXIT.unusable)
        tell(`found nothing ${selection.filter ? "that matches" : "to extract"} in ${trafficText(decoder)}`);
      if (found > 0 && !folder && output.isTerminal)
        tell(`add -o FOLDER to save ${found === 1 ? "it" : `these ${counted(found, "file")}`}`);
    } catch (error) {
      streams?.discardDrafts();
      throw explained(saving, error);
    } finally {
      output.finish();
    }
  },
});
