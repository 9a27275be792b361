// Finds a run of tagged items: each tag says what follows it, and so where the next item begins.

import { grouped } from "../../../schema/grouped.js";
import type { Endian } from "../../../schema/types.js";
import { byteAt, cut, cutAll, integerAt, type Row, sizeOf } from "../rows.js";
import { best, share, spread, sum, variety } from "../statistics.js";
import { columnBits, plainBits } from "./cost.js";
import type { Anchor, Cursor } from "./cursor.js";
import { isSizedByType } from "./types.js";

const TAG_REACH = 24;
const TLV_REACH = 320;
const MAX_LEAD = 4;
const MAX_TAGS = 24;
const MAX_ITEMS = 512;
const MAX_EMPTY_ITEMS = 4;
const MAX_FIXED_SIZE = 48;

/** What follows a tag: `fixed` bytes, and as many more as a length among those says. */
export interface Body {
  readonly fixed: number;
  readonly length?: { readonly offset: number; readonly size: number; readonly plus: number };
}

export interface Run {
  readonly start: number;
  /** The bytes of an item before its tag. */
  readonly lead: number;
  /** 0 if the items have none. */
  readonly tagSize: number;
  /** One body for all tags (tag, length, value), or one for each. */
  readonly bodies: Body | ReadonlyMap<number, Body>;
  /** A last tag with no body. Only zeros follow it. */
  readonly endTag?: number;
}

export interface Walk {
  readonly items: Row[];
  /** Where it stopped. */
  readonly end: number;
  readonly outcome: "done" | "overrun" | "unknown-tag";
}

export function tagOf(item: Row, { lead, tagSize }: Run, endian: Endian): number {
  return tagSize && integerAt(item, lead, tagSize, endian);
}

export function walk(row: Row, run: Run, endian: Endian): Walk {
  const { start, lead, tagSize, bodies, endTag } = run;
  const size = sizeOf(row);
  const items: Row[] = [];
  let empties = 0;
  for (let at = start; ; ) {
    const stop = (outcome: Walk["outcome"]): Walk => ({ items, end: at, outcome });
    const bodyAt = at + lead + tagSize;
    if (at === size && endTag === undefined) return stop("done");
    if (bodyAt > size) return stop("overrun");
    const tag = tagSize && integerAt(row, at + lead, tagSize, endian);
    if (tag === endTag)
      return stop(row.sample.bytes.subarray(row.start + bodyAt, row.end).some(Boolean) ? "overrun" : "done");
    const body = "fixed" in bodies ? bodies : bodies.get(tag);
    if (!body) return stop("unknown-tag");
    const { fixed, length } = body;
    if (bodyAt + fixed > size) return stop("overrun");
    const more = length ? integerAt(row, bodyAt + length.offset, length.size, endian) + length.plus : 0;
    if (more < 0 || bodyAt + fixed + more > size) return stop("overrun");
    // A row of zeros would pass for any number of empty items.
    empties = length && more === 0 ? empties + 1 : 0;
    if (empties > MAX_EMPTY_ITEMS || items.length === MAX_ITEMS) return stop("overrun");
    items.push(cut(row, at, bodyAt + fixed + more));
    at = bodyAt + fixed + more;
  }
}

const isWalkable = (rows: readonly Row[], run: Run, endian: Endian): boolean =>
  rows.every((row) => walk(row, run, endian).outcome === "done");

/** Items that all begin with a tag and a length. */
function tagLengthValues({ rows, examples, settled, shortest, style: { endian } }: Cursor): Run[] {
  if (examples.length < 3) return [];
  const formats = [
    [1, 1],
    [1, 2],
    [2, 2],
    [2, 1],
    [4, 4],
  ].flatMap(([tagSize, size]) =>
    [0, -tagSize - size].flatMap((plus) =>
      [undefined, 255, 0].map((endTag) => ({
        lead: 0,
        tagSize,
        bodies: { fixed: size, length: { offset: 0, size, plus } },
        endTag,
      })),
    ),
  );
  const runs: Run[] = [];
  for (let start = settled; start <= Math.min(shortest, settled + TLV_REACH) && runs.length < 8; start++) {
    if (examples.every((row) => sizeOf(row) < start + 4 || integerAt(row, start, 4, endian) === 0)) continue;
    for (const format of formats) {
      const run = { start, ...format };
      if (!isWalkable(examples, run, endian)) continue;
      const lists = examples.map((row) => walk(row, run, endian).items);
      const items = lists.flat();
      const shapes = variety(lists, (list) => list.map(sizeOf).join());
      // Zeros would pass for empty items.
      const isPlausible = share(items, (item) => sizeOf(item) > run.tagSize + format.bodies.fixed) > 0.6;
      const tags = variety(items, (item) => tagOf(item, run, endian));
      const isTagged = tags >= 2 && tags <= items.length / 4;
      if (shapes >= 3 && items.length >= 1.5 * lists.length && isPlausible && isTagged && isWalkable(rows, run, endian))
        runs.push(run);
    }
  }
  return runs;
}

/** Records with no tag: a header that holds a length, and then data. Some rows hold none, or several. */
function records({ rows, examples, settled, shortest, style: { endian } }: Cursor): Run[] {
  if (variety(examples, sizeOf) < 5) return [];
  const runs: Run[] = [];
  for (let start = settled; start <= Math.min(shortest, settled + TAG_REACH); start++) {
    for (const bodies of MEASURED_BODIES) {
      const run = { start, lead: 0, tagSize: 0, bodies };
      if (!isWalkable(examples, run, endian)) continue;
      const lists = examples.map((row) => walk(row, run, endian).items);
      const items = lists.flat();
      const isPlausible = variety(items, sizeOf) >= 4 && share(items, (item) => sizeOf(item) > bodies.fixed) > 0.9;
      if (isPlausible && lists.some(({ length }) => length !== 1) && isWalkable(rows, run, endian)) runs.push(run);
    }
  }
  return runs;
}

const MEASURED_BODIES: readonly Body[] = [0, 1, 2, 3, 4, 5].flatMap((offset) =>
  [1, 2].flatMap((size) =>
    [0, 1, 2, 3, 4].map((gap) => ({ fixed: offset + size + gap, length: { offset, size, plus: 0 } })),
  ),
);

/** Learns one tag's body at a time, starting from the item that has the least room. */
function learnBodies(rows: readonly Row[], start: number, lead: number, endian: Endian): Run | undefined {
  const bodies = new Map<number, Body>();
  const run = { start, lead, tagSize: 1, bodies };
  const firstTags = new Set(rows.filter((row) => sizeOf(row) > start + lead).map((row) => byteAt(row, start + lead)));
  if (firstTags.size < 2 || firstTags.size > MAX_TAGS) return undefined;
  const rest = { ...run, start: 0 };
  /** A good guess leads to the end of a row, or to a tag that is known from elsewhere. */
  const promiseOf = (tails: readonly Row[]): number => {
    let promise = 0;
    for (const tail of tails) {
      const { outcome, end, items } = walk(tail, rest, endian);
      if (outcome === "overrun") return Number.NEGATIVE_INFINITY;
      promise += outcome === "done" ? 2 : Number(firstTags.has(byteAt(tail, end + lead)));
      promise += Math.min(2, variety(items, (item) => byteAt(item, lead)) - 1) / 4;
    }
    return promise;
  };
  let open = cutAll(rows, start);
  while (bodies.size <= MAX_TAGS) {
    const walks = open.map((tail) => walk(tail, rest, endian));
    if (walks.some(({ outcome }) => outcome === "overrun")) return undefined;
    open = open.flatMap((tail, n) => (walks[n].outcome === "done" ? [] : [cut(tail, walks[n].end)]));
    const tightest = best(open, (tail) => -sizeOf(tail));
    if (!tightest) return run;
    const tag = byteAt(tightest, lead);
    const bySize = grouped(
      open.filter((tail) => byteAt(tail, lead) === tag),
      sizeOf,
    );
    const tails = [...bySize]
      .sort(([a], [b]) => a - b)
      .flatMap(([, same]) => spread(same, 2))
      .slice(0, 16);
    const room = Math.min(MAX_FIXED_SIZE, sizeOf(tightest) - lead - 1);
    const guesses = [...Array.from({ length: room + 1 }, (_, n): Body => ({ fixed: room - n })), ...MEASURED_BODIES];
    const body = best(guesses, (guess) => {
      bodies.set(tag, guess);
      return promiseOf(tails) - (guess.length ? 1 : 0);
    });
    if (!body) return undefined;
    bodies.set(tag, body);
  }
  return undefined;
}

function runBits(rows: readonly Row[], run: Run, endian: Endian): number {
  const items = rows.flatMap((row) => walk(row, run, endian).items);
  const bodyAt = run.lead + run.tagSize;
  const byTag = grouped(items, (item) => tagOf(item, run, endian));
  return (
    columnBits(cutAll(rows, 0, run.start)) +
    columnBits(cutAll(items, 0, bodyAt)) +
    sum(byTag.values(), (same) => 8 + columnBits(cutAll(same, bodyAt))) +
    items.length
  );
}

/** Items whose tag alone says how long they are, or where their length is. */
function findTaggedItems({ rows, examples, settled, shortest, style: { endian } }: Cursor): Run | undefined {
  if (examples.length < 16 || variety(examples, sizeOf) < 3) return undefined;
  const some = spread(examples, 64);
  const isRun = (run: Run): boolean => {
    const lists = some.map((row) => walk(row, run, endian).items.map((item) => tagOf(item, run, endian)));
    const [first, later] = [new Set(lists.map(([tag]) => tag)), new Set(lists.flatMap((tags) => tags.slice(1)))];
    const recurring = [...later].filter((tag) => first.has(tag)).length;
    const tags = new Set([...first, ...later]).size;
    return recurring >= 2 && recurring >= tags / 3 && variety(lists, String) > tags + 1;
  };
  const runs: Run[] = [];
  for (let start = settled; start <= Math.min(shortest, settled + TAG_REACH); start++) {
    for (let lead = 0; lead <= MAX_LEAD; lead++) {
      const run = learnBodies(some, start, lead, endian);
      if (run && isRun(run)) runs.push(run);
    }
  }
  const likeliest = best(runs, (run) => -runBits(some, run, endian));
  if (!likeliest || runBits(some, likeliest, endian) > plainBits(some)) return undefined;
  // Rare tags and odd rows are learnt last, from all the rows.
  const odd = rows.filter((row) => walk(row, likeliest, endian).outcome !== "done");
  const run = odd.length
    ? learnBodies([...some, ...spread(odd, 64)], likeliest.start, likeliest.lead, endian)
    : likeliest;
  return run && isWalkable(rows, run, endian) ? run : undefined;
}

/** `lengths` are the numbers that measure the whole row. */
export function findRun(cursor: Cursor, lengths: readonly Anchor[]): Run | undefined {
  const measured = [...records(cursor), ...tagLengthValues(cursor)];
  if (measured.length) return best(measured, (run) => -runBits(cursor.examples, run, cursor.style.endian));
  return isSizedByType(cursor, lengths) ? undefined : findTaggedItems(cursor);
}

/** A number before a run that says how many items it has. */
export function countOf(cursor: Cursor, run: Run): Anchor | undefined {
  const counts = cursor.rows.map((row) => walk(row, run, cursor.style.endian).items.length);
  const isCount = (anchor: Anchor): boolean =>
    cursor.rows.every((row, n) => cursor.numberAt(row, anchor) === counts[n]);
  return cursor.anchors(run.start).findLast((anchor) => isCount(anchor) && cursor.canUse(anchor));
}
