/** Subjects, such as pods or flows, that one analysis follows at once. */
const MAX_SUBJECTS = 4096;

/** A map that makes its own values, and when full forgets the oldest. */
export class BoundedMap<Key, Value, Details extends unknown[] = []> extends Map<Key, Value> {
  constructor(private readonly make: (key: Key, ...details: Details) => Value) {
    super();
  }

  obtain(key: Key, ...details: Details): Value {
    let value = this.get(key);
    if (value === undefined) {
      // A quarter at a time, because finding the oldest key of a Map with many deletions is slow.
      if (this.size >= MAX_SUBJECTS) for (const old of [...this.keys()].slice(0, MAX_SUBJECTS / 4)) this.delete(old);
      value = this.make(key, ...details);
      this.set(key, value);
    }
    return value;
  }
}
