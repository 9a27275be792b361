// Tries the schema language's checksums on a place in some messages.
import { CHECKSUMS, type ChecksumName, checksumNamed } from "../../schema/checksums.js";
import { checksumIn } from "../../schema/js/runtime.js";
import type { Endian } from "../../schema/types.js";
import { integerAt, rowOf, type Sample } from "./rows.js";
import { spread, variety } from "./statistics.js";

const ALGORITHMS = Object.keys(CHECKSUMS) as ChecksumName[];
/** A checksum may leave out this many bytes at the start of a message. */
const MAX_SKIPPED = 8;
/** Guesses are tried on messages up to this size, and only a right one on the others. */
const MAX_SIZE_TRIED = 2048;
/** The bits that must agree before chance is ruled out. */
const BITS_NEEDED = 40;

export interface ChecksumPlace {
  /** A negative one counts from the end. */
  readonly offset: number;
  readonly size: number;
}

export interface FoundChecksum extends ChecksumPlace {
  readonly algorithm: ChecksumName;
  readonly endian: Endian;
  /** The low bits of the field that hold it. */
  readonly bits: number;
  readonly from: number;
  /** It covers the bytes up to itself, or up to so many before the end. */
  readonly spared: number | "here";
  readonly seed?: number;
}

function widthOf(algorithm: ChecksumName): number {
  const checksum = checksumNamed(algorithm, true);
  if (checksum.kind === "sum") return checksum.size > 1 ? 8 * checksum.size : 0;
  if (checksum.kind === "crc") return checksum.width;
  return checksum.kind === "fletcher" ? 2 * checksum.width : checksum.kind === "xor" ? 8 : 16;
}

/** What is left when the computed checksum is taken from the one in the message. */
function differenceIn(sample: Sample, found: FoundChecksum, isLittle: boolean): number {
  const { algorithm, size, bits, from, spared, seed } = found;
  const offset = found.offset < 0 ? sample.bytes.length + found.offset : found.offset;
  const to = spared === "here" ? offset : sample.bytes.length - spared;
  const computed = checksumIn(checksumNamed(algorithm, isLittle, seed), sample.bytes, from, to, offset, size);
  const sent = integerAt(rowOf(sample), offset, size, found.endian);
  if (Number.isNaN(computed)) return computed;
  return ((algorithm === "xor" ? sent ^ computed : sent - computed) >>> 0) % 2 ** bits;
}

function* guessesFor({ offset, size }: ChecksumPlace, endian: Endian): Generator<FoundChecksum> {
  const skips = Array.from({ length: MAX_SKIPPED + 1 }, (_, from) => from).filter(
    (from) => offset < 0 || from < offset - 1,
  );
  const ranges: [number, number | "here"][] = skips.map((from) => [from, "here"]);
  if (offset >= 0) ranges.push([offset + size, 0], [0, 0], [offset + size, 4]);
  for (const algorithm of ALGORITHMS.filter((name) => [0, 8 * size].includes(widthOf(name)))) {
    // A CRC is often sent in its own byte order, and a word may keep its top four bits for flags.
    const endians = size > 1 && algorithm.startsWith("crc") ? (["little", "big"] as const) : [endian];
    const widths = size === 4 && !algorithm.startsWith("crc") ? [32, 28] : [8 * size];
    for (const [from, spared] of ranges)
      for (const order of endians)
        for (const bits of widths) yield { offset, size, algorithm, endian: order, bits, from, spared };
  }
}

/** The checksum that is right in every sample, if there is one. `endian` is the protocol's. */
export function findChecksum(
  samples: readonly Sample[],
  place: ChecksumPlace,
  endian: Endian,
): FoundChecksum | undefined {
  const { offset, size } = place;
  if (samples.some(({ bytes }) => bytes.length < (offset < 0 ? 2 - offset : offset + size))) return undefined;
  const some = spread(
    samples.filter(({ bytes }) => bytes.length <= MAX_SIZE_TRIED),
    64,
  );
  const startOf = ({ bytes }: Sample): number => (offset < 0 ? bytes.length + offset : offset);
  const different = [
    ...new Map(some.map((sample) => [integerAt(rowOf(sample), startOf(sample), size, endian), sample])).values(),
  ];
  if ((different.length - 1) * 8 * size < BITS_NEEDED) return undefined;
  const isLittle = endian === "little";
  // A sum over one byte that varies is only a copy of that byte.
  const sumsSeveral = ({ from, spared }: FoundChecksum): boolean => {
    const { length } = different[0].bytes;
    const covered = Array.from(
      { length: spared === "here" ? startOf(different[0]) : length - spared },
      (_, at) => at,
    ).slice(from);
    const varying = covered.filter(
      (at) => variety(different, ({ bytes }) => bytes[at]) > 1 && (at < offset || at >= offset + size),
    );
    const isCopyOf = (at: number): boolean =>
      variety(different, (sample) => (sample.bytes[at] - sample.bytes[startOf(sample)]) & 0xff) === 1;
    return varying.length > size && !varying.some(isCopyOf);
  };
  let seeded: FoundChecksum | undefined;
  for (const guess of guessesFor(place, endian)) {
    const first = differenceIn(different[0], guess, isLittle);
    const isAdded = guess.algorithm === "xor" || CHECKSUMS[guess.algorithm].kind === "sum";
    if (first !== 0 && (!isAdded || seeded)) continue;
    const holdsIn = (sample: Sample): boolean => differenceIn(sample, guess, isLittle) === first;
    if (!different.every(holdsIn) || (isAdded && !sumsSeveral(guess)) || !samples.every(holdsIn)) continue;
    if (first === 0) return guess;
    seeded = { ...guess, seed: first };
  }
  return seeded;
}
