// The console is a classic Mac, so eggs and Console.ini are Mac Roman. Windows tools save them in other encodings.
import { hasUtf8Mark, Ini } from "../../analysis/ini.js";

export type ForeignEncoding = "utf-8" | "utf-16le" | "utf-16be";

const SLICE = 1 << 16;
/** In Mac Roman, a curly quote before an accented letter, as in l’école, happens to be valid UTF-8. */
const isCurlyQuote = (byte: number): boolean => byte >= 0xd2 && byte <= 0xd5;
const startsUtf8Sequence = (byte: number): boolean => byte >= 0xc0 && !isCurlyQuote(byte);

function isUtf8(bytes: Uint8Array): boolean {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for (let at = 0; at < bytes.length; at += SLICE) decoder.decode(bytes.subarray(at, at + SLICE), { stream: true });
    decoder.decode();
    return true;
  } catch {
    return false;
  }
}

/** What a file was saved as, if that is not Mac Roman or plain ASCII. */
export function foreignEncodingOf(bytes: Uint8Array): ForeignEncoding | undefined {
  const [a, b, c, d] = bytes;
  // Without its mark, UTF-16 shows by a zero in every other byte.
  if ((a === 0xff && b === 0xfe) || (a && b === 0 && c && d === 0)) return "utf-16le";
  if ((a === 0xfe && b === 0xff) || (a === 0 && b && c === 0 && d)) return "utf-16be";
  return hasUtf8Mark(bytes) || (bytes.some(startsUtf8Sequence) && isUtf8(bytes)) ? "utf-8" : undefined;
}

export function savedAsText(encoding: ForeignEncoding): string {
  return `was saved as ${encoding === "utf-8" ? "UTF-8" : "UTF-16"}, but the console and the pods read Mac Roman`;
}

/** A slice at a time, so that a large file is never one string. */
function toUtf8(bytes: Uint8Array, encoding: ForeignEncoding): Uint8Array {
  const [decoder, encoder] = [new TextDecoder(encoding), new TextEncoder()];
  // Two bytes of UTF-16 are at most three of UTF-8.
  const converted = new Uint8Array(3 * Math.ceil(bytes.length / 2));
  let size = 0;
  for (let at = 0; at < bytes.length; at += SLICE) {
    const text = decoder.decode(bytes.subarray(at, at + SLICE), { stream: at + SLICE < bytes.length });
    size += encoder.encodeInto(text, converted.subarray(size)).written;
  }
  return converted.subarray(0, size);
}

/** The text as its author meant it, given what `foreignEncodingOf` says. */
export function iniOf(bytes: Uint8Array, encoding: ForeignEncoding | undefined): Ini {
  if (encoding === undefined) return new Ini(bytes, "macroman");
  return new Ini(encoding === "utf-8" ? bytes : toUtf8(bytes, encoding), "utf8");
}
