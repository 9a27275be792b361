import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { type Entry, isLoss, Report } from "../../analysis/check/report.js";
import { checkers } from "../../analysis/check/rules.js";
import { Excerpt } from "../../analysis/excerpt/excerpt.js";
import { FrameChoice } from "../../analysis/excerpt/frame-choice.js";
import { Audience } from "../../analysis/observer.js";
import { MAX_PAGE_BYTES, MAX_PAGE_MESSAGES, type PageData } from "../../analysis/report/page-data.js";
import { GAME_ANALYSES } from "../../dissectors/analyses.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import { type CaptureEvent, counted } from "../../engine/events.js";
import { isLive } from "../../input/chunks.js";
import { readAgain, Spool } from "../../input/second-reading.js";
import { reportPage } from "../../output/report-page.js";
import { cutFileTeller, pathsOf, readCaptures, withCaptures } from "../captures.js";
import { defineCommand } from "../command.js";
import { compileSelection, filterOption } from "../filtering.js";
import { watchHeap } from "../heap.js";
import { Output } from "../output.js";
import { protocolsOf } from "../protocols.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { loadRoster, rosterOption } from "../text-files.js";

/** Bare acknowledgements are frames without messages. */
const MAX_FRAMES = 5 * MAX_PAGE_MESSAGES;

function tooLarge(limit: string): UsageError {
  return new UsageError(
    `a report holds at most ${limit}; narrow the capture with a time range (--from 60 --to 300) or a filter (-Y "ip.addr == 200.0.0.113")`,
  );
}

function filterOf({ filter, from, to }: { filter?: string; from?: number; to?: number }): string | undefined {
  if ([from, to].some(Number.isNaN)) throw new UsageError("--from and --to take seconds from the start of the capture");
  if (from !== undefined && to !== undefined && from > to) throw new UsageError("--from must not be later than --to");
  const parts = [
    filter && (from ?? to) !== undefined ? `(${filter})` : filter,
    from !== undefined && `frame.time_relative >= ${from}`,
    to !== undefined && `frame.time_relative <= ${to}`,
  ];
  return parts.filter(Boolean).join(" && ") || undefined;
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
function gzipped(excerpt: Excerpt, paths: readonly string[]): Promise<Buffer[]> {
  async function* blocks(): AsyncGenerator<Buffer> {
    for await (const chunk of readAgain(paths)) {
      yield Buffer.concat(excerpt.write(chunk));
      if (excerpt.size > MAX_PAGE_BYTES) throw tooLarge(`${MAX_PAGE_BYTES / 1e6} MB of frames`);
      await watchHeap();
    }
  }
  const gzip = createGzip({ level: 1, chunkSize: 1 << 18 });
  return pipeline(blocks, gzip, () => gzip.toArray());
}

export default defineCommand({
  command: "report [captures..]",
  describe: "Write one offline HTML page of a session",
  builder: (yargs) =>
    withCaptures(yargs)
      .options({
        output: { alias: "o", type: "string", requiresArg: true, demandOption: true, describe: "The page to write" },
        ...filterOption,
        from: { type: "number", requiresArg: true, describe: "Leave out what comes before this second of the capture" },
        to: { type: "number", requiresArg: true, describe: "Leave out what comes after it" },
        ...rosterOption,
      } as const)
      .example("$0 report cap.pcapng -o report.html", "Make a page to open, or to send to a friend"),

  async handler(argv): Promise<void> {
    const output = new Output(argv.output);
    const [protocols, roster, paths] = await Promise.all([protocolsOf(argv), loadRoster(argv.roster), pathsOf(argv)]);
    const filterText = filterOf(argv);
    let capture: CaptureFacts | undefined;
    const choice = new FrameChoice(
      compileSelection({ filter: filterText }, protocols, { start: () => capture?.first?.time }).filter,
    );
    const report = new Report(roster);
    const audience = new Audience([...checkers(report, GAME_ANALYSES), cutFileTeller]);
    const spool = argv.interface || argv.follow || paths.some(isLive) ? new Spool() : undefined;
    const onEvent = (event: CaptureEvent): void => {
      audience.onEvent(event);
      choice.onEvent(event);
      if (choice.messages > MAX_PAGE_MESSAGES) throw tooLarge(counted(MAX_PAGE_MESSAGES, "message"));
      if (choice.frames.size > MAX_FRAMES) throw tooLarge(counted(MAX_FRAMES, "frame"));
    };
    const onStart = (decoder: CaptureFacts): void => {
      capture = decoder;
    };
    const decoder = await readCaptures(argv, {
      onEvent,
      onStart,
      taps: { ...audience.taps, owner: choice.onPacket },
      tee: spool?.write,
      protocols,
      output,
    });
    audience.finish(decoder);
    choice.settle();
    const findings = shareable(report.entries, paths);
    for (const { code, frames } of findings)
      if (code === "arp-unanswered") for (const frame of frames) choice.frames.add(frame);
    if (findings.some(isLoss)) raiseStatus(EXIT.notWhole);

    const excerpt = new Excerpt(choice.frames);
    const pieces = await gzipped(excerpt, spool?.paths ?? paths);
    const start = decoder.first?.time;
    const data: PageData = {
      title: spool ? "live capture" : basename(paths[0]) + (paths.length > 1 ? ` and ${paths.length - 1} more` : ""),
      schemas: protocols.map(({ schema }) => schema),
      roster: [...roster.names],
      findings,
      totalFrames: decoder.last.frame,
      start: start ? { seconds: start.seconds, nanos: start.nanos } : null,
      frameSteps: excerpt.frameSteps,
      untimed: excerpt.untimed,
      narrowed: filterText === undefined ? undefined : { filter: filterText, faults: choice.faults },
    };
    const [script, style, licenses] = ["viewer.js", "viewer.css", "viewer-licenses.txt"].map((name) =>
      readFileSync(join(__dirname, name), "utf8"),
    );
    for (const text of reportPage({ script, style, licenses }, data, pieces)) output.writer.text(text);
    output.finish();
    tell(`wrote ${argv.output}, with ${counted(choice.messages, "message")}`);
  },
});
