import { existsSync } from "node:fs";
import yargs from "yargs/yargs";
import manifest from "../../package.json" with { type: "json" };
import { TooManyConversationsError } from "../engine/stream-numbers.js";
import { SchemaFileError } from "../schema/errors.js";
import type { Command } from "./command.js";
import { applyProjectFile } from "./project-file.js";
import { ClosedPipe, EXIT, raiseStatus, tell, UsageError } from "./status.js";
import { complete, refuseOutputOverInput, refuseRepeats, reworded, withPlainHelp } from "./usage.js";

// yargs would drop a lone "-" from a list of positional arguments.
const STANDARD_INPUT = "\0-";

function restoreDashes(argv: Record<string, unknown>): void {
  const restore = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(restore) : value === STANDARD_INPUT ? "-" : value;
  for (const key of Object.keys(argv)) argv[key] = restore(argv[key]);
}

async function parseAndRun(commands: readonly Command[], words: readonly string[]): Promise<void> {
  const chosen = commands.find(({ command }) => String(command).split(" ")[0] === words[0]);
  if (!chosen && words[0]?.includes(".") && existsSync(words[0]))
    throw new UsageError(`name a command first, such as: podwire decode ${words[0]}`);
  // yargs lays out a named command's help on every run, which takes longer than decoding a small capture. It does not
  // for a default command, so the chosen one is registered as the default.
  const asDefault =
    chosen && String(chosen.command).includes(" ") && !words.some((word) => word === "--help" || word === "-h");
  const parser = yargs(words.slice(asDefault ? 1 : 0).map((word) => (word === "-" ? STANDARD_INPUT : word)))
    .scriptName("podwire")
    .command(asDefault ? [{ ...chosen, command: String(chosen.command).replace(/^\w+/, "$$0") }] : [...commands]);
  if (!asDefault) {
    parser
      .usage(`$0 <command>\n\n${manifest.description}.`)
      .demandCommand(1, "name a command")
      .recommendCommands()
      .completion("completion", "Print a script that completes commands in bash or zsh", complete)
      .example("$0 decode cap.pcapng", "Read a capture")
      .example("$0 extract cap.pcapng -o eggs", "Save its eggs");
  }
  await parser
    .middleware(restoreDashes, true)
    .check(refuseRepeats)
    .check((argv, options) => applyProjectFile(argv as object, Object.keys(options.key)).then(() => true))
    .check(refuseOutputOverInput)
    .parserConfiguration({ "greedy-arrays": false, "parse-positional-numbers": false, "dot-notation": false })
    .strict()
    .detectLocale(false)
    .version(manifest.version)
    .alias("help", "h")
    .wrap(100)
    .fail((message, error) => {
      if (!message || error instanceof UsageError) throw error;
      throw new UsageError(`${reworded(message)} (see podwire ${chosen ? `${words[0]} ` : ""}--help)`);
    })
    .parseAsync();
}

export function run(commands: readonly Command[]): void {
  parseAndRun(commands, withPlainHelp(process.argv.slice(2)))
    .catch((error: unknown) => {
      if (error instanceof ClosedPipe) return;
      tell(
        error instanceof UsageError || error instanceof SchemaFileError || error instanceof TooManyConversationsError
          ? error.message
          : `stopped by a fault in podwire itself: ${error}`,
      );
      if (process.env.PODWIRE_DEBUG) console.error(error);
      raiseStatus(EXIT.unusable);
    })
    // A pipe that is still open would keep the process alive.
    .finally(() => setTimeout(() => process.exit()).unref());
}
