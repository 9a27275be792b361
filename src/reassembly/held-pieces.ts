import type { Moment } from "../capture/frame.js";
import type { Block } from "./byte-pool.js";
import type { Age } from "./clock.js";
import type { StreamMemory } from "./stream-buffer.js";

/** What a held piece costs beyond its bytes. */
const PIECE_OVERHEAD = 320;
/** Pooled blocks come in multiples of this. Smaller pieces are quick to allocate. */
const BLOCK_STEP = 64;
const MAX_POOLED_PIECE = 1536;

export interface Piece {
  readonly offset: number;
  readonly bytes: Uint8Array;
  readonly block: Block | undefined;
  readonly moment: Moment;
  readonly arrival: Age;
  /** It came alone in a segment, so it may be a keep-alive's garbage. */
  readonly isLoneByte: boolean;
}

const endOf = (piece: Piece): number => piece.offset + piece.bytes.length;

/** Bytes that wait for earlier ones. The pieces are sorted and never overlap. */
export class HeldPieces {
  /** Those before `head` have been taken. `shift` would move a long array for each. */
  private readonly pieces: (Piece | undefined)[] = [];
  private head = 0;
  cost = 0;

  constructor(private readonly memory: StreamMemory) {}

  get first(): Piece | undefined {
    return this.pieces[this.head];
  }

  /** Its bytes stay valid until the next `add`. */
  takeFirst(): void {
    const { pieces } = this;
    const piece = pieces[this.head] as Piece;
    this.charge(piece, -1);
    if (piece.block) this.memory.pool.giveBack(piece.block);
    pieces[this.head++] = undefined;
    if (2 * this.head < pieces.length) return;
    pieces.copyWithin(0, this.head).length -= this.head;
    this.head = 0;
  }

  /** Copies in the bytes that are new. Returns true if the others differ from those held, which stay. */
  add(offset: number, bytes: Uint8Array, isLoneByte: boolean, moment: Moment, arrival: Age): boolean {
    const { pieces } = this;
    const end = offset + bytes.length;
    let conflicts = false;
    for (let at = offset, index = this.firstEndingAfter(offset); at < end; ) {
      const held = pieces[index];
      if (held?.isLoneByte && !isLoneByte && held.offset < end) {
        pieces.splice(index, 1);
        this.charge(held, -1);
      } else if (held && held.offset <= at) {
        for (const stop = Math.min(end, endOf(held)); at < stop; at++) {
          conflicts ||= held.bytes[at - held.offset] !== bytes[at - offset];
        }
        index++;
      } else {
        const stop = Math.min(end, held?.offset ?? end);
        const size = stop - at;
        const block =
          size > BLOCK_STEP && size <= MAX_POOLED_PIECE
            ? this.memory.pool.take(Math.ceil(size / BLOCK_STEP) * BLOCK_STEP)
            : undefined;
        const piece = {
          offset: at,
          bytes: block?.bytes.subarray(0, size) ?? new Uint8Array(size),
          block,
          moment,
          arrival,
          isLoneByte,
        };
        piece.bytes.set(size === bytes.length ? bytes : bytes.subarray(at - offset, stop - offset));
        if (index++ === pieces.length) pieces.push(piece);
        else pieces.splice(index - 1, 0, piece);
        this.charge(piece, 1);
        at = stop;
      }
    }
    return conflicts && !isLoneByte;
  }

  private firstEndingAfter(offset: number): number {
    let [low, high] = [this.head, this.pieces.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endOf(this.pieces[middle] as Piece) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  private charge(piece: Piece, sign: number): void {
    const cost = sign * (piece.bytes.length + PIECE_OVERHEAD);
    this.cost += cost;
    this.memory.used += cost;
  }
}
