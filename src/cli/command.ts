import type { ArgumentsCamelCase, Argv, CommandModule } from "yargs";

export type Command = CommandModule;

/** Ties a handler's arguments to the options that its builder declares. */
export function defineCommand<Options>(command: {
  readonly command: string;
  readonly describe: string;
  readonly builder: (yargs: Argv) => Argv<Options>;
  readonly handler: (argv: ArgumentsCamelCase<Options>) => Promise<void> | void;
}): Command {
  return command as unknown as Command;
}
