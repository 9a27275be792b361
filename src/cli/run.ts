import yargs from "yargs/yargs";
import manifest from "../../package.json" with { type: "json" };
import { SchemaFileError } from "../schema/errors.js";
import type { Command } from "./command.js";
import { ClosedPipe, EXIT, raiseStatus, tell, UsageError } from "./status.js";

// yargs would drop a lone "-" from a list of positional arguments.
const STANDARD_INPUT = "\0-";

function restoreDashes(argv: Record<string, unknown>): void {
  const restore = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(restore) : value === STANDARD_INPUT ? "-" : value;
  for (const key of Object.keys(argv)) argv[key] = restore(argv[key]);
}

async function parseAndRun(commands: readonly Command[], words: readonly string[]): Promise<void> {
  const chosen = commands.find(({ command }) => String(command).split(" ")[0] === words[0]);
  await yargs(words.map((word) => (word === "-" ? STANDARD_INPUT : word)))
    .scriptName("podwire")
    .usage(`$0 <command>\n\n${manifest.description}.`)
    .command(chosen ? [chosen] : [...commands])
    .middleware(restoreDashes, true)
    .parserConfiguration({ "greedy-arrays": false, "parse-positional-numbers": false, "dot-notation": false })
    .demandCommand(1, "name a command")
    .recommendCommands()
    .strict()
    .detectLocale(false)
    .version(manifest.version)
    .alias("help", "h")
    .wrap(100)
    .fail((message, error) => {
      if (!message) throw error;
      throw new UsageError(`${message.replace(/\s*\n\s*/g, " ")} (see podwire ${chosen ? `${words[0]} ` : ""}--help)`);
    })
    .parseAsync();
}

export function run(commands: readonly Command[]): void {
  parseAndRun(commands, process.argv.slice(2))
    .catch((error: unknown) => {
      if (error instanceof ClosedPipe) return;
      tell(
        error instanceof UsageError || error instanceof SchemaFileError
          ? error.message
          : `stopped by a fault in podwire itself: ${error}`,
      );
      if (process.env.PODWIRE_DEBUG) console.error(error);
      raiseStatus(EXIT.unusable);
    })
    // A pipe that is still open would keep the process alive.
    .finally(() => setTimeout(() => process.exit()).unref());
}
