// Messages that are lines of text: a command word, and arguments between spaces.
import { grouped } from "../../../schema/grouped.js";
import { byteAt, bytesOf, cut, type Row, sizeOf } from "../rows.js";
import { share, spread } from "../statistics.js";
import { textOf, textSize } from "../text.js";
import { type Part, spanOf } from "./parts.js";

const SPACE = 32;
const MAX_COMMAND_LENGTH = 24;
const MAX_COMMANDS = 100;

/** With its space, if it has one. */
function wordSize(row: Row): number {
  return bytesOf(row).indexOf(SPACE) + 1 || sizeOf(row);
}

const firstWord = (row: Row): Row => cut(row, 0, wordSize(row));
const afterWord = (row: Row): Row => cut(row, wordSize(row));
export const wordIn = (row: Row): string => textOf(row, 0).trimEnd();

/** Arguments that are numbers in every row, and then the rest as text. */
function argumentParts(rows: readonly Row[]): Part[] {
  if (rows.every((row) => sizeOf(row) === 0)) return [];
  const words = rows.map(firstWord);
  const isNumber = words.every((word) => /^-?\d{1,9} ?$/.test(textOf(word, 0)) && textSize(word, 0) === sizeOf(word));
  return isNumber
    ? [spanOf(words, "digits", "word"), ...argumentParts(rows.map(afterWord))]
    : [spanOf(rows, "text", "rest")];
}

export function commandParts(rows: readonly Row[]): Part[] | undefined {
  const isLine = (row: Row): boolean => sizeOf(row) > 0 && byteAt(row, 0) > SPACE && textSize(row, 0) === sizeOf(row);
  if (share(spread(rows, 64), isLine) < 0.9) return undefined;
  const isCommand = (word: Row): boolean => sizeOf(word) <= MAX_COMMAND_LENGTH && isLine(word);
  const commands = rows.filter((row) => isCommand(firstWord(row)));
  const byWord = grouped(commands, (row) => wordIn(firstWord(row)));
  if (commands.length < 0.8 * rows.length || byWord.size > Math.min(MAX_COMMANDS, rows.length / 2))
    return [spanOf(rows, "text", "rest")];
  const command = spanOf(rows.map(firstWord), "text", "word");
  command.role = { kind: "type", evidence: `${byWord.size} words begin ${commands.length} lines` };
  const cases = [...byWord].map(([value, same]) => ({ value, rows: same, parts: argumentParts(same.map(afterWord)) }));
  return [command, { part: "choice", on: command, cases }];
}
