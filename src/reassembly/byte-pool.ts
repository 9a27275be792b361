/** Bytes with a view of them. */
export interface Block {
  readonly bytes: Uint8Array;
  readonly view: DataView;
}

export function newBlock(size: number): Block {
  const bytes = new Uint8Array(size);
  return { bytes, view: new DataView(bytes.buffer) };
}

const MAX_SPARE_BYTES = 4 << 20;
/** What a spare block costs beyond its bytes. */
const BLOCK_OVERHEAD = 400;
const MAX_POOLED_SIZE = 256 * 1024;

/** Allocating an ArrayBuffer takes as long as decoding several frames, so blocks of a few sizes are used again. */
export class BytePool {
  private readonly spare = new Map<number, Block[]>();
  private spareBytes = 0;

  /** The block may hold old bytes. */
  take(size: number): Block {
    const block = this.spare.get(size)?.pop();
    if (block) this.spareBytes -= size + BLOCK_OVERHEAD;
    return block ?? newBlock(size);
  }

  giveBack(block: Block): void {
    const size = block.bytes.length;
    if (size === 0 || size > MAX_POOLED_SIZE) return;
    // Starting afresh lets the pool follow a change in the sizes that are asked for.
    if (this.spareBytes > MAX_SPARE_BYTES) {
      this.spare.clear();
      this.spareBytes = 0;
    }
    this.spareBytes += size + BLOCK_OVERHEAD;
    if (!this.spare.get(size)?.push(block)) this.spare.set(size, [block]);
  }
}

const FILE_STEP = 8192;

/** Memory for files. Of the large blocks, which the garbage collector frees too late, the last one is used again. */
export class FilePool {
  private readonly small = new BytePool();
  private large: Block | undefined = undefined;

  /** The block may be larger, and may hold old bytes. */
  take(size: number): Block {
    const rounded = Math.ceil(size / FILE_STEP) * FILE_STEP;
    const { large } = this;
    if (rounded <= MAX_POOLED_SIZE) return this.small.take(rounded);
    this.large = undefined;
    return large && large.bytes.length >= size ? large : newBlock(rounded);
  }

  giveBack(block: Block): void {
    if (block.bytes.length <= MAX_POOLED_SIZE) this.small.giveBack(block);
    else this.large = block;
  }
}

const SLAB_SIZE = 16 * 1024;
let slab = new Uint8Array(0);
let slabUsed = 0;

/** A copy that stays valid. Small copies share an ArrayBuffer, which lives as long as any of them. */
export function copyOf(bytes: Uint8Array, start: number, end: number): Uint8Array {
  const size = end - start;
  if (size > SLAB_SIZE / 8) return bytes.slice(start, end);
  if (slabUsed + size > slab.length) {
    slab = new Uint8Array(SLAB_SIZE);
    slabUsed = 0;
  }
  slab.set(bytes.subarray(start, end), slabUsed);
  slabUsed += size;
  return slab.subarray(slabUsed - size, slabUsed);
}
