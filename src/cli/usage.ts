// Checks that yargs lacks, and plainer wording for its errors.
import type { FallbackCompletionFunction } from "yargs";
import { isSameFile } from "./paths.js";

type Arguments = Record<string, unknown>;

/** The arguments that name files to read. */
const INPUTS = ["captures", "file", "first", "second", "schema", "roster"];

const REWORDINGS: readonly (readonly [RegExp, string])[] = [
  [/^Missing required argument: output$/, "name the file to write, with -o FILE"],
  [
    /^Not enough non-option arguments: got (\d+), need at least (\d+)$/,
    "an argument is missing: this takes $2, and got $1",
  ],
  [/^Not enough arguments following: (\w)$/, "-$1 takes a value"],
  [/^Not enough arguments following: (\S+)$/, "--$1 takes a value"],
];

export function reworded(complaint: string): string {
  return REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), complaint.replace(/\s*\n\s*/g, " "));
}

/** `help decode` and `/?` are what people try first. */
export function withPlainHelp(words: readonly string[]): readonly string[] {
  const others = words.filter((word, index) => word !== "/?" && (index > 0 || word !== "help"));
  return others.length < words.length ? [...others, "--help"] : words;
}

/** yargs makes a list of any option that is given twice. */
export function refuseRepeats(argv: Arguments, options: object): string | true {
  const { narg, choices, array } = options as { narg: object; choices: object; array: string[] };
  const repeated = Object.keys({ ...narg, ...choices }).find(
    (name) => Array.isArray(argv[name]) && !array.includes(name),
  );
  return repeated ? `give --${repeated} only once` : true;
}

export function refuseOutputOverInput(argv: Arguments): string | true {
  const { output } = argv;
  const inputs = INPUTS.flatMap((name) => argv[name] ?? []);
  const isInput = typeof output === "string" && inputs.some((input) => isSameFile(output, String(input)));
  return isInput ? `${output} is read by this command, and will not be overwritten; choose another name` : true;
}

/** Options come only after a dash, so that elsewhere the shell falls back to file names. */
export const complete: FallbackCompletionFunction = (current, _argv, completeAsUsual, done) =>
  completeAsUsual((_error, words = []) =>
    done(words.filter((word) => !word.startsWith("-") || (current.startsWith("-") && !/^--\w(:|$)/.test(word)))),
  );
