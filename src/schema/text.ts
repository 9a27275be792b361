import type { Encoding } from "./types.js";

// TextDecoder does not know the DOS code page.
const CP437_UPPER_HALF =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
const EVERY_BYTE = Uint8Array.from({ length: 256 }, (_, byte) => byte);
const LATIN1 = String.fromCharCode(...EVERY_BYTE);
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
/** Up to here a loop is faster than making a TextDecoder. */
const SHORT_TEXT = 1024;
let macRoman: string | undefined;

/** The character of each byte value. */
export function alphabetOf(encoding: Exclude<Encoding, "utf8">): string {
  if (encoding === "latin1") return LATIN1;
  if (encoding === "cp437") return LATIN1.slice(0, 128) + CP437_UPPER_HALF;
  macRoman ??= new TextDecoder("macintosh").decode(EVERY_BYTE);
  return macRoman;
}

export function decodeText(bytes: Uint8Array, start: number, end: number, encoding: Encoding): string {
  if (encoding === "utf8") return utf8.decode(bytes.subarray(start, end));
  if (encoding === "macroman" && end - start > SHORT_TEXT)
    return new TextDecoder("macintosh").decode(bytes.subarray(start, end));
  const alphabet = alphabetOf(encoding);
  let text = "";
  for (let at = start; at < end; at++) text += alphabet[bytes[at]];
  return text;
}

export function encodeText(text: string, encoding: Encoding): Uint8Array {
  if (encoding === "utf8") return new TextEncoder().encode(text);
  const alphabet = alphabetOf(encoding);
  return Uint8Array.from(text, (character) => {
    const byte = alphabet.indexOf(character);
    if (byte < 0) throw new RangeError(`${encoding} has no character ${JSON.stringify(character)}`);
    return byte;
  });
}

/** Spells out control and direction characters, so that text cannot act on a terminal or disguise its neighbours. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

export function hexText(bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) text += byte.toString(16).padStart(2, "0");
  return text;
}
