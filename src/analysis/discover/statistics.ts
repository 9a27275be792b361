export function tallied<Item>(items: Iterable<Item>): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

export function sum<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amountOf(item);
  return total;
}

export function share<Item>(items: readonly Item[], test: (item: Item) => boolean): number {
  return sum(items, (item) => Number(test(item))) / (items.length || 1);
}

export function median(values: readonly number[]): number {
  return Float64Array.from(values).sort()[values.length >> 1];
}

/** The first item with the highest score. */
export function best<Item>(items: Iterable<Item>, scoreOf: (item: Item) => number): Item | undefined {
  let winner: Item | undefined;
  let highest = Number.NEGATIVE_INFINITY;
  for (const item of items) {
    const score = scoreOf(item);
    if (score > highest) [winner, highest] = [item, score];
  }
  return winner;
}

export const variety = <Item>(items: readonly Item[], keyOf: (item: Item) => unknown): number =>
  new Set(items.map(keyOf)).size;

/** At most `count` items from all over the list, in their order. The uneven stride never keeps step with a pattern. */
export function spread<Item>(items: readonly Item[], count: number): readonly Item[] {
  if (items.length <= count) return items;
  const stride = items.length / count;
  return Array.from({ length: count }, (_, n) => items[Math.floor(n * stride + ((n * 0.618) % 1) * (stride - 1))]);
}

export const clamp = (value: number, lowest: number, highest: number): number =>
  Math.max(lowest, Math.min(highest, value));

/** What an event of this probability costs to describe. */
export const bitsOf = (probability: number): number => -Math.log2(probability);

/** Strong evidence counts for less than it claims, because real messages are not independent draws. */
export function damped(bits: number, fullUpTo = 4): number {
  const excess = Math.abs(bits) - fullUpTo;
  return excess <= 0 ? bits : Math.sign(bits) * (fullUpTo + 1.5 * Math.log2(1 + excess / 2));
}

/** The bits that a run of values takes in a code that learns them. A value's first use costs `bitsOfNew`. */
export function learningBits(values: readonly number[], bitsOfNew: (value: number) => number): number {
  const counts = new Map<number, number>();
  let bits = 0;
  for (let n = 0; n < values.length; n++) {
    const seen = counts.get(values[n]) ?? 0;
    const novelty = 0.5 + counts.size / 2;
    bits += seen ? bitsOf((seen - 0.5) / (n + 0.5)) : bitsOf(novelty / (n + 0.5)) + bitsOfNew(values[n]);
    counts.set(values[n], seen + 1);
  }
  return bits;
}

/** The bits of a byte that begins a number: programs mostly send small numbers. */
export function leadingByteBits(byte: number): number {
  return LEADING_BYTE_BITS[byte];
}

const LEADING_BYTE_BITS = Array.from({ length: 256 }, (_, byte) => {
  if (byte === 0) return 2;
  return bitsOf(0.7 / (6.1 * byte) + 0.25 / 255 + (byte === 255 ? 0.04 : byte === 128 ? 0.01 : 0));
});

export const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));
