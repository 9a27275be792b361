import { isIPv4 } from "node:net";
import { Ini } from "../../../analysis/ini.js";
import { checkEgg } from "../../../dissectors/l4/egg/check.js";
import { EditError, EggEditor, toMacRoman } from "../../../dissectors/l4/egg/edit.js";
import { savedAsText } from "../../../dissectors/l4/mac-text.js";
import { defineCommand } from "../../command.js";
import { OutputFile } from "../../output-file.js";
import { schemaOption } from "../../protocols.js";
import { tell, UsageError } from "../../status.js";
import { type Egg, loadEgg } from "./load.js";

const REPEATABLE = { type: "string", array: true, requiresArg: true, default: [] as string[] } as const;

interface Edits {
  readonly settings: readonly string[];
  readonly add: readonly string[];
  readonly remove: readonly string[];
  readonly addPilot: readonly string[];
  readonly removePilot: readonly string[];
  readonly macRoman?: boolean;
}

function split(text: string): [path: string, value: string | undefined] {
  const equals = text.indexOf("=");
  return equals < 0 ? [text, undefined] : [text.slice(0, equals), text.slice(equals + 1)];
}

function assignment(text: string): [path: string, value: string] {
  const [path, value] = split(text);
  if (value === undefined) throw new EditError(`${text} is not SECTION.KEY=VALUE, such as mission.map=cavern`);
  return [path, value];
}

/** Pilots are added first, so that a new one can copy one that is removed, and can then be given settings. */
function edited({ path, ini, savedAs }: Egg, edits: Edits): EggEditor {
  if (savedAs && savedAs !== "utf-8" && !edits.macRoman)
    throw new EditError(`${path} ${savedAsText(savedAs)}; add --mac-roman to convert it`);
  const editor = new EggEditor(edits.macRoman ? new Ini(toMacRoman(ini), "macroman") : ini);
  for (const address of edits.addPilot) {
    if (!isIPv4(address)) throw new EditError(`--add-pilot takes a pod's address, such as 200.0.0.113, not ${address}`);
    editor.addPilot(address);
  }
  for (const address of edits.removePilot) editor.removePilot(address);
  for (const [name, value] of edits.remove.map(split)) {
    if (value === undefined && (editor.hasSection(name) || isIPv4(name) || !name.includes(".")))
      editor.removeSection(name);
    else editor.remove(editor.pathOf(name), value);
  }
  for (const [name, value] of edits.settings.map(assignment)) editor.set(editor.pathOf(name), value);
  for (const [name, value] of edits.add.map(assignment)) editor.add(editor.pathOf(name), value);
  return editor;
}

export default defineCommand({
  command: "set <file> [settings..]",
  describe: "Change, add or remove keys and pilots, and keep every other byte",
  builder: (yargs) =>
    yargs
      .positional("file", { type: "string", demandOption: true })
      .positional("settings", { type: "string", array: true, default: [], describe: "Each is SECTION.KEY=VALUE" })
      .options({
        output: { alias: "o", type: "string", requiresArg: true, demandOption: true, describe: "The new egg" },
        add: { ...REPEATABLE, describe: "Add SECTION.KEY=VALUE as one more line of a key that repeats" },
        remove: { ...REPEATABLE, describe: "Remove SECTION.KEY, only SECTION.KEY=VALUE, or a whole SECTION" },
        "add-pilot": { ...REPEATABLE, describe: "Add the pod at this address, with the last pilot's settings" },
        "remove-pilot": { ...REPEATABLE, describe: "Remove the pilot at this address, with its section" },
        "mac-roman": { type: "boolean", describe: "Convert an egg that was saved as UTF-8 or UTF-16" },
        ...schemaOption,
      } as const)
      .example("$0 egg set cavern.egg mission.time=day -o day.egg", "Change a setting")
      .example("$0 egg set a.egg --add-pilot 200.0.0.114 200.0.0.114.name=Zoe -o b.egg", "Add a pilot"),

  async handler(argv): Promise<void> {
    const { settings, add, remove, addPilot, removePilot, macRoman } = argv;
    if (!macRoman && [settings, add, remove, addPilot, removePilot].flat().length === 0)
      throw new UsageError("say what to change, such as mission.time=day (see podwire egg set --help)");
    const file = argv.output === "-" ? undefined : new OutputFile(argv.output, "egg");
    let editor: EggEditor;
    try {
      editor = edited(await loadEgg(argv.file), argv);
    } catch (error) {
      throw error instanceof EditError ? new UsageError(error.message) : error;
    }
    if (file) {
      file.write(editor.bytes);
      file.finish();
    } else process.stdout.write(editor.bytes);
    for (const step of editor.log) tell(step);
    for (const { severity, text } of checkEgg(editor.bytes)) tell(`${severity}: ${text}`);
  },
});
