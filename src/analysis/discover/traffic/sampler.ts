import type { Moment } from "../../../capture/frame.js";
import { grouped } from "../../../schema/grouped.js";
import type { Values } from "../../../schema/types.js";
import type { Sample } from "../rows.js";

/** What is kept of one group's small messages, and of its bulky ones. */
export const MAX_SAMPLES = 2048;
const MAX_BYTES = 192 * 1024;
/** What is kept of all groups together. A sample takes about `SAMPLE_OVERHEAD` bytes beside its own. */
const MAX_TOTAL_BYTES = 6 << 20;
const SAMPLE_OVERHEAD = 600;
/** Counters and replies show only in messages that follow each other, so those are kept in bursts. */
const BURST = 32;
/** A rare message mostly has a rare size. The first few of each size are kept, whatever burst they fall in. */
const KEPT_PER_SIZE = 3;
const MAX_SIZES = 128;
/** Or it has a rare type, which is among its first bytes. A byte with more values than `MAX_TYPES` is no type. */
const TYPE_REACH = 6;
const MAX_TYPES = 48;
/** From this size, messages are sampled apart, so that a download does not crowd out all else. */
const BULKY_SIZE = 512;

export interface Seen extends Sample {
  readonly id: number;
  readonly moment: Moment;
  /** The message before it in the conversation: the name of a known one, or the `id` of an unknown one. */
  readonly follows?: string | number;
  /** Under a known header: the bytes of the message that are not its body, and the header's length field. */
  readonly overhead?: number;
  readonly length?: Values;
  /** A name that the engine has inferred for it. */
  readonly knownAs?: string;
}

/** Shared by all samplers of a capture. */
export class Budget {
  used = 0;

  get isSpent(): boolean {
    return this.used > MAX_TOTAL_BYTES;
  }
}

/** Tells the first messages of each size and type. */
class Rarities {
  private readonly bySize = new Map<number, number>();
  /** For each of the first bytes, the values that it has had. */
  private readonly values: Set<number>[] = [];

  constructor(private readonly typeReach: number) {}

  isRare(bytes: Uint8Array, start: number, end: number): boolean {
    const { bySize, values } = this;
    if ((bySize.get(end - start) ?? (bySize.size < MAX_SIZES ? 0 : KEPT_PER_SIZE)) < KEPT_PER_SIZE) return true;
    for (let at = 0; at < values.length && start + at < end; at++)
      if (values[at].size < MAX_TYPES && !values[at].has(bytes[start + at])) return true;
    return false;
  }

  add(bytes: Uint8Array): void {
    const { bySize, values } = this;
    if (bySize.has(bytes.length) || bySize.size < MAX_SIZES)
      bySize.set(bytes.length, (bySize.get(bytes.length) ?? 0) + 1);
    for (const [at, byte] of bytes.subarray(0, this.typeReach).entries()) {
      values[at] ??= new Set();
      values[at].add(byte);
    }
  }
}

/** The small messages of a sampler, or the bulky ones. */
class Stratum {
  /** How many messages it stands for, and how many it holds. */
  count = 0;
  size = 0;
  bytes = 0;
  /** Every this many bursts, one is kept. */
  stride = 1;

  /** It takes no more once `maxUsed` of the budget is gone. */
  constructor(
    readonly rarities: Rarities,
    readonly maxUsed: number,
  ) {}
}

interface Kept {
  readonly sample: Seen;
  readonly stratum: Stratum;
  /** Undefined for one that is kept for being rare. */
  readonly burst: number | undefined;
}

/** Keeps a bounded choice of any number of messages. */
export class Sampler {
  private offered = 0;
  private kept: Kept[] = [];
  private readonly small = new Stratum(new Rarities(TYPE_REACH), MAX_TOTAL_BYTES);
  private readonly bulky = new Stratum(new Rarities(0), 0.75 * MAX_TOTAL_BYTES);

  constructor(private readonly budget: Budget) {}

  /** How many messages there were. */
  get count(): number {
    return Math.round(this.small.count + this.bulky.count);
  }

  /** How many are kept. */
  get size(): number {
    return this.kept.length;
  }

  get samples(): Seen[] {
    return this.kept.map(({ sample }) => sample);
  }

  /** How many messages each sample stands for. */
  get weights(): Map<Sample, number> {
    const weights = new Map<Sample, number>();
    for (const [{ count }, kept] of grouped(this.kept, ({ stratum }) => stratum)) {
      const inBursts = kept.filter(({ burst }) => burst !== undefined).length;
      const weight = (count - kept.length + inBursts) / inBursts;
      const rareWeight = inBursts ? 1 : count / kept.length;
      for (const { sample, burst } of kept) weights.set(sample, burst === undefined ? rareWeight : weight);
    }
    return weights;
  }

  /**
   * Counts a message, and says whether to `keep` it. Most are not kept, and so are never copied. One that comes from a
   * sample itself stands for `weight` messages.
   */
  wants(bytes: Uint8Array, start = 0, end = bytes.length, weight = 1): boolean {
    const burst = Math.floor(this.offered++ / BURST);
    const stratum = this.stratumOf(end - start);
    stratum.count += weight;
    const maxUsed = stratum.size === 0 ? MAX_TOTAL_BYTES : stratum.maxUsed;
    const hasRoom = this.budget.used <= maxUsed && stratum.bytes < 2 * MAX_BYTES;
    return hasRoom && (burst % stratum.stride === 0 || stratum.rarities.isRare(bytes, start, end));
  }

  keep(sample: Seen): void {
    const { bytes } = sample;
    const stratum = this.stratumOf(bytes.length);
    const isRare = stratum.rarities.isRare(bytes, 0, bytes.length);
    if (isRare) stratum.rarities.add(bytes);
    const kept = { sample, stratum, burst: isRare ? undefined : Math.floor((this.offered - 1) / BURST) };
    this.kept.push(kept);
    this.charge(kept, 1);
    const isFull = stratum.size > MAX_SAMPLES || stratum.bytes > MAX_BYTES || this.budget.used > MAX_TOTAL_BYTES / 2;
    if (isFull && this.offered > stratum.stride * BURST * 4) this.thin(stratum);
  }

  /** Gives its memory back to the budget. */
  release(): void {
    for (const kept of this.kept) this.charge(kept, -1);
    this.kept = [];
  }

  private stratumOf(size: number): Stratum {
    return size < BULKY_SIZE ? this.small : this.bulky;
  }

  private charge({ sample: { bytes }, stratum }: Kept, sign: 1 | -1): void {
    stratum.size += sign;
    stratum.bytes += sign * bytes.length;
    this.budget.used += sign * (bytes.length + SAMPLE_OVERHEAD);
  }

  private thin(thinned: Stratum): void {
    thinned.stride *= 2;
    const stays = ({ burst = 0, stratum }: Kept): boolean => burst % stratum.stride === 0;
    for (const kept of this.kept) if (!stays(kept)) this.charge(kept, -1);
    this.kept = this.kept.filter(stays);
  }
}
