import { Ini, type IniLine, type IniSection, isComment, isSameName, isSpace } from "../../../analysis/ini.js";
import { decodeText, encodeText } from "../../../schema/text.js";
import type { Encoding } from "../../../schema/types.js";
import { findSections, MAX_PILOTS, PILOT, PILOTS } from "./mission.js";

const EQUALS = "=".charCodeAt(0);
const CRLF = Uint8Array.of(13, 10);
const NOTHING = new Uint8Array(0);
/** Edits are made in place, and this much growth needs no second copy of the egg. */
const ROOM = 1 << 16;

export class EditError extends Error {}

export interface KeyPath {
  readonly section: string;
  readonly key: string;
}

/** Converts the text of a file that was saved as Unicode. */
export function toMacRoman(ini: Ini): Uint8Array {
  if (ini.encoding === "macroman") return ini.bytes;
  const converted = new Uint8Array(ini.bytes.length);
  let size = 0;
  for (const { number, start, next } of ini.lines()) {
    const line = encoded(decodeText(ini.bytes, start, next, ini.encoding), "macroman", `line ${number}: `);
    converted.set(line, size);
    size += line.length;
  }
  return converted.subarray(0, size);
}

function encoded(text: string, encoding: Encoding, where = ""): Uint8Array {
  // macOS writes é as e and an accent, but Mac Roman has only the single character.
  const composed = text.normalize("NFC");
  try {
    return encodeText(composed, encoding);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new EditError(where + error.message.replace("macroman", "Mac Roman"));
  }
}

/** Changes lines of an egg, and keeps every other byte. New lines end as the egg's first line does. */
export class EggEditor {
  /** What was done, a line for each step. */
  readonly log: string[] = [];
  private ini: Ini;
  private buffer: Uint8Array;
  private readonly lineEnd: Uint8Array;

  constructor(original: Ini) {
    const { bytes, encoding } = original;
    const [first] = original.lines();
    this.lineEnd = first && first.next > first.end ? bytes.subarray(first.end, first.next) : CRLF;
    this.buffer = new Uint8Array(bytes.length + ROOM);
    this.buffer.set(bytes);
    this.ini = new Ini(this.buffer.subarray(0, bytes.length), encoding);
  }

  get bytes(): Uint8Array {
    return this.ini.bytes;
  }

  /** Splits SECTION.KEY. Both may hold dots, so it is after the longest section that the egg has, or at the last dot. */
  pathOf(text: string): KeyPath {
    const dots = [...text.matchAll(/\./g)].map(({ index }) => index).reverse();
    const sections = findSections(
      this.ini,
      dots.map((at) => text.slice(0, at)),
    );
    const dot = dots.find((at) => sections.has(text.slice(0, at).toLowerCase())) ?? dots[0];
    const [section, key] = [text.slice(0, dot).trim(), text.slice(dot + 1).trim()];
    if (dot === undefined || !section || !key || /^[\d.]+$/.test(text) || /[[\]]/.test(text) || isComment(key))
      throw new EditError(`${text} is not SECTION.KEY, such as mission.map`);
    return { section, key };
  }

  hasSection(name: string): boolean {
    return this.ini.section(name) !== undefined;
  }

  /** Changes the key's value, or adds the key. */
  set(path: KeyPath, value: string): void {
    const [found, second] = this.find(path);
    if (second)
      throw new EditError(
        `[${path.section}] has ${path.key} more than once; remove one with --remove ${path.section}.${path.key}=VALUE, and add one with --add`,
      );
    if (!found) {
      this.add(path, value);
      return;
    }
    const { bytes } = this;
    let [start, end] = [bytes.indexOf(EQUALS, found.line.start) + 1, found.line.end];
    while (start < end && isSpace(bytes[start])) start++;
    while (end > start && isSpace(bytes[end - 1])) end--;
    this.splice(start, end, this.encode(value));
    this.log.push(`[${path.section}] ${found.key}: ${found.value} is now ${value}`);
  }

  /** Adds a line after the key's last, or else at the end of the section. */
  add(path: KeyPath, value: string): void {
    const { section, key } = path;
    if (!this.hasSection(section)) this.addSection(section, this.lastSection());
    let after = (this.ini.section(section) as IniSection).last;
    for (const { line } of this.find(path)) after = line;
    this.insertAfter(after, this.encode(`${key}=${value}`));
    this.log.push(`[${section}] added ${key}=${value}`);
  }

  /** Removes the key's lines: all of them, or those with this value. */
  remove(path: KeyPath, value?: string): void {
    const what = value === undefined ? path.key : `${path.key}=${value}`;
    const lines: IniLine[] = [];
    for (const found of this.find(path)) {
      if (value !== undefined && this.wholeValueOf(found.line) !== value) continue;
      // Neighbours go as one, which matters for the thousands of rows of a bitmap.
      const before = lines.at(-1)?.next === found.line.start ? lines.pop() : undefined;
      lines.push({ ...found.line, start: (before ?? found.line).start });
    }
    if (lines.length === 0) throw new EditError(`the egg has no ${what} in [${path.section}]`);
    for (const line of lines.reverse()) this.removeLines(line, line);
    this.log.push(`[${path.section}] removed ${what}`);
  }

  removeSection(name: string): void {
    const section = this.ini.section(name);
    if (!section) throw new EditError(`the egg has no section [${name}]`);
    this.removeLines(section.first, section.last);
    this.log.push(`removed [${name}]`);
  }

  /** Lists the pilot, and gives it a copy of the last pilot's section, so that it has every key. */
  addPilot(address: string): void {
    const pilots = this.pilots();
    const isListed = pilots.includes(address);
    if (isListed && this.hasSection(address)) throw new EditError(`${address} is a pilot already`);
    if (!isListed) this.add({ section: PILOTS, key: PILOT }, address);
    if (this.hasSection(address)) return;
    const model = [...findSections(this.ini, pilots).values()].at(-1);
    const settings = model && this.bytes.slice(model.first.end, model.last.end);
    this.addSection(address, model ?? this.ini.section(PILOTS), settings);
    if (model) this.log.push(`[${address}] has the settings of [${model.name}]`);
  }

  removePilot(address: string): void {
    const pilots = this.pilots();
    if (!pilots.includes(address))
      throw new EditError(`${address} is not a pilot of the egg, which has ${pilots.join(", ") || "none"}`);
    this.remove({ section: PILOTS, key: PILOT }, address);
    if (this.hasSection(address)) this.removeSection(address);
  }

  private pilots(): string[] {
    const addresses: string[] = [];
    for (const { value } of this.find({ section: PILOTS, key: PILOT })) {
      if (addresses.push(value) > MAX_PILOTS) throw new EditError(`the egg has more than ${MAX_PILOTS} pilots`);
    }
    return addresses;
  }

  private *find({ section, key }: KeyPath): ReturnType<Ini["settings"]> {
    for (const setting of this.ini.settings(this.ini.section(section))) if (isSameName(setting.key, key)) yield setting;
  }

  private wholeValueOf(line: IniLine): string {
    const text = this.ini.textOf(line, Number.POSITIVE_INFINITY);
    return text.slice(text.indexOf("=") + 1).trim();
  }

  private lastSection(): IniSection | undefined {
    let last: IniSection | undefined;
    for (last of this.ini.sections());
    return last;
  }

  private addSection(name: string, after: IniSection | undefined, body: Uint8Array = NOTHING): void {
    this.insertAfter(after?.last, this.encode(`[${name}]`), body);
    this.log.push(`added [${name}]`);
  }

  private encode(text: string): Uint8Array {
    if (/[\r\n\0]/.test(text)) throw new EditError(`${JSON.stringify(text)} holds a line end`);
    return encoded(text, this.ini.encoding);
  }

  /** The new text goes before the line's own end, so the file ends as it did: with a line end, a NUL or nothing. */
  private insertAfter(line: IniLine | undefined, ...parts: Uint8Array[]): void {
    const at = line?.end ?? this.bytes.length;
    for (const part of [this.lineEnd, ...parts].reverse()) this.splice(at, at, part);
  }

  private removeLines(first: IniLine, last: IniLine): void {
    const start = first.start - this.lineEnd.length;
    const followsLineEnd = this.lineEnd.every((byte, at) => this.bytes[start + at] === byte);
    // As in insertAfter, the file keeps its last line end.
    if (last.next === this.bytes.length && followsLineEnd) this.splice(start, last.end, NOTHING);
    else this.splice(first.start, last.next, NOTHING);
  }

  private splice(start: number, end: number, inserted: Uint8Array): void {
    const { bytes, encoding } = this.ini;
    const size = bytes.length - (end - start) + inserted.length;
    if (size > this.buffer.length) {
      this.buffer = new Uint8Array(size + ROOM);
      this.buffer.set(bytes);
    }
    this.buffer.copyWithin(start + inserted.length, end, bytes.length).set(inserted, start);
    this.ini = new Ini(this.buffer.subarray(0, size), encoding);
  }
}
