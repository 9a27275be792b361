import type { Moment } from "../../../capture/frame.js";
import type { Values } from "../../../schema/types.js";
import type { Sample } from "../rows.js";

/** What is kept of one group. */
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

/** Keeps a bounded choice of any number of messages. */
export class Sampler {
  count = 0;
  /** `burst` is undefined for those that are kept for their size. */
  private kept: { readonly sample: Seen; readonly burst: number | undefined }[] = [];
  private readonly bySize = new Map<number, number>();
  private bytes = 0;
  /** Every this many bursts, one is kept. */
  private stride = 1;

  constructor(private readonly budget: Budget) {}

  /** How many are kept. */
  get size(): number {
    return this.kept.length;
  }

  get samples(): Seen[] {
    return this.kept.map(({ sample }) => sample);
  }

  /** How many messages each sample stands for. */
  get weights(): Map<Sample, number> {
    const inBursts = this.kept.filter(({ burst }) => burst !== undefined).length;
    const weight = (this.count - this.kept.length + inBursts) / inBursts;
    const rareWeight = inBursts ? 1 : this.count / this.kept.length;
    return new Map(this.kept.map(({ sample, burst }) => [sample, burst === undefined ? rareWeight : weight]));
  }

  /** Counts a message, and says whether to `keep` it. Most are not kept, and so are never copied. */
  wants(size: number): boolean {
    const number = this.count++;
    const hasRoom = !this.budget.isSpent && this.bytes < 2 * MAX_BYTES;
    return hasRoom && (Math.floor(number / BURST) % this.stride === 0 || this.isRare(size));
  }

  keep(sample: Seen): void {
    const { length } = sample.bytes;
    const isRare = this.isRare(length);
    if (isRare) this.bySize.set(length, (this.bySize.get(length) ?? 0) + 1);
    this.kept.push({ sample, burst: isRare ? undefined : Math.floor((this.count - 1) / BURST) });
    this.charge(sample, 1);
    const isFull = this.kept.length > MAX_SAMPLES || this.bytes > MAX_BYTES || this.budget.used > MAX_TOTAL_BYTES / 2;
    if (isFull && this.count > this.stride * BURST * 4) this.thin();
  }

  /** Gives its memory back to the budget. */
  release(): void {
    for (const { sample } of this.kept) this.charge(sample, -1);
    this.kept = [];
  }

  private isRare(size: number): boolean {
    return (this.bySize.get(size) ?? (this.bySize.size < MAX_SIZES ? 0 : KEPT_PER_SIZE)) < KEPT_PER_SIZE;
  }

  private charge({ bytes }: Seen, sign: 1 | -1): void {
    this.bytes += sign * bytes.length;
    this.budget.used += sign * (bytes.length + SAMPLE_OVERHEAD);
  }

  private thin(): void {
    this.stride *= 2;
    const stays = (burst: number | undefined): boolean => (burst ?? 0) % this.stride === 0;
    for (const { sample, burst } of this.kept) if (!stays(burst)) this.charge(sample, -1);
    this.kept = this.kept.filter(({ burst }) => stays(burst));
  }
}
