import { joined } from "./joined.js";

const NOTHING: Uint8Array = new Uint8Array(0);

/** Reads a stream of chunks in pieces of any size. A piece is valid until the next call. */
export class ChunkReader {
  /** How many bytes have been taken. */
  offset = 0;
  private readonly chunks: AsyncIterator<Uint8Array>;
  private rest = NOTHING;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  /** At least `length` of the next bytes, unless the stream ends first. They are not taken. */
  async peek(length: number): Promise<Uint8Array> {
    if (this.rest.length >= length) return this.rest;
    // Copies, because asking for a chunk may overwrite the one before.
    const pieces: Uint8Array[] = [new Uint8Array(this.rest)];
    for (let size = this.rest.length; size < length; ) {
      const { done, value } = await this.chunks.next();
      if (done) break;
      if (size === 0 && value.length >= length) {
        this.rest = value;
        return value;
      }
      pieces.push(new Uint8Array(value));
      size += value.length;
    }
    this.rest = joined(pieces);
    return this.rest;
  }

  /** The next `length` bytes, or fewer if the stream ends first. */
  async take(length: number): Promise<Uint8Array> {
    const piece = (await this.peek(length)).subarray(0, length);
    this.advance(piece.length);
    return piece;
  }

  /** Takes bytes that `peek` has shown. */
  advance(length: number): void {
    this.rest = this.rest.subarray(length);
    this.offset += length;
  }

  /** All that is left. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (let piece = await this.peek(1); piece.length > 0; piece = await this.peek(1)) {
      this.advance(piece.length);
      yield piece;
    }
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }
}
