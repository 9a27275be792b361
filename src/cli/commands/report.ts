import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { isLoss } from "../../analysis/check/report.js";
import { PageAnalysis } from "../../analysis/report/page-analysis.js";
import { capturesTitle, MAX_PAGE_BYTES, MAX_PAGE_MESSAGES, type PageData } from "../../analysis/report/page-data.js";
import type { Frame } from "../../capture/frame.js";
import { GAME_ANALYSES } from "../../dissectors/analyses.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import { type CaptureEvent, counted } from "../../engine/events.js";
import { isLive } from "../../input/chunks.js";
import { readSchemaText } from "../../input/schema-files.js";
import { pageFactsOf } from "../../output/page-facts.js";
import { reportPage } from "../../output/report-page.js";
import { cutFileTeller, pathsOf, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Excerpting } from "../excerpting.js";
import { Output } from "../output.js";
import { type ProtocolArguments, protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

/** More than the limit on messages, because frames such as bare acknowledgements hold no message. */
const MAX_FRAMES = 5 * MAX_PAGE_MESSAGES;

function tooLarge(limit: string): UsageError {
  return new UsageError(
    `a report holds at most ${limit}; narrow the capture with a time range (--from 60 --to 300) or a filter (-Y "ip.addr == 200.0.0.113")`,
  );
}

/** The last schema file goes into the page as text, to be edited there. */
async function schemasOf(
  argv: ProtocolArguments,
): Promise<Pick<PageData, "schemaFile" | "schemas" | "earlierOptions" | "decodeAs">> {
  const { schema = [], decodeAs = [], without = [] } = argv;
  const [earlier, last] = [schema.slice(0, -1), schema.at(-1)];
  const protocols = await protocolsOf({ ...argv, schema: earlier, decodeAs: [] });
  return {
    schemaFile: last === undefined ? undefined : { name: basename(last), text: await readSchemaText(last) },
    schemas: protocols.map((protocol) => protocol.schema),
    earlierOptions: [
      ...without.map((name) => `--without ${name}`),
      ...earlier.map((path) => `--schema ${basename(path)}`),
    ],
    decodeAs,
  };
}

/** Takes the folders out of file names, because a page is made to be shared and a path can hold the user's name. */
function withoutFolders(text: string, paths: readonly string[]): string {
  return paths.reduce((shown, path) => shown.replace(`${path}: `, () => `${basename(path)}: `), text);
}

/** Each piece is compressed as it comes, so that the frames are never all in memory. */
async function embed(excerpting: Excerpting): Promise<{ pieces: Buffer[] } & Pick<PageData, "frameSteps" | "untimed">> {
  const [frameSteps, untimed]: number[][] = [[], []];
  let [lastFrame, size] = [0, 0];
  const onFrame = ({ frame, time, capturedLength }: Frame): void => {
    frameSteps.push(frame - lastFrame);
    lastFrame = frame;
    if (!time) untimed.push(frame);
    size += capturedLength;
    if (size > MAX_PAGE_BYTES) throw tooLarge(`${MAX_PAGE_BYTES / 1e6} MB of frames`);
    if (frameSteps.length > MAX_FRAMES) throw tooLarge(counted(MAX_FRAMES, "frame"));
  };
  const gzip = createGzip({ level: 1, chunkSize: 1 << 18 });
  async function* copies(): AsyncGenerator<Uint8Array> {
    for await (const piece of excerpting.pieces({ onFrame })) yield piece.slice();
  }
  const pieces = await pipeline(copies, gzip, () => gzip.toArray());
  return { pieces, frameSteps, untimed };
}

export default defineCommand({
  command: "report [captures..]",
  describe: "Write one offline HTML page of a session",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        output: { alias: "o", type: "string", requiresArg: true, demandOption: true, describe: "The page to write" },
        ...selectionOptions,
        ...rosterOption,
      } as const)
      .example("$0 report cap.pcapng -o report.html", "Make a page to open, or to send to a friend"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const [protocols, paths] = await Promise.all([protocolsOf(argv), pathsOf(argv)]);
    const roster = loadRoster(argv.roster);
    const selection = await selectionOf(argv, protocols);
    const excerpting = new Excerpting(selection);
    const { choice } = excerpting;
    let capture: CaptureFacts | undefined;
    const analysis = new PageAnalysis(roster, GAME_ANALYSES, () => capture?.first?.time, selection);
    const isLiveCapture = argv.interface || argv.follow || paths.some(isLive);
    const onEvent = (event: CaptureEvent): void => {
      analysis.onEvent(event);
      if (event.kind === "finding") cutFileTeller.finding?.(event);
      if (choice.messages > MAX_PAGE_MESSAGES) throw tooLarge(counted(MAX_PAGE_MESSAGES, "message"));
      if (choice.frames.size > MAX_FRAMES) throw tooLarge(counted(MAX_FRAMES, "frame"));
    };
    const onStart = (started: CaptureFacts): void => {
      capture = started;
    };
    const decoder = await excerpting.read(argv, { onEvent, onStart, taps: analysis.taps, protocols, output });
    const facts = pageFactsOf(analysis, decoder, (text) => withoutFolders(text, paths));
    if (facts.findings.some(isLoss)) raiseStatus(EXIT.notWhole);

    const { pieces, frameSteps, untimed } = await embed(excerpting);
    const data: PageData = {
      title: isLiveCapture ? "live capture" : capturesTitle(paths.map((path) => basename(path))),
      ...(await schemasOf(argv)),
      roster: [...roster.names],
      facts,
      frameSteps,
      untimed,
      narrowed: selection.text === undefined ? undefined : { filter: selection.text, keys: analysis.keys },
    };
    const [script, style, licenses] = ["viewer.js", "viewer.css", "viewer-licenses.txt"].map((name) =>
      readFileSync(join(__dirname, name), "utf8"),
    );
    for (const text of reportPage({ script, style, licenses }, data, pieces)) output.writer.text(text);
    output.finish();
    tell(`wrote ${argv.output}, with ${counted(choice.messages, "message")}`);
  },
});
