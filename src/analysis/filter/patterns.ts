// `matches` runs on RE2, whose time is linear in the text whatever the pattern. Like Wireshark's, it sees bytes.
import type { RE2JS } from "re2js";
import { FilterError } from "./errors.js";
import type { Token } from "./tokens.js";

export type PatternEngine = typeof RE2JS;

/** RE2 reads UTF-8, so a byte from 0x80 up is given to it as the character this much higher, which has no case. */
const HIGH_BYTE_OFFSET = 0x600;
const PATTERN_PART = /\\x\{([\da-f]+)\}|\\x([\da-f]{2})|\\([0-3][0-7]{2})|\\.|[\x80-\xff]/gis;
const END_OUTSIDE_CLASS = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\$/gs;

const utf8 = new TextEncoder();
let scratch = new Uint8Array(0);

/** The engine is large, so it is loaded only for a filter that may need it. */
export async function patternEngineFor(filter = ""): Promise<PatternEngine | undefined> {
  return /matches|~/i.test(filter) ? (await import("re2js")).RE2JS : undefined;
}

/** The bytes as RE2 must see them (see HIGH_BYTE_OFFSET). The result is valid until the next call. */
function subjectOf(bytes: Uint8Array): Uint8Array {
  let size = bytes.length;
  for (let at = 0; at < bytes.length; at++) size += bytes[at] >> 7;
  if (size === bytes.length) return bytes;
  if (scratch.length < size) scratch = new Uint8Array(size);
  for (let at = 0, to = 0; at < bytes.length; at++) {
    const code = bytes[at] + HIGH_BYTE_OFFSET;
    if (bytes[at] >= 0x80) scratch[to++] = 0xc0 | (code >> 6);
    scratch[to++] = bytes[at] >= 0x80 ? 0x80 | (code & 0x3f) : bytes[at];
  }
  return scratch.subarray(0, size);
}

function sourceOf(pattern: Uint8Array): string {
  return (
    String.fromCharCode(...pattern)
      .replace(PATTERN_PART, (part, braced?: string, hex = braced, octal?: string) => {
        const byte = hex ? Number.parseInt(hex, 16) : octal ? Number.parseInt(octal, 8) : part.charCodeAt(0);
        return byte < 0x80 ? part : String.fromCharCode(byte + HIGH_BYTE_OFFSET);
      })
      // Wireshark's $ also matches before a final line feed.
      .replace(END_OUTSIDE_CLASS, (part) => (part === "$" ? String.raw`(?:$|\n\z)` : part))
  );
}

/** It ignores case unless it starts with (?-i). */
export function patternTest(token: Token, engine: PatternEngine): (value: string | Uint8Array) => boolean {
  let pattern: RE2JS;
  try {
    pattern = engine.compile(sourceOf(token.bytes ?? utf8.encode(token.text)), engine.CASE_INSENSITIVE);
  } catch (error) {
    const reason = /\(\?<?[=!]|\\[1-9]/.test(token.text)
      ? "podwire's patterns have no look-ahead, look-behind or back-references"
      : (error as Error).message.replace("error parsing regexp: ", "");
    throw new FilterError(`${JSON.stringify(token.text)} is not a regular expression: ${reason}`, token.position);
  }
  return (value) => pattern.test(subjectOf(typeof value === "string" ? utf8.encode(value) : value));
}
