import type { Encoding } from "./types.js";

type Unicode = "utf8" | "utf16le" | "utf16be";
/** An encoding with its byte order. */
export type Charset = Encoding | Unicode;

export const isUnicode = (charset: Charset): charset is Unicode => charset.startsWith("utf");

// TextDecoder does not know the DOS code page.
const CP437_UPPER_HALF =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
const EVERY_BYTE = Uint8Array.from({ length: 256 }, (_, byte) => byte);
const LATIN1 = String.fromCharCode(...EVERY_BYTE);
const unicodeDecoders: Partial<Record<Unicode, InstanceType<typeof TextDecoder>>> = {};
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

export function decodeText(bytes: Uint8Array, start: number, end: number, charset: Charset): string {
  if (isUnicode(charset)) {
    unicodeDecoders[charset] ??= new TextDecoder(charset.replace("utf", "utf-"), { ignoreBOM: true });
    return unicodeDecoders[charset].decode(bytes.subarray(start, end));
  }
  if (charset === "macroman" && end - start > SHORT_TEXT)
    return new TextDecoder("macintosh").decode(bytes.subarray(start, end));
  const alphabet = alphabetOf(charset);
  let text = "";
  for (let at = start; at < end; at++) text += alphabet[bytes[at]];
  return text;
}

export function encodeText(text: string, charset: Charset): Uint8Array {
  const refuse = (character: string): never => {
    throw new RangeError(`${charset} has no character ${JSON.stringify(character)}`);
  };
  if (!isUnicode(charset)) {
    const alphabet = alphabetOf(charset);
    return Uint8Array.from(text, (character) =>
      alphabet.includes(character) ? alphabet.indexOf(character) : refuse(character),
    );
  }
  const [halfOfPair] = /\p{Cs}/u.exec(text) ?? [];
  if (halfOfPair) refuse(halfOfPair);
  if (charset === "utf8") return new TextEncoder().encode(text);
  const view = new DataView(new ArrayBuffer(2 * text.length));
  for (let n = 0; n < text.length; n++) view.setUint16(2 * n, text.charCodeAt(n), charset === "utf16le");
  return new Uint8Array(view.buffer);
}

/** Spells out control and direction characters, so that text cannot act on a terminal or disguise its neighbours. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** "0x6000": a 16-bit value, such as an IPX socket. */
export function hexWord(value: number): string {
  return `0x${value.toString(16).padStart(4, "0")}`;
}

export function hexText(bytes: Uint8Array): string {
  let text = "";
  for (const byte of bytes) text += byte.toString(16).padStart(2, "0");
  return text;
}
