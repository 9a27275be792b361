import type { Packet } from "./packet.js";

// The ports, and two IPv6 addresses.
const MAX_WORDS = 9;

/** Two ends as a few integers, the same whichever of them sends. One key is reused for every lookup. */
export class FlowKey {
  readonly words = new Int32Array(MAX_WORDS);
  length = 0;
  /** Which of the two ends sent the packet: 0 or 1. */
  side = 0;

  loadPacket(packet: Packet): void {
    this.load(
      packet.view,
      packet.sourceAt,
      packet.destinationAt,
      packet.addressSize,
      packet.sourcePort,
      packet.destinationPort,
    );
  }

  /** `size` is a multiple of 4, at most 16. */
  load(
    view: DataView,
    sourceAt: number,
    destinationAt: number,
    size: number,
    sourcePort: number,
    destinationPort: number,
  ): void {
    let order = sourcePort - destinationPort;
    for (let at = 0; order === 0 && at < size; at += 2) {
      order = view.getUint16(sourceAt + at) - view.getUint16(destinationAt + at);
    }
    const side = order > 0 ? 1 : 0;
    const { words } = this;
    words[0] = side ? (destinationPort << 16) | sourcePort : (sourcePort << 16) | destinationPort;
    let length = 1;
    for (let at = 0; at < size; at += 4) {
      words[length + side] = view.getInt32(sourceAt + at);
      words[length + 1 - side] = view.getInt32(destinationAt + at);
      length += 2;
    }
    this.length = length;
    this.side = side;
  }
}

interface Entry<Value> {
  readonly words: number[];
  value: Value;
  next: Entry<Value> | undefined;
}

/** A hash table on FlowKey, which spares a string per packet. Its owner bounds it, with `retain`. */
export class FlowTable<Value> {
  private readonly buckets = new Map<number, Entry<Value>>();
  private readonly seed = (Math.random() * 2 ** 32) | 0;
  private last: Entry<Value> | undefined;
  size = 0;

  get(key: FlowKey): Value | undefined {
    return this.find(key)?.value;
  }

  set(key: FlowKey, value: Value): void {
    const entry = this.find(key);
    if (entry) {
      entry.value = value;
      return;
    }
    const words = new Array<number>(key.length);
    for (let n = 0; n < key.length; n++) words[n] = key.words[n];
    const bucket = this.bucketOf(key);
    this.buckets.set(bucket, { words, value, next: this.buckets.get(bucket) });
    this.size++;
  }

  values(): Value[] {
    const values: Value[] = [];
    for (const first of this.buckets.values()) {
      for (let entry: Entry<Value> | undefined = first; entry; entry = entry.next) values.push(entry.value);
    }
    return values;
  }

  /** Removes every value that `keep` refuses. */
  retain(keep: (value: Value) => boolean): void {
    this.last = undefined;
    for (const [bucket, first] of this.buckets) {
      let kept: Entry<Value> | undefined;
      for (let entry: Entry<Value> | undefined = first; entry; ) {
        const next: Entry<Value> | undefined = entry.next;
        if (keep(entry.value)) {
          entry.next = kept;
          kept = entry;
        } else this.size--;
        entry = next;
      }
      if (kept) this.buckets.set(bucket, kept);
      else this.buckets.delete(bucket);
    }
  }

  private find(key: FlowKey): Entry<Value> | undefined {
    if (this.last && matches(this.last.words, key)) return this.last;
    let entry = this.buckets.get(this.bucketOf(key));
    while (entry && !matches(entry.words, key)) entry = entry.next;
    if (entry) this.last = entry;
    return entry;
  }

  private bucketOf({ words, length }: FlowKey): number {
    let hash = this.seed;
    for (let n = 0; n < length; n++) {
      hash = Math.imul(hash ^ words[n], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash >> 2;
  }
}

function matches(words: readonly number[], key: FlowKey): boolean {
  if (words.length !== key.length) return false;
  for (let n = 0; n < words.length; n++) if (words[n] !== key.words[n]) return false;
  return true;
}
