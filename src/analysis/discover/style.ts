// Works out the habits that hold for a whole protocol: its byte order, and how it packs fields.

import { grouped } from "../../schema/grouped.js";
import type { Endian } from "../../schema/types.js";
import { Block } from "./fields/block.js";
import { PACKINGS, type Packing } from "./fields/priors.js";
import { type Style, segment } from "./fields/segmentation.js";
import { integerAt, positionOf, type Row, rowOf, type Sample, sizeOf } from "./rows.js";
import { clamp, damped, sum } from "./statistics.js";
import { type Leaf, type Part, partListsOf } from "./structure/parts.js";

const BLOCKS_READ = 16;
const BYTES_READ = 96;
/** By how many bits one byte order must fit better: to count as shown, and to be beyond doubt. */
const BITS_TO_SHOW = 2;
const BITS_TO_SETTLE = 10;

export interface Habits {
  /** The byte order of the protocol's known fields. It is obeyed. */
  readonly endian?: Endian;
  /** The byte order that a schema with no fields names, as every schema must. It holds unless the values show the other. */
  readonly likelyEndian?: Endian;
  /** The protocol's known fields all have 32 bits. */
  readonly isInWords?: boolean;
  /** A number that is known to give the size of a message. */
  readonly length?: { readonly offset: number; readonly size: number; readonly endian: Endian };
}

interface Stretch {
  readonly rows: readonly Row[];
  readonly from: number;
  readonly to: number;
}

type Fit = Readonly<Record<Packing, number>>;

/** How well each packing fits each of the commonest stretches. */
function fitsOf(stretches: readonly Stretch[], style: Style): Fit[] {
  return stretches
    .filter(({ from, to }) => to - from > 1)
    .sort((a, b) => b.rows.length - a.rows.length)
    .slice(0, BLOCKS_READ)
    .map(({ rows, from, to }) => {
      const block = new Block(rows, from, Math.min(to - from, BYTES_READ));
      return segment(block, style, { position: positionOf(rows, from) }).fit;
    });
}

/** The runs of fixed fields in a structure. Their ends are sure, which makes a small number show its byte order. */
function stretchesOf(parts: readonly Part[]): Stretch[] {
  return partListsOf(parts).flatMap((list) => {
    const fixed = list.filter((part): part is Leaf => part.part === "leaf" && typeof part.extent === "number");
    return [...grouped(fixed, ({ rows }) => rows)].map(([rows, leaves]) => {
      const last = leaves[leaves.length - 1];
      return { rows, from: leaves[0].offset, to: last.offset + (last.extent as number) };
    });
  });
}

/** The bits by which little-endian fits better. No one stretch has much of a say, nor has alignment. */
function leadOfLittle(stretches: readonly Stretch[], packings: Fit): number {
  const [little, big] = (["little", "big"] as const).map((endian) => fitsOf(stretches, { endian, packings }));
  const byAlignment = ({ packed, aligned, words }: Fit): number => clamp(Math.max(aligned, words) - packed, -1, 3);
  return sum(
    little.keys(),
    (n) => damped(little[n].packed - big[n].packed, 8) + byAlignment(little[n]) - byAlignment(big[n]),
  );
}

/** A long message that holds its own size shows the byte order at once. */
function leadInSizes(bySize: readonly Stretch[]): number {
  const holdsSize = ({ rows: [row], to }: Stretch, endian: Endian): boolean =>
    Array.from({ length: 24 }, (_, at) => at).some((at) => [to, to - at - 2].includes(integerAt(row, at, 2, endian)));
  const long = bySize.filter(({ to }) => to > 280);
  return damped(
    sum(long, (same) => 8 * (Number(holdsSize(same, "little")) - Number(holdsSize(same, "big")))),
    8,
  );
}

function styleFor(endian: Endian, bySize: readonly Stretch[], usual: Fit): Style {
  const fits = fitsOf(bySize, { endian, packings: usual });
  const totals = PACKINGS.map((packing) => usual[packing] + sum(fits, (fit) => fit[packing]));
  const [packed, aligned, words] = PACKINGS.map(
    (packing, n) => clamp(totals[n] - Math.max(...totals), -4, 0) + usual[packing] / 2,
  );
  return { endian, packings: { packed, aligned, words } };
}

/**
 * The byte order shows best in a structure, and it takes a byte order to find one. So `infer` is given the likelier
 * order, and unless its result bears that out, the other one too.
 */
export function styleOf<Found extends { readonly parts: readonly Part[] }>(
  samples: readonly Sample[],
  habits: Habits,
  infer: (style: Style) => Found,
): Found & { style: Style; isEndianShown: boolean } {
  const usual: Fit = habits.isInWords ? { packed: -8, aligned: -4, words: 0 } : { packed: 0, aligned: 0, words: -2 };
  const bySize = [...grouped(samples.map(rowOf), sizeOf)].map(([to, rows]) => ({ rows, from: 0, to }));
  const attempt = (endian: Endian): Found & { style: Style; lead: number } => {
    const style = styleFor(endian, bySize, usual);
    const found = infer(style);
    return { ...found, style, lead: leadOfLittle(stretchesOf(found.parts), usual) + leadInSizes(bySize) };
  };
  const expected = habits.endian ?? habits.likelyEndian;
  const sign = expected === "big" ? -1 : 1;
  const first = attempt(expected ?? "little");
  if (habits.endian || sign * first.lead >= BITS_TO_SETTLE)
    return { ...first, isEndianShown: sign * first.lead >= BITS_TO_SHOW };
  const second = attempt(sign > 0 ? "big" : "little");
  const lead = (sign * (first.lead + second.lead)) / 2;
  if (lead < (expected ? -BITS_TO_SHOW : 0)) return { ...second, isEndianShown: -lead >= BITS_TO_SHOW };
  return { ...first, isEndianShown: lead >= BITS_TO_SHOW };
}
