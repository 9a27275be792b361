import { CoverageMeter } from "../../analysis/coverage/coverage.js";
import { dropsText, unreadTexts } from "../../analysis/coverage/wording.js";
import { Audience } from "../../analysis/observer.js";
import type { CaptureEvent } from "../../engine/events.js";
import { noProtocolsText, readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { openFormat } from "../formats.js";
import { colorOption, Output, outputOption } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

export default defineCommand({
  command: "decode [captures..]",
  describe: "Show the traffic as a timeline",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        format: { choices: ["text", "json", "csv"], default: "text", describe: "json is one object per line" },
        ...selectionOptions,
        field: {
          alias: "e",
          type: "string",
          array: true,
          requiresArg: true,
          describe: "Print only this field, as a column; repeatable",
        },
        frames: { type: "boolean", describe: "Add a line for every packet" },
        fold: {
          type: "boolean",
          describe: "Fold routine messages; the default on a terminal",
        },
        hops: { type: "boolean", describe: "Show datagrams at every relay hop, and their resends" },
        tree: { alias: "V", type: "boolean", describe: "Show each message's fields" },
        hex: { alias: "x", type: "boolean", describe: "Show each message's bytes" },
        ...outputOption,
        ...colorOption,
        ...rosterOption,
      } as const)
      .example("$0 decode cap.pcapng", "Read a capture")
      .example('$0 decode cap.pcapng -Y "l4.applicationState != 1"', "Keep only some messages")
      .example('$0 decode -i 3 -f "arp or udp or tcp port 1501"', "Watch live traffic")
      .example("$0 decode ring_*.pcapng --format json -o all.jsonl", "Read a ring buffer as one capture"),

  async handler(argv): Promise<void> {
    if (argv.format !== "text" && (argv.tree || argv.hex || argv.fold))
      throw new UsageError("-V, -x and --fold go with --format text");
    const output = new Output(argv.output, false, { grows: true });
    const protocols = await protocolsOf(argv);
    const selection = await selectionOf(argv, protocols);
    const { filter, columns } = selection;
    const roster = loadRoster(argv.roster);
    const format = await openFormat(argv, output, selection, roster);
    const meter = new CoverageMeter();
    const carriers = new Audience([meter]);
    const onEvent = (event: CaptureEvent): void => {
      if (filter === undefined || filter(event)) format.write(event);
      if (event.kind === "message" && event.type.payload) carriers.onEvent(event);
      if (event.kind === "transfer" && !event.complete) raiseStatus(EXIT.notWhole);
      if (event.kind !== "finding" || event.severity === "note") return;
      raiseStatus(EXIT.notWhole);
      if (!event.flow && (!output.isTerminal || filter || columns)) tell(event.text);
    };
    const decoder = await readCaptures(argv, {
      onEvent,
      output,
      protocols,
      onStart: selection.onStart,
      frames: argv.frames,
      hops: argv.hops,
      afterChunk: format.tick,
      isStreaming: true,
      isImpatient: true,
    });
    format.finish?.();
    output.finish();
    if (!decoder.hasEvents && !argv.frames && !process.exitCode) tell(noProtocolsText(decoder));
    const unread = unreadTexts(meter.coverageOf(decoder), roster);
    if (decoder.dropped > 0 && !argv.interface) tell(dropsText(decoder.dropped));
    for (const text of unread) tell(text);
  },
});
