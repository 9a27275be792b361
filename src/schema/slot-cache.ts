const SLOTS = 1024;

/**
 * A cache by `id`, for flows or message types, several times faster than a Map. Keys whose IDs share a slot evict each
 * other, and `compute` then runs again, so state that must last belongs in a Map behind it.
 */
export class SlotCache<Key extends { readonly id: number }, Value> {
  private readonly keys = new Array<Key | undefined>(SLOTS).fill(undefined);
  private readonly values = new Array<Value | undefined>(SLOTS).fill(undefined);

  constructor(private readonly compute: (key: Key) => Value) {}

  get(key: Key): Value {
    const slot = key.id & (SLOTS - 1);
    if (this.keys[slot] !== key) {
      this.values[slot] = this.compute(key);
      this.keys[slot] = key;
    }
    return this.values[slot] as Value;
  }

  clear(): void {
    this.keys.fill(undefined);
  }
}
