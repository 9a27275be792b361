// INI-like text: keys repeat, order matters, and a line ends with CR, LF, CRLF or NUL. A file can be 16 MiB, so it stays
// bytes, and only the lines that are asked for become text.
import { decodeText } from "../schema/text.js";
import type { Encoding } from "../schema/types.js";

export const LINE_END = /\r\n|[\r\n\0]/g;
/** A name or a setting fits in this many bytes. Longer lines hold bulk data, such as bitmaps. */
export const SHORT_LINE = 256;

const [NUL, TAB, LF, CR, SPACE, OPENING_BRACKET] = [..."\0\t\n\r ["].map((character) => character.charCodeAt(0));
const LINE_END_BYTES = [CR, LF, NUL];
/** The bit by which ASCII letters differ in case. */
const LOWER_CASE = 0x20;
const UTF8_MARK = [0xef, 0xbb, 0xbf];
const COMMENT = /^(?:[;#]|\/\/)/;
const HEADING_WITH_COMMENT = /^\[(.*?)\]\s*(?:[;#]|\/\/)/;
const HEADING = /^\[(.*)\]/s;

// Where Node's Buffer exists, its indexOf is used: it is ten times as fast on the long lines of bitmap data.
const { indexOf } = ((globalThis as { Buffer?: { prototype: Uint8Array } }).Buffer ?? Uint8Array).prototype;

/** The line's text is `bytes[start .. end]`, and its line end is `bytes[end .. next]`. */
export interface IniLine {
  readonly number: number;
  readonly start: number;
  readonly end: number;
  readonly next: number;
}

/** A setting, or any other line, such as a comment. */
export type IniEntry = { readonly key: string; readonly value: string } | { readonly text: string };

export interface IniSection {
  /** Null for what comes before the first heading. */
  readonly name: string | null;
  /** Its heading, if it has a name, and its last line that is not blank. */
  readonly first: IniLine;
  readonly last: IniLine;
  /** The lines under the heading that are not blank, and the bytes of their text. */
  readonly lineCount: number;
  readonly size: number;
}

export const isComment = (text: string): boolean => COMMENT.test(text);
export const isSpace = (byte: number): boolean => byte === SPACE || byte === TAB;

/** Sections and keys are named without regard to case. */
export function isSameName(a: string | null | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}

export function hasUtf8Mark(bytes: Uint8Array): boolean {
  return UTF8_MARK.every((byte, at) => bytes[at] === byte);
}

export class Ini {
  readonly encoding: Encoding;
  private readonly start: number;

  /** A byte-order mark, as Windows editors write one, overrules `encoding`. */
  constructor(
    readonly bytes: Uint8Array,
    encoding: Encoding,
  ) {
    this.start = hasUtf8Mark(bytes) ? UTF8_MARK.length : 0;
    this.encoding = this.start ? "utf8" : encoding;
  }

  /** Every line of the file, or of a section with its heading. */
  *lines(section?: IniSection): Generator<IniLine> {
    const bytes = this.bytes.subarray(0, section?.last.next);
    const nextEnds = LINE_END_BYTES.map(() => -1);
    let number = section?.first.number ?? 1;
    for (let start = section?.first.start ?? this.start; start < bytes.length; number++) {
      let end = bytes.length;
      for (let n = 0; n < nextEnds.length; n++) {
        // `>>> 0` turns -1, for "not found", into a position past any end.
        if (nextEnds[n] < start) nextEnds[n] = indexOf.call(bytes, LINE_END_BYTES[n], start) >>> 0;
        end = Math.min(end, nextEnds[n]);
      }
      const next = Math.min(bytes.length, end + (bytes[end] === CR && bytes[end + 1] === LF ? 2 : 1));
      yield { number, start, end, next };
      start = next;
    }
  }

  *sections(): Generator<IniSection> {
    let section: { -readonly [Key in keyof IniSection]: IniSection[Key] } | undefined;
    for (const line of this.lines()) {
      if (this.isBlank(line)) continue;
      const name = this.headingOf(line);
      if (section && name !== undefined) yield section;
      if (!section || name !== undefined)
        section = { name: name ?? null, first: line, last: line, lineCount: 0, size: 0 };
      if (name !== undefined) continue;
      section.last = line;
      section.lineCount++;
      section.size += line.end - line.start;
    }
    if (section) yield section;
  }

  /** The first section of this name. */
  section(name: string): IniSection | undefined {
    for (const section of this.sections()) if (isSameName(section.name, name)) return section;
    return undefined;
  }

  /** The lines under a section's heading that are not blank. Only the first `maxLength` bytes of each are read. */
  *entries(section: IniSection, maxLength: number = Number.POSITIVE_INFINITY): Generator<[IniEntry, IniLine]> {
    for (const line of this.lines(section)) {
      const isHeading = section.name !== null && line.start === section.first.start;
      if (isHeading || this.isBlank(line)) continue;
      yield [this.entryOf(line, maxLength), line];
    }
  }

  /** The first value of each of `keys` in a section. Only lines with the right first letter become text. */
  find(section: string, keys: readonly string[]): Record<string, string> {
    const initials = keys.map((key) => key.charCodeAt(0) | LOWER_CASE);
    const found = new Map<string, string>();
    let isInside = false;
    for (const line of this.lines()) {
      const heading = this.headingOf(line);
      if (found.size === keys.length || (isInside && heading !== undefined)) break;
      isInside ||= isSameName(heading, section);
      const initial = this.bytes[this.indented(line)];
      if (!isInside || heading !== undefined || !(initial > 127 || initials.includes(initial | LOWER_CASE))) continue;
      const entry = this.entryOf(line, SHORT_LINE);
      if (!("key" in entry)) continue;
      const wanted = keys.find((each) => isSameName(each, entry.key));
      if (wanted && !found.has(wanted)) found.set(wanted, entry.value);
    }
    return Object.fromEntries(keys.flatMap((key) => (found.has(key) ? [[key, found.get(key) as string]] : [])));
  }

  /** A section's `key=value` lines, each cut to `SHORT_LINE`. */
  *settings(section: IniSection | undefined): Generator<{ key: string; value: string; line: IniLine }> {
    if (!section) return;
    for (const [entry, line] of this.entries(section, SHORT_LINE))
      if ("key" in entry) yield { key: entry.key, value: entry.value, line };
  }

  textOf({ start, end }: IniLine, maxLength: number): string {
    return decodeText(this.bytes, start, Math.min(end, start + maxLength), this.encoding);
  }

  private entryOf(line: IniLine, maxLength: number): IniEntry {
    const text = this.textOf(line, maxLength).trim();
    const equals = isComment(text) ? -1 : text.indexOf("=");
    return equals > 0 ? { key: text.slice(0, equals).trimEnd(), value: text.slice(equals + 1).trimStart() } : { text };
  }

  /** Where the line's text starts, after any indentation. */
  private indented({ start, end }: IniLine): number {
    let at = start;
    while (at < end && isSpace(this.bytes[at])) at++;
    return at;
  }

  private isBlank(line: IniLine): boolean {
    return this.indented(line) === line.end;
  }

  private headingOf(line: IniLine): string | undefined {
    if (this.bytes[this.indented(line)] !== OPENING_BRACKET) return undefined;
    const text = this.textOf(line, SHORT_LINE).trim();
    return (HEADING_WITH_COMMENT.exec(text) ?? HEADING.exec(text))?.[1].trim();
  }
}
