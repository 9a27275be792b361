import type { Packet } from "./packet.js";

// The ports, and two IPv6 addresses.
const MAX_WORDS = 9;
const BUCKETS = 8192;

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
  readonly bucket: number;
  value: Value;
  next: Entry<Value> | undefined;
}

/** A hash table on FlowKey, which spares a string per packet. Its owner bounds it, with `retain`. */
export class FlowTable<Value> {
  private readonly buckets = new Array<Entry<Value> | undefined>(BUCKETS).fill(undefined);
  private entries: Entry<Value>[] = [];
  private readonly seed = (Math.random() * 2 ** 32) | 0;

  get size(): number {
    return this.entries.length;
  }

  get(key: FlowKey): Value | undefined {
    return this.find(key)?.value;
  }

  set(key: FlowKey, value: Value): void {
    const known = this.find(key);
    if (known) {
      known.value = value;
      return;
    }
    const words = new Array<number>(key.length);
    for (let n = 0; n < key.length; n++) words[n] = key.words[n];
    this.link({ words, bucket: this.bucketOf(key), value, next: undefined });
  }

  values(): Value[] {
    return this.entries.map((entry) => entry.value);
  }

  /** Removes every value that `keep` refuses. */
  retain(keep: (value: Value) => boolean): void {
    const { entries } = this;
    this.entries = [];
    for (const entry of entries) this.buckets[entry.bucket] = undefined;
    for (const entry of entries) if (keep(entry.value)) this.link(entry);
  }

  private link(entry: Entry<Value>): void {
    entry.next = this.buckets[entry.bucket];
    this.buckets[entry.bucket] = entry;
    this.entries.push(entry);
  }

  private find(key: FlowKey): Entry<Value> | undefined {
    let entry = this.buckets[this.bucketOf(key)];
    while (entry !== undefined && !matches(entry.words, key)) entry = entry.next;
    return entry;
  }

  private bucketOf({ words, length }: FlowKey): number {
    let hash = this.seed;
    for (let n = 0; n < length; n++) {
      hash = Math.imul(hash ^ words[n], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash & (BUCKETS - 1);
  }
}

function matches(words: readonly number[], key: FlowKey): boolean {
  if (words.length !== key.length) return false;
  for (let n = 0; n < words.length; n++) if (words[n] !== key.words[n]) return false;
  return true;
}
