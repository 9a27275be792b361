// Works through rows from left to right. Where their sizes differ, it looks for the reason: text, a count, a mask, a run
// of tagged items or a type. What lies between those has a fixed size, and is cut into fields by its values.

import { grouped } from "../../../schema/grouped.js";
import { byteAt, cut, cutAll, type Row, sizeOf } from "../rows.js";
import { share, sum, variety } from "../statistics.js";
import { textSize } from "../text.js";
import {
  findCountedList,
  findFirstOfTwo,
  findListToEnd,
  findPrefixedText,
  itemsOf,
  type Measure,
  measuresOf,
  type Stretch,
  stretchOf,
} from "./counts.js";
import { type Anchor, Cursor } from "./cursor.js";
import { findMask, gatedSize, type Mask } from "./masks.js";
import { type Choice, type Leaf, type Part, spanOf, valueIn } from "./parts.js";
import {
  dataOf,
  fixedParts,
  headParts,
  isOpaque,
  itemParts,
  MAX_ANALYSED,
  optionalParts,
  payloadOf,
  withRole,
} from "./plain-parts.js";
import { runParts } from "./run-parts.js";
import { countOf, findRun, type Run } from "./runs.js";
import { type EndedText, findEndedText, findTextToEnd } from "./strings.js";
import { commonEnd, findType, findTypeBefore, findTypeOfShortRows, findUsualForm } from "./types.js";

/** Choices inside each other: a type, a subtype, the direction and so on. */
const MAX_CHOICES = 5;
/** A smaller number equals the size of what follows too often by chance. */
const MIN_DATA_SIZE = 200;
/** With more sizes than this and no reason for them, the bytes are a payload. */
const MAX_SIZES = 40;

/** `choices` counts the choices that led here. */
export function explain(cursor: Cursor, choices = 0): Part[] {
  if (cursor.longest <= cursor.settled) return [];
  if (cursor.rows[0].start > MAX_ANALYSED) return [payloadOf(cutAll(cursor.rows, cursor.settled), "rest")];
  const measures = measuresOf(cursor);
  const lengths = measures.filter(({ itemSize }) => itemSize === 1);
  const variable = cursor.isOneSize ? undefined : explainSizes(cursor, measures, choices);
  if (variable) return variable;
  const mayChoose = choices < MAX_CHOICES && cursor.rows.length >= 4;
  const run = findRun(cursor, lengths);
  const type = mayChoose ? (run ? typeAbove(cursor, run) : typeOf(cursor, lengths, choices)) : undefined;
  const byType = type && typeParts(cursor, type, lengths, choices);
  if (byType) return byType;
  if (run)
    return runParts(cursor, run, lengths, (data) =>
      mayChoose && findType(data, [], false) ? explain(data, choices + 1) : undefined,
    );
  return cursor.isOneSize ? oneSizeParts(cursor) : tailParts(cursor, lengths, choices);
}

/** With enough tags, nearly any bytes pass for a run. So a type that comes before one is dealt with first. */
function typeAbove(cursor: Cursor, run: Run): Anchor | undefined {
  const type = findTypeBefore(cursor, run.start) ?? findTypeOfShortRows(cursor);
  return type && type.offset < run.start && type.offset !== countOf(cursor, run)?.offset ? type : undefined;
}

function typeOf(cursor: Cursor, lengths: readonly Measure[], choices: number): Anchor | "direction" | undefined {
  // A few rows with another header can hide a run in the others.
  const form = cursor.isOneSize ? undefined : findUsualForm(cursor);
  const hidden = form && findRun(cursor.among(form.usual), []);
  if (hidden && form.type.offset < hidden.start) return form.type;
  return findType(cursor, lengths, choices > 0) ?? findTypeOfShortRows(cursor);
}

function explainSizes(cursor: Cursor, measures: readonly Measure[], choices: number): Part[] | undefined {
  const stretch = findPrefixedText(cursor) ?? findCountedList(cursor, measures) ?? findFirstOfTwo(cursor);
  const text = findEndedText(cursor);
  if (text && !(stretch && stretch.start <= text.start + 1)) return textParts(cursor, text, measures, choices);
  if (stretch) return stretchParts(cursor, stretch, measures, choices);
  const mask = measures.length === 0 ? findMask(cursor) : undefined;
  return mask && maskParts(cursor, mask, choices);
}

/** A large block of data shows itself by a number before it that is always its size. */
function oneSizeParts(cursor: Cursor): Part[] {
  const { rows, shortest } = cursor;
  const length = cursor.anchors(cursor.settled + 32).findLast((anchor) => {
    const size = shortest - cursor.endOf(anchor);
    return size >= MIN_DATA_SIZE && rows.every((row) => cursor.numberAt(row, anchor) === size);
  });
  if (!length || cursor.endOf(length) < cursor.settled || !cursor.canUse(length)) return fixedParts(cursor);
  return stretchParts(cursor, { ...length, itemSize: 1, start: cursor.endOf(length) }, [], MAX_CHOICES);
}

/** Goes on after a part of varying size, where the rows line up anew. */
function partsAfter({ rows, style }: Cursor, endOf: (row: Row) => number, choices: number): Part[] {
  const rests = rows.map((row) => cut(row, endOf(row)));
  return explain(new Cursor(rests, style), choices);
}

function textParts(cursor: Cursor, { start, width }: EndedText, measures: readonly Measure[], choices: number): Part[] {
  const endOf = (row: Row): number => start + textSize(row, start, width) + width;
  const texts = cursor.rows.map((row) => cut(row, start, endOf(row)));
  return [
    ...headParts(cursor, cursor.settle(start, [], measures), measures),
    spanOf(texts, width === 1 ? "text" : "wide-text", "terminator"),
    ...partsAfter(cursor, endOf, choices),
  ];
}

function stretchParts(cursor: Cursor, stretch: Stretch, measures: readonly Measure[], choices: number): Part[] {
  const { start, itemSize } = stretch;
  const head = cursor.settle(start, [stretch], measures);
  const endOf = (row: Row): number => start + itemSize * cursor.numberAt(row, stretch);
  const stretches = cursor.rows.map((row) => cut(row, start, endOf(row)));
  const values = `at ${variety(stretches, sizeOf)} sizes`;
  const leaf = head.leafFor(stretch);
  const part: Part =
    itemSize === 1
      ? dataOf(
          stretches,
          { length: withRole(leaf, "length", `the size of what follows, ${values}`), plus: 0 },
          cursor.style,
        )
      : {
          part: "list",
          extent: { count: withRole(leaf, "count", `counts items of ${itemSize} bytes, ${values}`) },
          item: itemParts(itemsOf(stretches, itemSize), cursor.style),
        };
  return [...headParts(cursor, head, measures), part, ...partsAfter(cursor, endOf, choices)];
}

function maskParts(cursor: Cursor, { offset, gates, start }: Mask, choices: number): Part[] {
  const { rows, style } = cursor;
  const head = cursor.settle(start, [{ offset }]);
  const starts = cutAll(rows, start);
  const masks = rows.map((row) => byteAt(row, offset));
  return [
    ...head.since(cursor),
    ...optionalParts(head.leafAt(offset) as Leaf, starts, masks, gates, style),
    ...partsAfter(cursor, (row) => start + gatedSize(gates, byteAt(row, offset)), choices),
  ];
}

function choiceOf(
  head: Cursor,
  on: Choice["on"],
  keyOf: (row: Row) => number,
  partsOf: (cursor: Cursor) => Part[],
): Choice {
  const cases = [...grouped(head.rows, keyOf)].sort(([a], [b]) => a - b);
  return {
    part: "choice",
    on,
    cases: cases.map(([value, rows]) => ({ value, rows, parts: partsOf(head.among(rows)) })),
  };
}

function typeParts(
  cursor: Cursor,
  type: Anchor | "direction",
  lengths: readonly Measure[],
  choices: number,
): Part[] | undefined {
  const onward = (next: Cursor): Part[] => explain(next, choices + 1);
  if (type === "direction") {
    const keyOf = (row: Row): number => Number(row.sample.isFromClient);
    const head = cursor.settleThrough(undefined, commonEnd(cursor, keyOf, cursor.settled), lengths);
    if (head.settled === cursor.longest) return undefined;
    return [...headParts(cursor, head, lengths), choiceOf(head, "direction", keyOf, onward)];
  }
  const end = commonEnd(cursor, (row) => byteAt(row, type.offset), Math.max(cursor.settled, type.offset + 1));
  const head = cursor.settleThrough(type, end, lengths);
  if (head.settled === cursor.longest) return undefined;
  const leaf = head.leafAt(type.offset) as Leaf;
  const choice = choiceOf(head, leaf, (row) => valueIn(row, leaf), onward);
  withRole(leaf, "type", `its ${choice.cases.length} values go with different layouts`);
  return [...headParts(cursor, head, lengths), choice];
}

/** Nothing says why the sizes differ. The rows end in text, in items, in a payload, or in a layout for each size. */
function tailParts(cursor: Cursor, lengths: readonly Measure[], choices: number): Part[] {
  const { rows, settled, shortest, style } = cursor;
  const textStart = lengths.length ? undefined : findTextToEnd(cursor);
  if (textStart !== undefined)
    return [...cursor.settle(textStart).since(cursor), payloadOf(cutAll(rows, textStart), "rest")];
  const list = findListToEnd(cursor);
  if (list) {
    const item = itemParts(itemsOf(cutAll(rows, list.start), list.itemSize), style);
    return [
      ...headParts(cursor, cursor.settle(list.start, [], lengths), lengths),
      { part: "list", extent: "rest", item },
    ];
  }
  const sizes = variety(rows, sizeOf);
  const head = cursor.settleThrough(undefined, commonEnd(cursor, sizeOf, settled), lengths);
  const tails = cutAll(rows, head.settled);
  const isTooMuch = sizes > MAX_SIZES || sum(new Set(tails.map(sizeOf)), Number) > 2 * MAX_ANALYSED;
  const isPayload = isTooMuch || (sizes > 2 && isOpaque(tails));
  const stretch = lengths.length ? stretchOf(cursor, lengths[lengths.length - 1]) : undefined;
  if (stretch && (isPayload || stretch.start >= head.settled))
    return stretchParts(cursor, stretch, lengths, MAX_CHOICES);
  // A few short messages, such as bare acknowledgements, hide whatever lies past their end.
  const mayHide =
    !stretch && sizes > 2 && shortest - settled < 16 && share(rows, (row) => sizeOf(row) > shortest) >= 0.7;
  const isHidden = mayHide && choices < MAX_CHOICES && !isOpaque(tails);
  const tail = isHidden ? shortestApart(head, choices) : isPayload ? payloadOf(tails, "rest") : eachSizeApart(head);
  return [...headParts(cursor, head, lengths), tail];
}

function shortestApart(head: Cursor, choices: number): Choice {
  const keyOf = (row: Row): number => Math.min(sizeOf(row), head.shortest + 1) - head.settled;
  const [short, long] = choiceOf(head, "size", keyOf, (next) => explain(next, choices + 1)).cases;
  return { part: "choice", on: "size", cases: [short, { ...long, isOrMore: true }] };
}

function eachSizeApart(head: Cursor): Choice {
  const bytesLeft = (row: Row): number => sizeOf(row) - head.settled;
  return choiceOf(head, "size", bytesLeft, (same) => (same.longest > same.settled ? oneSizeParts(same) : []));
}
