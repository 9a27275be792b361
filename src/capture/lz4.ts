// The LZ4 frame format, read a block at a time. The libraries decompress the blocks and work out the checksums.
import lz4 from "lz4js";
import xxhash, { type XXHashAPI } from "xxhash-wasm";
import type { ChunkReader } from "./chunk-reader.js";
import { cut, damaged } from "./errors.js";
import { CHUNK_LENGTH } from "./format.js";

const FRAME_MAGIC = 0x184d2204;
/** Its low four bits may be anything. */
const SKIPPABLE_MAGIC = 0x184d2a50;

const VERSION_AND_DICTIONARY = 0xc1;
const VERSION_1 = 0x40;
const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;
const HAS_CONTENT_CHECKSUM = 0x04;
const IS_STORED = 0x80000000;
/** A block may copy from this many bytes of the blocks before it. */
const WINDOW = 64 * 1024;

let hashes: Promise<XXHashAPI> | undefined;

export async function* unpackLz4(input: ChunkReader): AsyncGenerator<Uint8Array> {
  hashes ??= xxhash();
  while ((await input.peek(1)).length > 0) {
    const magic = await takeWord(input);
    if (magic === FRAME_MAGIC) yield* unpackFrame(input, await hashes);
    else if ((magic & ~0xf) === SKIPPABLE_MAGIC) {
      for (let left = await takeWord(input); left > 0; left -= CHUNK_LENGTH)
        await take(input, Math.min(left, CHUNK_LENGTH));
    } else throw invalid(input.offset - 4, "no frame starts here");
  }
}

function invalid(offset: number, cause: string): Error {
  return damaged(offset, `the LZ4 data is invalid (${cause})`);
}

function endsEarly(input: ChunkReader): Error {
  return cut(input.offset, "the LZ4 data ends early");
}

async function take(input: ChunkReader, length: number): Promise<Uint8Array> {
  const bytes = await input.take(length);
  if (bytes.length < length) throw endsEarly(input);
  return bytes;
}

async function takeWord(input: ChunkReader): Promise<number> {
  const bytes = await take(input, 4);
  return new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
}

async function* unpackFrame(input: ChunkReader, { create32, h32Raw }: XXHashAPI): AsyncGenerator<Uint8Array> {
  const [flags, sizes] = await take(input, 2);
  if ((flags & VERSION_AND_DICTIONARY) !== VERSION_1) throw invalid(input.offset - 2, "an unknown kind of frame");
  await take(input, flags & HAS_CONTENT_SIZE ? 9 : 1);
  const maxBlockLength = 2 ** (8 + 2 * ((sizes >> 4) & 7));
  const output = new Uint8Array(WINDOW + maxBlockLength);
  const content = create32();

  for (let word = await takeWord(input); word !== 0; word = await takeWord(input)) {
    const [offset, length] = [input.offset - 4, word & ~IS_STORED];
    if (length > maxBlockLength) throw invalid(offset, `a block claims ${length} bytes`);
    const block = await input.take(length);
    const isWhole = block.length === length;
    let end = WINDOW + block.length;
    if (word & IS_STORED) output.set(block, WINDOW);
    else end = lz4.decompressBlock(block, output, 0, isWhole ? length : usableLength(block), WINDOW);
    if (!(end <= output.length)) throw invalid(offset, "a block unpacks to more than its limit");
    if (isWhole && flags & HAS_BLOCK_CHECKSUMS && h32Raw(block) !== (await takeWord(input)))
      throw invalid(offset, "a block's checksum is wrong");

    for (let at = WINDOW; at < end; at += CHUNK_LENGTH) {
      const piece = output.slice(at, Math.min(end, at + CHUNK_LENGTH));
      if (flags & HAS_CONTENT_CHECKSUM) content.update(piece);
      yield piece;
    }
    if (!isWhole) throw endsEarly(input);
    output.copyWithin(0, end - WINDOW, end);
  }
  if (flags & HAS_CONTENT_CHECKSUM && content.digest() !== (await takeWord(input)))
    throw invalid(input.offset - 4, "the checksum is wrong");
}

/**
 * How much of a block that is cut can be decompressed; the library would read past the cut. A block is a run of
 * sequences: a token with two lengths, literal bytes, and the offset of bytes to copy.
 */
function usableLength(block: Uint8Array): number {
  let at = 0;
  /** A length of 15 goes on in the next bytes, as long as they are 255. */
  const readLength = (start: number): number => {
    let length = start;
    for (let more = start === 15 ? 255 : 0; more === 255; length += more) more = block[at++] ?? 0;
    return length;
  };
  for (;;) {
    const [start, token] = [at, block[at++]];
    const literals = readLength(token >> 4);
    const literalsEnd = at + literals;
    if (literalsEnd > block.length) return start;
    at = literalsEnd + 2;
    readLength(token & 15);
    if (at > block.length) return literalsEnd;
  }
}
