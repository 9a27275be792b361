import { createInterface } from "node:readline";
import { EXIT, raiseStatus, tell } from "../status.js";

/** Splits a line at spaces, but not inside quotes. JSON stays whole if it has no spaces, or is in single quotes. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:[^\s"'=]*=)?(?:"[^"]*"|'[^']*')(?!\S)|\S+/g) ?? [];
  return words.map((word) => {
    const [, key = "", quote, rest] = /^([^"'=]*=)?(["'])(.*)$/s.exec(word) ?? [];
    if (!quote) return word;
    if (!rest.endsWith(quote)) throw new RangeError(`a ${quote} is not closed`);
    return key + rest.slice(0, -1);
  });
}

/**
 * Hands over the lines of standard input, until it ends or the signal comes. A line that `take` refuses with a
 * RangeError is reported, and the others still count, since someone may be typing them.
 */
export async function forEachTypedLine(
  signal: AbortSignal,
  take: (line: string) => Promise<void> | void,
): Promise<void> {
  let number = 0;
  for await (const text of createInterface({ input: process.stdin, signal, crlfDelay: Number.POSITIVE_INFINITY })) {
    number++;
    if (signal.aborted) return;
    if (number === 1 && text.includes("\0")) {
      tell("standard input is UTF-16 or binary; save it as UTF-8");
      raiseStatus(EXIT.unusable);
      return;
    }
    try {
      // `trim` also removes a byte-order mark.
      const line = text.trim();
      if (line) await take(line);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      tell(`line ${number}: ${error.message}`);
      raiseStatus(EXIT.unusable);
    }
  }
}
