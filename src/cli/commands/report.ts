import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { type Entry, isLoss, Report } from "../../analysis/check/report.js";
import { checkers } from "../../analysis/check/rules.js";
import { Audience } from "../../analysis/observer.js";
import { MAX_PAGE_BYTES, MAX_PAGE_MESSAGES, type PageData } from "../../analysis/report/page-data.js";
import type { Frame } from "../../capture/frame.js";
import { GAME_ANALYSES } from "../../dissectors/analyses.js";
import { type CaptureEvent, counted } from "../../engine/events.js";
import { isLive } from "../../input/chunks.js";
import { reportPage } from "../../output/report-page.js";
import { cutFileTeller, pathsOf, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { Excerpting } from "../excerpting.js";
import { Output } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { selectionOf, selectionOptions } from "../selection.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

/** Bare acknowledgements are frames without messages. */
const MAX_FRAMES = 5 * MAX_PAGE_MESSAGES;

function tooLarge(limit: string): UsageError {
  return new UsageError(
    `a report holds at most ${limit}; narrow the capture with a time range (--from 60 --to 300) or a filter (-Y "ip.addr == 200.0.0.113")`,
  );
}

/** A note on ARP is about other people's machines, and a path can name the user. */
function shareable(entries: readonly Entry[], paths: readonly string[]): PageData["findings"] {
  return entries
    .filter(({ code, severity }) => code !== "arp-unanswered" || severity !== "note")
    .map(({ code, severity, text, hint, frame, frames, count, evidence }) => {
      const withoutPaths = paths.reduce((shown, path) => shown.replace(`${path}: `, () => `${basename(path)}: `), text);
      return { code, severity, text: withoutPaths, hint, frame, frames, count, evidence };
    });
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
  const pieces = await pipeline(excerpting.pieces({ onFrame }), gzip, () => gzip.toArray());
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
    const [protocols, roster, paths] = await Promise.all([protocolsOf(argv), loadRoster(argv.roster), pathsOf(argv)]);
    const selection = await selectionOf(argv, protocols);
    const excerpting = new Excerpting(selection);
    const { choice } = excerpting;
    const report = new Report(roster);
    const audience = new Audience([...checkers(report, GAME_ANALYSES), cutFileTeller]);
    const isLiveCapture = argv.interface || argv.follow || paths.some(isLive);
    const onEvent = (event: CaptureEvent): void => {
      audience.onEvent(event);
      if (choice.messages > MAX_PAGE_MESSAGES) throw tooLarge(counted(MAX_PAGE_MESSAGES, "message"));
      if (choice.frames.size > MAX_FRAMES) throw tooLarge(counted(MAX_FRAMES, "frame"));
    };
    const decoder = await excerpting.read(argv, { onEvent, taps: audience.taps, protocols, output });
    audience.finish(decoder);
    const findings = shareable(report.entries, paths);
    for (const { code, frames } of findings)
      if (code === "arp-unanswered") for (const frame of frames) choice.frames.add(frame);
    if (findings.some(isLoss)) raiseStatus(EXIT.notWhole);

    const { pieces, frameSteps, untimed } = await embed(excerpting);
    const start = decoder.first?.time;
    const data: PageData = {
      title: isLiveCapture
        ? "live capture"
        : basename(paths[0]) + (paths.length > 1 ? ` and ${paths.length - 1} more` : ""),
      schemas: protocols.map(({ schema }) => schema),
      roster: [...roster.names],
      findings,
      totalFrames: decoder.last.frame,
      start: start ? { seconds: start.seconds, nanos: start.nanos } : null,
      frameSteps,
      untimed,
      narrowed: selection.text === undefined ? undefined : { filter: selection.text, faults: choice.faults },
    };
    const [script, style, licenses] = ["viewer.js", "viewer.css", "viewer-licenses.txt"].map((name) =>
      readFileSync(join(__dirname, name), "utf8"),
    );
    for (const text of reportPage({ script, style, licenses }, data, pieces)) output.writer.text(text);
    output.finish();
    tell(`wrote ${argv.output}, with ${counted(choice.messages, "message")}`);
  },
});
