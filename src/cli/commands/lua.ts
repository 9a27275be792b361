import { PluginError } from "../../../wireshark-lua-gen/field-kinds.js";
import { generatePlugin } from "../../../wireshark-lua-gen/generate.js";
import { install, installPath, uninstall } from "../../../wireshark-lua-gen/install.js";
import { defineCommand } from "../command.js";
import { Output, outputOption } from "../output.js";
import { protocolOptions, protocolsOf } from "../protocols.js";
import { explained, UsageError } from "../status.js";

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
    const plugin = (): string =>
      generatePlugin(
        protocols,
        argv.protocol?.flatMap((names) => names.split(",")),
      );
    try {
      if (argv.uninstall)
        output.writer.text(uninstall(path) ? `Removed ${path}\n` : `Nothing is installed at ${path}\n`);
      else if (argv.install) {
        install(plugin(), path);
        output.writer.text(`Installed ${path}\nRestart Wireshark, or choose Analyze > Reload Lua Plugins.\n`);
      } else output.writer.text(plugin());
    } catch (error) {
      throw error instanceof PluginError ? new UsageError(error.message) : explained(`change ${path}`, error);
    }
    output.finish();
  },
});
