// The INI-like text of eggs and Console.ini: keys repeat, order matters, and a line ends with CR, LF, CRLF or NUL.
import { decodeText } from "../schema/text.js";
import type { Encoding } from "../schema/types.js";

const LINE_END_BYTES = [13, 10, 0];
export const LINE_END = /\r\n|[\r\n\0]/g;
const MAX_HEADLINE_LINE = 200;

// Node's is memchr, and ten times as fast on the long lines of bitmap data.
const { indexOf } = ((globalThis as { Buffer?: { prototype: Uint8Array } }).Buffer ?? Uint8Array).prototype;

/** Calls `visit` with each line's range until it returns true. A CRLF gives an empty line too. */
function forEachLine(bytes: Uint8Array, visit: (start: number, end: number) => boolean): void {
  const nextEnds = LINE_END_BYTES.map(() => -1);
  for (let start = 0; start < bytes.length; ) {
    let end = bytes.length;
    for (let n = 0; n < nextEnds.length; n++) {
      // Unsigned, "not found" is past any end.
      if (nextEnds[n] < start) nextEnds[n] = indexOf.call(bytes, LINE_END_BYTES[n], start) >>> 0;
      end = Math.min(end, nextEnds[n]);
    }
    if (visit(start, end)) return;
    start = end + 1;
  }
}

export type IniLine =
  { readonly section: string } | { readonly key: string; readonly value: string } | { readonly text: string };

function parseLine(line: string): IniLine {
  const text = line.trim();
  const close = text.lastIndexOf("]");
  if (text.startsWith("[") && close > 0) return { section: text.slice(1, close).trim() };
  const equals = /^[;#]/.test(text) ? -1 : text.indexOf("=");
  return equals > 0 ? { key: text.slice(0, equals).trimEnd(), value: text.slice(equals + 1).trimStart() } : { text };
}

/** A byte-order mark, as Windows editors write one, overrules the schema's encoding. */
export function encodingOf(bytes: Uint8Array, declared: Encoding): Encoding {
  return bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? "utf8" : declared;
}

/** The first value of each of `keys` in a section, without reading more of the file than that takes. */
export function findValues(
  bytes: Uint8Array,
  encoding: Encoding,
  section: string,
  keys: readonly string[],
): Record<string, string> {
  const found = new Map<string, string>();
  const actual = encodingOf(bytes, encoding);
  let isInside = false;
  forEachLine(bytes, (start, end) => {
    if (start === end || end - start > MAX_HEADLINE_LINE) return false;
    const line = parseLine(decodeText(bytes, start, end, actual));
    if ("section" in line) isInside = line.section.toLowerCase() === section.toLowerCase();
    else if (isInside && "key" in line) {
      const key = keys.find((each) => each.toLowerCase() === line.key.toLowerCase());
      if (key && !found.has(key)) found.set(key, line.value);
    }
    return found.size === keys.length;
  });
  return Object.fromEntries(keys.flatMap((key) => (found.has(key) ? [[key, found.get(key) as string]] : [])));
}

export type IniEntry = Exclude<IniLine, { section: string }>;

export interface IniSection {
  /** Null for what comes before the first section. */
  readonly name: string | null;
  readonly line: number;
  readonly entries: IniEntry[];
}

/** Every section and line that is not blank, in order. */
export function parseIni(text: string): IniSection[] {
  const sections: IniSection[] = [{ name: null, line: 1, entries: [] }];
  for (const [index, each] of text.split(LINE_END).entries()) {
    const line = parseLine(each);
    if ("section" in line) sections.push({ name: line.section, line: index + 1, entries: [] });
    else if (!("text" in line) || line.text) sections[sections.length - 1].entries.push(line);
  }
  return sections[0].entries.length ? sections : sections.slice(1);
}
