// The character sets that a plugin needs, as Lua.
import { alphabetOf, type Charset, isUnicode } from "../src/schema/text.js";
import { ENCODINGS } from "../src/schema/types.js";
import { toLua } from "./lua-value.js";

export const charsetCode = (charset: Charset): string => `text.charsets.${charset}`;

/** Statements that add the single-byte character sets which `code` uses. */
export function charsetsFor(code: string): string[] {
  return ENCODINGS.flatMap((charset) =>
    isUnicode(charset) || !code.includes(charsetCode(charset))
      ? []
      : `${charsetCode(charset)} = text.single_byte(${toLua([...alphabetOf(charset).slice(128)])})`,
  );
}
