import { type IniSection, parseIni } from "../../analysis/ini.js";
import { isCapture } from "../../capture/is-capture.js";
import { diffEggs, lineEndsOf } from "../../dissectors/l4/egg/diff.js";
import { missionOf } from "../../dissectors/l4/egg/mission.js";
import { sha256 } from "../../output/digest.js";
import { changesText, missionText, wholeEggText } from "../../output/egg-text.js";
import { jsonText } from "../../output/json-fields.js";
import { defineCommand } from "../command.js";
import { Output, reportOptions } from "../output.js";
import { onlyMatch } from "../paths.js";
import { protocolsOf, schemaOption } from "../protocols.js";
import { EXIT, raiseStatus, tell, UsageError } from "../status.js";
import { loadRoster, readSmallFile, rosterOption, textOf } from "../text-files.js";

interface Egg {
  readonly size: number;
  readonly sha256: string;
  readonly lineEnds: string;
  readonly sections: IniSection[];
}

async function loadEgg(pattern: string): Promise<Egg> {
  const path = await onlyMatch(pattern);
  const bytes = readSmallFile(path);
  if (isCapture(bytes))
    throw new UsageError(`${path} is a capture; save its eggs first with podwire extract -o FOLDER`);
  const text = await textOf(bytes, "macintosh");
  const sections = parseIni(text);
  if (sections.every(({ name }) => name === null))
    throw new UsageError(`${path} is not an egg: it ${bytes.length ? "has no [section] line" : "is empty"}`);
  if (path.endsWith(".partial")) {
    tell(`${path} has holes, so lines may be cut or under the wrong section`);
    raiseStatus(EXIT.notWhole);
  }
  return { size: bytes.length, sha256: sha256(bytes), lineEnds: lineEndsOf(text), sections };
}

const show = defineCommand({
  command: "show <file>",
  describe: "Show the mission and its pilots",
  builder: (yargs) =>
    yargs
      .positional("file", { type: "string", demandOption: true })
      .options({
        all: { type: "boolean", describe: "Show every line, with nothing folded" },
        ...reportOptions,
        ...rosterOption,
        ...schemaOption,
      } as const)
      .example("$0 egg show cavern.egg", "Read a mission"),

  async handler(argv): Promise<void> {
    await protocolsOf(argv);
    const output = new Output(argv.output);
    const [egg, roster, paint] = await Promise.all([
      loadEgg(argv.file),
      loadRoster(argv.roster),
      output.paint(argv.color),
    ]);
    if (argv.format === "json") output.finish(`${jsonText({ kind: "egg", ...egg })}\n`);
    else
      output.finish(argv.all ? wholeEggText(egg.sections, paint) : missionText(missionOf(egg.sections), roster, paint));
  },
});

const diff = defineCommand({
  command: "diff <first> <second>",
  describe: "Compare two eggs by section and key",
  builder: (yargs) =>
    yargs
      .positional("first", { type: "string", demandOption: true })
      .positional("second", { type: "string", demandOption: true })
      .options({ ...reportOptions, ...schemaOption })
      .example("$0 egg diff works.egg crashes.egg", "See what changed"),

  async handler(argv): Promise<void> {
    await protocolsOf(argv);
    const output = new Output(argv.output);
    const [first, second] = [await loadEgg(argv.first), await loadEgg(argv.second)];
    const changes = diffEggs(first.sections, second.sections);
    const identical = first.sha256 === second.sha256;
    if (!identical) raiseStatus(EXIT.notWhole);
    const lineEnds =
      first.lineEnds === second.lineEnds
        ? undefined
        : `the first has ${first.lineEnds} line ends, and the second ${second.lineEnds}`;
    if (argv.format === "json")
      output.finish(
        `${jsonText({ kind: "egg-diff", identical, lineEnds: [first.lineEnds, second.lineEnds], changes })}\n`,
      );
    else if (identical) output.finish("The eggs are identical.\n");
    else if (changes.length)
      output.finish(changesText(changes, await output.paint(argv.color)) + (lineEnds ? `Also, ${lineEnds}.\n` : ""));
    else
      output.finish(
        `Every section and key is the same. The eggs differ only in bytes: ${lineEnds ?? "spaces, blank lines, line ends or the encoding"}.\n`,
      );
  },
});

export default defineCommand({
  command: "egg",
  describe: "Read and compare mission files",
  builder: (yargs) =>
    yargs
      .command([show, diff])
      .demandCommand(1, "write egg show or egg diff")
      .example("$0 egg show cavern.egg", "Read a mission"),
  handler: () => undefined,
});
