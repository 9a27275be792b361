// Builds the list for a run of items.
import { grouped } from "../../../schema/grouped.js";
import type { Style } from "../fields/segmentation.js";
import { byteAt, cut, cutAll, type Row, sizeOf } from "../rows.js";
import { variety } from "../statistics.js";
import type { Measure } from "./counts.js";
import { type Anchor, Cursor } from "./cursor.js";
import { gatesOf } from "./masks.js";
import { type Choice, type Leaf, type Measured, type Part, spanOf } from "./parts.js";
import { headParts, isText, itemParts, optionalParts, payloadOf, withRole } from "./plain-parts.js";
import { type Body, countOf, type Run, tagOf, walk } from "./runs.js";

/** Gives the parts of a record's data, if it has any. */
type DataExplainer = (data: Cursor) => Part[] | undefined;

/** The number of `size` bytes from `offset` on. */
const anchorAt = (offset: number, size: number, { endian }: Style): Anchor => ({
  offset: endian === "big" ? offset + size - 1 : offset,
  size,
});

function bodyParts(rows: readonly Row[], { fixed, length }: Body, style: Style): Part[] {
  if (!length) return itemParts(rows, style);
  const anchor = anchorAt(length.offset, length.size, style);
  const head = new Cursor(rows, style).settle(fixed, [anchor]);
  const leaf = withRole(head.leafFor(anchor), "length", "the size of the item's data");
  return [...head.leaves, payloadOf(cutAll(rows, fixed), { length: leaf, plus: length.plus })];
}

/** A record's data is often a message in its own right, with a type. */
function recordParts(records: readonly Row[], body: Body, style: Style, explainData: DataExplainer): Part[] {
  const parts = bodyParts(records, body, style);
  const { rows, extent } = parts.at(-1) as Leaf;
  const inner = explainData(new Cursor(rows, style));
  return inner ? parts.with(-1, { part: "sized", extent: extent as Measured, parts: inner }) : parts;
}

/** A value whose size its length gives. If that is always the same, the value has fields. */
function valueParts(rows: readonly Row[], extent: Measured, style: Style): Part[] {
  const isFixed = rows.length > 1 && variety(rows, sizeOf) === 1 && !(sizeOf(rows[0]) > 4 && rows.every(isText));
  if (!isFixed) return [payloadOf(rows, extent)];
  const size = sizeOf(rows[0]);
  const parts = itemParts(rows, style);
  const isOneNumber = parts.length > 1 && (size === 2 || size === 4);
  return isOneNumber ? [{ ...spanOf(rows, "integer", size), endian: style.endian }] : parts;
}

function taggedItemParts(items: readonly Row[], run: Run, style: Style): Part[] {
  const { lead, tagSize, bodies } = run;
  const tagAnchor = anchorAt(lead, tagSize, style);
  const byTag = [...grouped(items, (item) => tagOf(item, run, style.endian))].sort(([a], [b]) => a - b);
  const choiceOn = (head: Cursor, partsOf: (rows: Row[], tag: number) => Part[]): Choice => ({
    part: "choice",
    on: withRole(head.leafFor(tagAnchor), "type", `says what follows, in ${items.length} items`),
    cases: byTag.map(([value, rows]) => ({
      value,
      rows,
      parts: partsOf(cutAll(rows, head.settled), value),
    })),
  });
  if ("fixed" in bodies) {
    const lengthAnchor = anchorAt(tagSize, bodies.fixed, style);
    const head = new Cursor(items, style).settle(tagSize + bodies.fixed, [tagAnchor, lengthAnchor]);
    const length = withRole(head.leafFor(lengthAnchor), "length", "the size of the item's value");
    const otherwise = { length, plus: bodies.length?.plus ?? 0 };
    return [...head.leaves, { ...choiceOn(head, (rows) => valueParts(rows, otherwise, style)), otherwise }];
  }
  const head = new Cursor(items, style).settle(lead + tagSize, [tagAnchor]);
  const sizes = new Map(byTag.map(([tag]) => [tag, (bodies.get(tag) as Body).fixed]));
  const gates = sizes.get(0) === 0 && ![...bodies.values()].some(({ length }) => length) && gatesOf(sizes);
  if (!gates || gates.length < 3)
    return [...head.leaves, choiceOn(head, (rows, tag) => bodyParts(rows, bodies.get(tag) as Body, style))];
  const starts = cutAll(items, head.settled);
  const masks = items.map((item) => byteAt(item, lead));
  return [...head.leaves, ...optionalParts(head.leafFor(tagAnchor) as Leaf, starts, masks, gates, style)];
}

export function runParts(cursor: Cursor, run: Run, lengths: readonly Measure[], explainData: DataExplainer): Part[] {
  const { rows, style } = cursor;
  const walks = rows.map((row) => walk(row, run, style.endian));
  const count = countOf(cursor, run);
  const head = cursor.settle(run.start, count ? [count] : [], lengths);
  const items = walks.flatMap((each) => each.items);
  const item = run.tagSize
    ? taggedItemParts(items, run, style)
    : recordParts(items, run.bodies as Body, style, explainData);
  const { endTag } = run;
  if (endTag !== undefined) {
    const padding = rows.map((row, n) => cut(row, walks[n].end + run.tagSize));
    const rest = padding.some((row) => sizeOf(row) > 0) ? [spanOf(padding, "padding", "rest")] : [];
    return [...headParts(cursor, head, lengths), { part: "list", extent: { endTag }, item }, ...rest];
  }
  const extent = count ? { count: withRole(head.leafFor(count), "count", "counts the items that follow") } : "rest";
  return [...headParts(cursor, head, lengths), { part: "list", extent, item }];
}
