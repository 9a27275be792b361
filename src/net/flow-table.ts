import type { Packet } from "./packet.js";

// The ports, and two IPv6 addresses.
const MAX_WORDS = 9;
const BUCKET_BITS = 13;
/** Odd, and random so that no capture can be made to fill one bucket. */
const MULTIPLIER = (Math.random() * 2 ** 32) | 0x40000001;
const UNSETTLED = 2;

/** Two ends as a few integers, the same whichever of them sends. One key is reused for every lookup. */
export class FlowKey {
  readonly words = new Int32Array(MAX_WORDS);
  length = 0;
  bucket = 0;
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
    const { words } = this;
    // Which end is first is settled by the first word that differs; until then the order does not matter.
    let side = sourcePort === destinationPort ? UNSETTLED : sourcePort > destinationPort ? 1 : 0;
    words[0] = side === 1 ? (destinationPort << 16) | sourcePort : (sourcePort << 16) | destinationPort;
    let sum = words[0];
    let length = 1;
    for (let at = 0; at < size; at += 4) {
      const source = view.getInt32(sourceAt + at, true);
      const destination = view.getInt32(destinationAt + at, true);
      if (side === UNSETTLED && source !== destination) side = source > destination ? 1 : 0;
      const first = side === 1 ? destination : source;
      const second = side === 1 ? source : destination;
      words[length++] = first;
      words[length++] = second;
      sum = Math.imul(sum ^ (sum >>> 16) ^ first, MULTIPLIER) ^ second;
    }
    this.bucket = Math.imul(sum ^ (sum >>> 16), MULTIPLIER) >>> (32 - BUCKET_BITS);
    this.length = length;
    this.side = side & 1;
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
  private readonly buckets = new Array<Entry<Value> | undefined>(1 << BUCKET_BITS).fill(undefined);
  private entries: Entry<Value>[] = [];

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
    this.link({ words, bucket: key.bucket, value, next: undefined });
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
    let entry = this.buckets[key.bucket];
    while (entry !== undefined && !matches(entry.words, key)) entry = entry.next;
    return entry;
  }
}

function matches(words: readonly number[], key: FlowKey): boolean {
  if (words.length !== key.length) return false;
  for (let n = 0; n < words.length; n++) if (words[n] !== key.words[n]) return false;
  return true;
}
