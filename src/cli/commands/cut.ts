import { gzipSync } from "node:zlib";
import { Audience } from "../../analysis/observer.js";
import { counted } from "../../engine/events.js";
import { cutFileTeller, noProtocolsText, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Excerpting } from "../excerpting.js";
import { Output } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";

export default defineCommand({
  command: "cut [captures..]",
  describe: "Write a small capture to share",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        output: {
          alias: "o",
          type: "string",
          requiresArg: true,
          demandOption: true,
          describe: "The new pcapng file; with .gz at the end, it is compressed",
        },
        ...selectionOptions,
      } as const)
      .example("$0 cut cap.pcapng -o games.pcapng", "Leave out all traffic but the games'")
      .example("$0 cut cap.pcapng --to 90 -o part.pcapng", "Keep the first 90 seconds"),

  async handler(argv): Promise<void> {
    const path = argv.output;
    if (/\.(lz4|xz|zst|bz2|zip|7z)$/i.test(path)) throw new UsageError(`cut writes .pcapng or .pcapng.gz, not ${path}`);
    const output = new Output(path, false, { kind: "capture" });
    if (output.isTerminal) throw new UsageError("a capture is not for a terminal; name a file with -o FILE");
    const protocols = await protocolsOf(argv);
    const excerpting = new Excerpting(await selectionOf({ ...argv, frames: true }, protocols));
    const capture = await excerpting.read(argv, { onEvent: new Audience([cutFileTeller]).onEvent, protocols, output });

    const { frames, messages, files } = excerpting.choice;
    if (frames.size === 0) {
      tell(`${capture.hasEvents ? "nothing matches" : noProtocolsText(capture)}, so no file is written`);
      return raiseStatus(EXIT.notWhole);
    }
    const isCompressed = /\.gz$/i.test(path);
    for await (const piece of excerpting.pieces({ dropped: capture.dropped }))
      output.write(isCompressed ? gzipSync(piece) : piece);
    output.finish();
    const chosen = [messages && counted(messages, "message"), files && counted(files, "file")].filter(Boolean);
    const kept = `${counted(frames.size, "frame")} of the ${counted(capture.last.frame, "frame")} read`;
    tell(
      `wrote ${path === "-" ? "to standard output" : path}: ${kept}${chosen.length ? `, for ${chosen.join(" and ")}` : ""}`,
    );
  },
});
