// A seam lies between two neighbouring bytes. This weighs whether the lower byte belongs to the same number as the
// bytes above it, or begins a number of its own. Positive bits speak for one number.
import { damped, leadingByteBits, learningBits, sum } from "../statistics.js";
import type { Block } from "./block.js";

const { log2, min, max, abs } = Math;

/** Numbers such as 0x0100 are common enough; a low byte that stays 0 under a changing high byte is rarer. */
const ROUND_CONSTANT_BITS = -2.5;
const ROUND_VARIABLE_BITS = -5;

/** The bits of some values of a byte that begins a number, by the simplest spread that fits them. */
function leadingBits(bytes: readonly number[]): number {
  const count = bytes.length;
  if (count === 1) return leadingByteBits(bytes[0]);
  const [lowest, highest] = [min(...bytes), max(...bytes)];
  const reach = max(...bytes.map((byte) => min(byte, 256 - byte)));
  const range = highest - lowest + 1;
  return min(
    count * log2(highest + 1) + 3,
    count * log2(2 * reach + 1) + 5,
    count * log2(range) + 3 + max(1, leadingByteBits(highest) - log2(range)),
    sum(bytes, leadingByteBits) + 1,
    learningBits(bytes, leadingByteBits) + 1,
  );
}

/**
 * The bits of the low bytes that go with one value of the high bytes, if they form a number. Its low byte is then
 * noise, except at the ends of the number's range.
 */
function lowByteBits(high: number, lowsByHigh: ReadonlyMap<number, readonly number[]>): number {
  const lows = lowsByHigh.get(high) as number[];
  const [below, above] = [lowsByHigh.get(high - 1), lowsByHigh.get(high + 1)];
  const count = lows.length;
  const [lowest, highest] = [min(...lows), max(...lows)];
  const range = highest - lowest + 1;
  let bits = 8 * count;
  if (high === 0) bits = min(bits, leadingBits(lows) + (above ? 3 : 0));
  if (high === -1) bits = min(bits, leadingBits(lows.map((low) => (256 - low) & 255 || 255)));
  if (below && max(...below) >= 192) bits = min(bits, count * log2(highest + 1) + (above ? 6 : 2.5));
  if (above && min(...above) < 64) bits = min(bits, count * log2(256 - lowest) + (below ? 6 : 2.5));
  if (count > 1 && !below && !above) bits = min(bits, count * log2(range) + log2(256 / range) + 3);
  return bits;
}

/** The bytes above a seam as one signed number, for every row. `step` leads from a byte to the next higher one. */
function highsOf(columns: readonly Uint8Array[], low: number, step: number, depth: number): Int32Array {
  const highs = Int32Array.from(new Int8Array(columns[low + depth * step].buffer));
  for (let level = depth - 1; level > 0; level--) {
    const column = columns[low + level * step];
    for (let n = 0; n < highs.length; n++) highs[n] = highs[n] * 256 + column[n];
  }
  return highs;
}

/** From the values alone. Each pair of values counts once, however often it is sent. */
function valueEvidence(block: Block, low: number, highs: Int32Array): number {
  const column = block.columns[low];
  const lowsByHigh = new Map<number, number[]>();
  const lows: number[] = [];
  for (let n = 0; n < highs.length; n++) {
    const known = lowsByHigh.get(highs[n]) ?? [];
    if (known.includes(column[n])) continue;
    known.push(column[n]);
    lowsByHigh.set(highs[n], known);
    lows.push(column[n]);
  }
  if (block.isZero(low)) return lowsByHigh.size === 1 ? ROUND_CONSTANT_BITS : ROUND_VARIABLE_BITS;
  // Values that are all multiples of 8, say, are 3 bits less noisy.
  const usedBits = lows.reduce((bits, byte) => bits | byte);
  const unusedBits = lows.length > 2 ? log2(usedBits & -usedBits) : 0;
  const together = sum(lowsByHigh.keys(), (high) => lowByteBits(high, lowsByHigh));
  const asMultiples = lows.length * (8 - unusedBits) + 3;
  const apart = min(leadingBits(lows), asMultiples + 3);
  const bits = apart - min(together, asMultiples);
  if (lowsByHigh.size === 1) return lows.length === 1 ? bits + 0.5 : min(1.5, lows.length > 32 ? bits + 0.5 : bits - 1);
  const changeTogether = lows.length === lowsByHigh.size && lows.length === block.values[low].length;
  // Bytes that only ever change at the same moments are one field, unless it is just the sender that changes.
  if (changeTogether && highs.length >= 4 * lows.length && !block.goesWithSender(low)) return bits + 3;
  // Real numbers dwell on some values, so their low bytes are never perfect noise.
  const forNoise = lows.length > 32 ? 5 : 3;
  return bits < forNoise ? min(forNoise, bits + 0.4 * max(0, lows.length - 8)) : bits;
}

/** From one message to the next: a slowly moving low byte carries into its high bytes, and only then do they change. */
function carryEvidence(block: Block, low: number, step: number, depth: number): number {
  const [before, after] = [block.before[low], block.after[low]];
  const [highsBefore, highsAfter] = [block.before, block.after].map((columns) => highsOf(columns, low, step, depth));
  let [changes, carries, breaks, slow] = [0, 0, 0, 0];
  for (let n = 0; n < before.length; n++) {
    const lowStep = ((after[n] - before[n]) << 24) >> 24;
    const highStep = highsAfter[n] - highsBefore[n];
    if (lowStep === 0 && highStep === 0) continue;
    changes++;
    if (abs(lowStep) > 24) continue;
    slow++;
    if (256 * highStep + after[n] - before[n] !== lowStep) breaks++;
    else if (highStep !== 0) carries++;
  }
  if (slow < 0.6 * changes) return 0;
  // When the number jumps, its low byte lands near the old value by chance one time in five.
  return 5 * carries - 3 * max(0, breaks - 0.3 * (changes - slow));
}

/** The evidence that the byte at `low` forms one number with the `depth` bytes above it. */
export function seamEvidence(block: Block, low: number, step: 1 | -1, depth: number): number {
  const values = damped(valueEvidence(block, low, highsOf(block.columns, low, step, depth)));
  return block.isConstant(low) ? values : values + damped(carryEvidence(block, low, step, depth));
}
