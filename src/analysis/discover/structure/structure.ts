import { type ChecksumPlace, type FoundChecksum, findChecksum } from "../checksum.js";
import type { Style } from "../fields/segmentation.js";
import { byteAt, cut, type Row, rowOf, type Sample, sizeOf, successions } from "../rows.js";
import { share, spread } from "../statistics.js";
import { type Habits, styleOf } from "../style.js";
import { commandParts } from "./commands.js";
import { Cursor } from "./cursor.js";
import { explain } from "./explain.js";
import { type Leaf, type Part, spanOf } from "./parts.js";

const MAX_TRAILER_SIZE = 8;
const CHECKSUM_REACH = 16;

export interface Structure {
  readonly style: Style;
  /** Whether the values show the byte order, or it is only assumed. */
  readonly isEndianShown: boolean;
  readonly parts: readonly Part[];
  /** The fields that end every message, whatever its size. */
  readonly trailer: readonly Leaf[];
}

function checksumAmong(
  samples: readonly Sample[],
  offsetsFor: (size: number) => number[],
  { endian }: Style,
): FoundChecksum | undefined {
  const places = [4, 2, 1].flatMap((size) => offsetsFor(size).map((offset): ChecksumPlace => ({ offset, size })));
  for (const place of places) {
    const checksum = findChecksum(samples, place, endian);
    if (checksum) return checksum;
  }
  return undefined;
}

function checksumLeaf(rows: readonly Row[], checksum: FoundChecksum): Leaf {
  const { offset, size, endian } = checksum;
  return { ...spanOf(rows, "integer", size), offset: Math.max(0, offset), endian, checksum };
}

function lengthLeaf(rows: readonly Row[], { offset, size, endian }: NonNullable<Habits["length"]>): Leaf {
  const role = { kind: "length", evidence: "cuts the stream into messages that end where its segments do" } as const;
  return { ...spanOf(rows, "integer", size), offset, endian, role };
}

/** How many bytes at the end stay the same when a sender goes from one size of message to another. */
function commonTailSize({ rows, shortest }: Cursor): number {
  const pairs = spread(
    successions(rows).filter(([a, b]) => sizeOf(a) !== sizeOf(b)),
    64,
  );
  const fromEnd = (row: Row, n: number): number => byteAt(row, sizeOf(row) - n);
  let size = 0;
  for (let n = 1; pairs.length >= 8 && n <= Math.min(MAX_TRAILER_SIZE, shortest - 2); n++) {
    if (share(pairs, ([a, b]) => fromEnd(a, n) === fromEnd(b, n)) < 0.98) break;
    if (share(pairs, ([a]) => fromEnd(a, n) !== 0) > 0.5) size = n;
  }
  return size;
}

function trailerOf(whole: Cursor): readonly Leaf[] {
  const { rows, style } = whole;
  const tails = (size: number): Row[] => rows.map((row) => cut(row, sizeOf(row) - size));
  const checksum = checksumAmong(
    rows.map(({ sample }) => sample),
    (size) => [-size],
    style,
  );
  if (checksum) return [checksumLeaf(tails(checksum.size), checksum)];
  const size = commonTailSize(whole);
  return size ? new Cursor(tails(size), style).settle(size).leaves : [];
}

function structureIn(
  samples: readonly Sample[],
  style: Style,
  { length }: Habits,
): Pick<Structure, "parts" | "trailer"> {
  const whole = new Cursor(samples.map(rowOf), style);
  const commands = length ? undefined : commandParts(whole.rows);
  if (commands) return { parts: commands, trailer: [] };
  const trailer = length && whole.shortest < length.offset + length.size + MAX_TRAILER_SIZE ? [] : trailerOf(whole);
  const rows = trailer.length ? whole.rows.map((row, n) => cut(row, 0, trailer[0].rows[n].start)) : whole.rows;
  const start = length ? new Cursor(rows, style).settleBefore(lengthLeaf(rows, length)) : new Cursor(rows, style);
  const offsetsFor = (size: number): number[] =>
    Array.from(
      { length: Math.min(CHECKSUM_REACH, start.shortest - start.settled) - size + 1 },
      (_, n) => start.settled + n,
    );
  const checksum = checksumAmong(samples, offsetsFor, style);
  const head = checksum ? start.settleBefore(checksumLeaf(rows, checksum)) : start;
  return { parts: [...head.leaves, ...explain(head)], trailer };
}

/** Works out how some messages of one protocol are laid out. */
export function inferStructure(samples: readonly Sample[], habits: Habits): Structure {
  return styleOf(samples, habits, (style) => structureIn(samples, style, habits));
}

/** Leaves the messages as plain bytes. */
export function opaqueStructure(samples: readonly Sample[], { endian = "little" }: Habits): Structure {
  const style = { endian, packings: { packed: 0, aligned: 0, words: 0 } };
  return { style, isEndianShown: false, parts: [spanOf(samples.map(rowOf), "bytes", "rest")], trailer: [] };
}
