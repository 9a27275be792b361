import { existsSync } from "node:fs";
import { clashesOf, takenNames } from "../../../wireshark-lua-gen/clashes.js";
import { PluginError } from "../../../wireshark-lua-gen/errors.js";
import { chosenProtocols, generatePlugin } from "../../../wireshark-lua-gen/generate.js";
import { install, installPath, uninstall } from "../../../wireshark-lua-gen/install.js";
import { BUILT_IN_SCHEMAS } from "../../dissectors/protocols.js";
import type { Protocol } from "../../schema/model.js";
import { defineCommand } from "../command.js";
import { Output, outputOption } from "../output.js";
import { protocolOptions, protocolsOf } from "../protocols.js";
import { explained, tell, UsageError } from "../status.js";

const AS_ROOT =
  "Wireshark 4.2 and later ignore plugins when run as root. Install it as the user who runs Wireshark, without sudo.\n";

const keptAs = (backup: string | undefined): string =>
  backup ? `The earlier plugin may have been edited, so it is kept as ${backup}\n` : "";

function installation(plugin: string, path: string): string {
  const backup = install(plugin, path);
  const asRoot = process.getuid?.() === 0 ? AS_ROOT : "";
  return `Installed ${path}\n${keptAs(backup)}Restart Wireshark, or choose Analyze > Reload Lua Plugins.\n${asRoot}`;
}

function removal(path: string): string {
  if (!existsSync(path)) return `Nothing is installed at ${path}\n`;
  return `Removed ${path}\n${keptAs(uninstall(path))}Restart Wireshark.\n`;
}

/** The shipped protocols keep their names, so Wireshark is asked only about a user's. */
function tellClashes(protocols: readonly Protocol[]): void {
  const changed = protocols.filter(({ schema }) => !BUILT_IN_SCHEMAS.includes(schema));
  const isNew = ({ name }: Protocol): boolean => BUILT_IN_SCHEMAS.every((schema) => schema.name !== name);
  const taken = changed.some(isNew) ? takenNames() : new Set<string>();
  for (const line of clashesOf(changed, taken)) tell(line);
}

export default defineCommand({
  command: "lua",
  describe: "Write the Wireshark plugin",
  builder: (yargs) =>
    yargs
      .options({
        protocol: {
          type: "string",
          array: true,
          requiresArg: true,
          describe: "Only this protocol and its carriers; repeatable",
        },
        install: {
          type: "boolean",
          conflicts: ["output", "uninstall"],
          describe: "Put it in Wireshark's personal plugin folder",
        },
        uninstall: { type: "boolean", conflicts: ["output"], describe: "Remove it from there" },
        ...outputOption,
        ...protocolOptions,
      } as const)
      .example("$0 lua --install", "Decode in Wireshark as podwire does")
      .example("$0 lua --protocol l4 -o l4.lua", "Write a plugin for L4 alone"),

  async handler(argv): Promise<void> {
    const protocols = await protocolsOf(argv);
    const output = new Output(argv.output);
    const path = installPath();
    const plugin = (): string => {
      const chosen = chosenProtocols(
        protocols,
        argv.protocol?.flatMap((names) => names.split(",")),
      );
      tellClashes(chosen);
      return generatePlugin(chosen);
    };
    try {
      if (argv.uninstall) output.writer.text(removal(path));
      else if (argv.install) output.writer.text(installation(plugin(), path));
      else output.writer.text(plugin());
    } catch (error) {
      throw error instanceof PluginError ? new UsageError(error.message) : explained(`change ${path}`, error);
    }
    output.finish();
  },
});
