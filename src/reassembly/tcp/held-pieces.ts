import type { Moment } from "../../capture/frame.js";
import { type Block, newBlock } from "../byte-pool.js";
import type { Age } from "../clock.js";
import type { Span } from "../span.js";
import type { StreamMemory } from "../stream-buffer.js";

/** What a held piece costs beyond its bytes. */
export const PIECE_OVERHEAD = 800;
/** Pooled blocks come in multiples of this. */
const BLOCK_STEP = 64;
const MAX_POOLED_PIECE = 1536;
const FEW_PIECES = 64;

export interface Piece {
  readonly offset: number;
  /** The piece is the first `size` bytes of `block`. */
  readonly size: number;
  readonly block: Block;
  readonly moment: Moment;
  readonly arrival: Age;
}

const endOf = (piece: Piece): number => piece.offset + piece.size;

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
    if (piece.size <= MAX_POOLED_PIECE) this.memory.pool.giveBack(piece.block);
    pieces[this.head++] = undefined;
    if (this.head < Math.max(FEW_PIECES, pieces.length / 2)) return;
    pieces.splice(0, this.head);
    this.head = 0;
  }

  /** The pieces that a span overlaps. */
  under({ offset, bytes }: Span): Span[] {
    const spans = [];
    for (let index = this.firstEndingAfter(offset); ; index++) {
      const held = this.pieces[index];
      if (!held || held.offset >= offset + bytes.length) return spans;
      spans.push({ offset: held.offset, bytes: held.block.bytes.subarray(0, held.size) });
    }
  }

  /** Copies in the bytes of a segment that are new. */
  add(span: Span, moment: Moment, arrival: Age): void {
    const { pieces } = this;
    const end = span.offset + span.bytes.length;
    for (let at = span.offset, index = this.firstEndingAfter(at); at < end; ) {
      const held = pieces[index];
      if (held && held.offset <= at) {
        at = endOf(held);
        index++;
      } else {
        const stop = Math.min(end, held?.offset ?? end);
        const size = stop - at;
        const block =
          size > MAX_POOLED_PIECE ? newBlock(size) : this.memory.pool.take(Math.ceil(size / BLOCK_STEP) * BLOCK_STEP);
        block.bytes.set(span.bytes.subarray(at - span.offset, stop - span.offset));
        const piece = { offset: at, size, block, moment, arrival };
        this.insert(index++, piece);
        this.charge(piece, 1);
        at = stop;
      }
    }
  }

  /** Few pieces lie behind the usual place, and for those a loop is faster than `splice`. */
  private insert(index: number, piece: Piece): void {
    const { pieces } = this;
    if (pieces.length - index > FEW_PIECES) {
      pieces.splice(index, 0, piece);
      return;
    }
    for (let n = pieces.length; n > index; n--) pieces[n] = pieces[n - 1];
    pieces[index] = piece;
  }

  private firstEndingAfter(offset: number): number {
    let low = this.head;
    let high = this.pieces.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (endOf(this.pieces[middle] as Piece) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  private charge(piece: Piece, sign: number): void {
    const cost = sign * (piece.size + PIECE_OVERHEAD);
    this.cost += cost;
    this.memory.used += cost;
  }
}
