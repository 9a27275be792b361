import type { CaptureEvent } from "../../dissectors/events.js";
import { readCaptures, trafficText, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { openFormat } from "../formats.js";
import { colorOption, Output, outputOption } from "../output.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";

export default defineCommand({
  command: "decode [captures..]",
  describe: "Show the traffic as a timeline",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        format: { choices: ["text", "json", "csv"], default: "text", describe: "json is one object per line" },
        frames: { type: "boolean", describe: "Add a line for every packet" },
        fold: {
          type: "boolean",
          describe: "Count routine messages instead of listing them; on a terminal, the default",
        },
        hops: { type: "boolean", describe: "Show datagrams at every relay hop, and their resends" },
        tree: { alias: "V", type: "boolean", describe: "Show each message's fields" },
        hex: { alias: "x", type: "boolean", describe: "Show each message's bytes" },
        ...outputOption,
        ...colorOption,
      } as const)
      .example("$0 decode cap.pcapng", "Read a capture")
      .example("$0 decode ring_*.pcapng --format json -o all.jsonl", "Read a ring buffer as one capture"),

  async handler(argv): Promise<void> {
    if (argv.format !== "text" && (argv.tree || argv.hex || argv.fold))
      throw new UsageError("-V, -x and --fold go with --format text");
    const output = new Output(argv.output);
    const format = await openFormat(argv, output);
    let isEmpty = true;
    const onEvent = (event: CaptureEvent): void => {
      isEmpty = false;
      format.write(event);
      if (event.kind === "transfer" && !event.complete) raiseStatus(EXIT.notWhole);
      if (event.kind !== "finding" || event.severity === "note") return;
      raiseStatus(EXIT.notWhole);
      if (!event.flow && !output.isTerminal) tell(event.text);
    };
    const decoder = await readCaptures(argv, {
      onEvent,
      output,
      frames: argv.frames,
      hops: argv.hops,
      afterChunk: format.tick,
      isStreaming: true,
    });
    format.finish?.();
    output.close();
    if (isEmpty && !process.exitCode) tell(`found none of podwire's protocols in ${trafficText(decoder)}`);
  },
});
