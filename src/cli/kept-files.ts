// Captures, eggs, schemas and rosters cannot be made again, so a slip on the command line must not cost one.
import { readSync } from "node:fs";
import { isCapture } from "../capture/is-capture.js";
import { withFile } from "../output/folder.js";

/** Eggs include the other files that a game sends, such as maps. Schemas include rosters. */
export type FileKind = "text" | "capture" | "egg" | "schema";

const NAMES: readonly (readonly [FileKind, RegExp])[] = [
  ["capture", /\.(pcapng|pcap|cap|ntar|snoop|erf)\d*(\.(gz|lz4|xz|zst|bz2|zip|7z))?$/i],
  ["egg", /\.(egg|map|partial)$/i],
  ["schema", /\.(ya?ml|ini)$/i],
];

const HEAD_SIZE = 64 * 1024;
/** Text has no control characters but tabs, line ends and the escape that starts a colour. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const NOT_TEXT = /[\x00-\x08\x0e-\x1a\x1c-\x1f]/;
const COMMENT_OR_BLANK = /^\s*([;#]|\/\/|$)/;
const SECTION_HEADING = /^\s*\[[^[\]"{}]+\]\s*$/;
/** The key that every schema file has, in YAML or JSON. */
const SCHEMA_KEY = /^protocols *:|"protocols"\s*:\s*\[\s*\{|\bprotocols: *\[ *\{/m;

export function kindByName(path: string): FileKind {
  return NAMES.find(([, pattern]) => pattern.test(path))?.[0] ?? "text";
}

/** What the file is, unless it is plain text of no known value. */
function describeContent(path: string): string | undefined {
  const buffer = new Uint8Array(HEAD_SIZE);
  const length = withFile(path, "r", (fd) => readSync(fd, buffer));
  const head = buffer.subarray(0, length);
  if (isCapture(head)) return "is a capture";
  // PowerShell's > writes UTF-16.
  const text = new TextDecoder(head[0] === 0xff && head[1] === 0xfe ? "utf-16le" : "utf-8").decode(head);
  // Capture formats and compressors are too many to know them all, but none of them writes text.
  if (NOT_TEXT.test(text)) return "is not text, so it may be a capture or an egg";
  const firstLine = text.split(/[\r\n]/).find((line) => !COMMENT_OR_BLANK.test(line)) ?? "";
  if (SECTION_HEADING.test(firstLine)) return "is an egg or a roster";
  return SCHEMA_KEY.test(text) ? "is a schema" : undefined;
}

/**
 * Why an existing file, known by these names, must not be replaced by one of `kind`, such as "is a capture". Only text
 * is ever replaced, and only by text.
 */
export function refusalToReplace(names: readonly string[], kind: FileKind): string | undefined {
  const isKept = kind !== "text" || names.some((name) => kindByName(name) !== "text");
  return describeContent(names[0]) ?? (isKept ? "exists" : undefined);
}
