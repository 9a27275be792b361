export function tallied<Item>(items: readonly Item[]): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function share<Item>(items: readonly Item[], test: (item: Item) => boolean): number {
  return items.filter(test).length / items.length;
}

export const magnitude = (value: number): number => Math.log2(Math.abs(value) + 1);

/** One logarithm serves many values, as that of their product. */
export function meanMagnitude(values: Float64Array): number {
  let sum = 0;
  let product = 1;
  for (let n = 0; n < values.length; n++) {
    const value = values[n];
    product *= Math.abs(value) + 1;
    if (product < 1e250) continue;
    sum += Math.log2(product);
    product = 1;
  }
  return (sum + Math.log2(product)) / values.length;
}

/** Counts up to 2,048 values of 32 bits. A body is read in millions of ways, and a Map for each is too slow. */
class Tally {
  private static readonly SLOTS = 4096;
  private readonly keys = new Int32Array(Tally.SLOTS);
  private readonly counts = new Int32Array(Tally.SLOTS);
  private readonly usedSlots = new Int32Array(Tally.SLOTS);
  private distinct = 0;

  add(value: number): void {
    const { keys, counts } = this;
    const key = value | 0;
    let slot = Math.imul(key, 0x9e3779b1) >>> 20;
    while (counts[slot] > 0 && keys[slot] !== key) slot = (slot + 1) % Tally.SLOTS;
    if (counts[slot]++ === 0) this.usedSlots[this.distinct++] = slot;
    keys[slot] = key;
  }

  /** The bits per value of a code for them, with a table that takes `bitsPerEntry`. This empties the tally. */
  takeBits(total: number, bitsPerEntry: number): number {
    let bits = total * Math.log2(total) + this.distinct * bitsPerEntry;
    while (this.distinct > 0) {
      const slot = this.usedSlots[--this.distinct];
      const count = this.counts[slot];
      if (count > 1) bits -= count * Math.log2(count);
      this.counts[slot] = 0;
    }
    return bits / total;
  }
}

const tally = new Tally();

/**
 * The bits per value that the best simple code takes: a table of the values that occur, an even spread over their
 * range, or a spread by order of magnitude.
 */
export function bitsPerValue(values: Float64Array): number {
  const { length } = values;
  let lowest = values[0];
  let highest = lowest;
  for (let n = 0; n < values.length; n++) {
    const value = values[n];
    if (value < lowest) lowest = value;
    if (value > highest) highest = value;
  }
  if (lowest === highest) return 0;
  const even = Math.log2(highest - lowest + 1);
  for (let n = 0; n < length; n++) tally.add(values[n]);
  const table = tally.takeBits(length, even + 1);
  let bitsWithinOrders = 0;
  for (let n = 0; n < values.length; n++) {
    const value = values[n];
    const order = 32 - Math.clz32(Math.abs(value - Math.max(lowest, 0)));
    tally.add(value < 0 ? -order : order);
    bitsWithinOrders += Math.max(0, order - 1);
  }
  return Math.min(even, table, tally.takeBits(length, 3) + bitsWithinOrders / length);
}
