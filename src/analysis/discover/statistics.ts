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

/** Bits per item. */
export function entropy(counts: Iterable<number>, total: number): number {
  let bits = 0;
  for (const count of counts) bits -= (count / total) * Math.log2(count / total);
  return bits;
}

export const magnitude = (value: number): number => Math.log2(Math.abs(value) + 1);

/**
 * The bits per value that the best simple code takes: a table of the values that occur, an even spread over their
 * range, or a spread by order of magnitude.
 */
export function bitsPerValue(values: readonly number[]): number {
  const { length } = values;
  const counts = tallied(values);
  const lowest = Math.min(...counts.keys());
  const even = Math.log2(Math.max(...counts.keys()) - lowest + 1);
  const table = entropy(counts.values(), length) + (counts.size * (even + 1)) / length;
  const classes = values.map((value) => Math.ceil(magnitude(value - Math.max(lowest, 0))) * (value < 0 ? -1 : 1));
  const classCounts = tallied(classes);
  const byMagnitude =
    entropy(classCounts.values(), length) +
    mean(classes.map((each) => Math.max(0, Math.abs(each) - 1))) +
    (3 * classCounts.size) / length;
  return Math.min(even, table, byMagnitude);
}
