// Finds a byte whose bits say which fields follow.

import { grouped } from "../../../schema/grouped.js";
import { byteAt, cut, cutAll, type Row, sizeOf } from "../rows.js";
import { best, sum, variety } from "../statistics.js";
import { columnBits } from "./cost.js";
import type { Anchor, Cursor } from "./cursor.js";

const REACH = 32;
const BITS = [0, 1, 2, 3, 4, 5, 6, 7];

/** The bytes that each bit brings, in the order in which they come. */
export type Gates = readonly { readonly bit: number; readonly size: number }[];

export interface Mask extends Anchor {
  readonly gates: Gates;
  readonly start: number;
}

export const gatedSize = (gates: Gates, mask: number): number =>
  sum(gates, ({ bit, size }) => size * ((mask >> bit) & 1));

/** The gates that give each mask its size, but for a constant. Two masks that differ in one new bit give its size. */
export function gatesOf(sizes: ReadonlyMap<number, number>): Gates | undefined {
  const gates: { bit: number; size: number }[] = [];
  const unexplained = (mask: number): number => (sizes.get(mask) as number) - gatedSize(gates, mask);
  const masks = [...sizes.keys()];
  let unknownBits = 255;
  for (const bit of [...BITS, ...BITS]) {
    const differsByIt = (one: number, other: number): boolean => ((one ^ other) & unknownBits) === 1 << bit;
    const set = masks.find((one) => (one >> bit) & 1 && masks.some((other) => differsByIt(one, other)));
    if (set === undefined) continue;
    gates.push({ bit, size: unexplained(set) - unexplained(masks.find((other) => differsByIt(set, other)) as number) });
    unknownBits &= ~(1 << bit);
  }
  const isSound = gates.every(({ size }) => size >= 0) && new Set(masks.map(unexplained)).size === 1;
  return isSound ? gates.filter(({ size }) => size > 0).sort((a, b) => a.bit - b.bit) : undefined;
}

/** The bytes that each gate lets in. `starts` are lined up at the first gated byte, and `masks` go with them. */
export function gatedRows(starts: readonly Row[], masks: readonly number[], gates: Gates): Row[][] {
  return gates.map(({ bit, size }, index) =>
    starts.flatMap((row, n) => {
      const offset = gatedSize(gates.slice(0, index), masks[n]);
      return (masks[n] >> bit) & 1 ? [cut(row, offset, offset + size)] : [];
    }),
  );
}

function maskBits(rows: readonly Row[], { offset, gates, start }: Mask): number {
  const masks = rows.map((row) => byteAt(row, offset));
  const starts = cutAll(rows, start);
  return (
    columnBits(cutAll(rows, 0, start)) +
    sum(gatedRows(starts, masks, gates), columnBits) +
    columnBits(starts.map((row, n) => cut(row, gatedSize(gates, masks[n]))))
  );
}

export function findMask(cursor: Cursor): Mask | undefined {
  const { rows, examples, settled, shortest } = cursor;
  for (let offset = 0; offset < Math.min(shortest, settled + REACH); offset++) {
    const byMask = grouped(rows, (row) => byteAt(row, offset));
    if ([...byMask.values()].some((same) => same.some((row) => sizeOf(row) !== sizeOf(same[0])))) continue;
    const gates = gatesOf(new Map([...byMask].map(([mask, [row]]) => [mask, sizeOf(row)])));
    // Any few sizes can be put down to bits. It takes further masks that bear them out.
    if (!gates || gates.length < 2 || !cursor.canUse({ offset })) continue;
    const gateBits = sum(gates, ({ bit }) => 1 << bit);
    if (variety([...byMask.keys()], (mask) => mask & gateBits) < gates.length + 2 || variety(rows, sizeOf) < 3)
      continue;
    const earliest = Math.max(settled, offset + 1);
    const fixed = sizeOf(rows[0]) - gatedSize(gates, byteAt(rows[0], offset));
    const candidates = [gates, gates.toReversed()].flatMap((order) =>
      Array.from({ length: Math.min(REACH, fixed - earliest + 1) }, (_, n) => ({
        offset,
        gates: order,
        start: earliest + n,
      })),
    );
    if (candidates.length) return best(candidates, (mask) => -maskBits(examples, mask));
  }
  return undefined;
}
