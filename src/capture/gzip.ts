import { Z_BUF_ERROR, Z_NO_FLUSH, Z_OK, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";
import type { ChunkReader } from "./chunk-reader.js";
import { cut, damaged } from "./errors.js";
import { CHUNK_LENGTH } from "./format.js";

/** zlib's way of asking for a gzip header and the largest window. */
const GZIP_WINDOW_BITS = 16 + 15;

/** Inflates every member of a gzip file, up to the very byte at which it is cut or damaged. */
export async function* gunzip(input: ChunkReader): AsyncGenerator<Uint8Array> {
  const stream = new ZStream();
  stream.avail_out = 0;
  while (await skipPadding(input)) yield* inflateMember(input, stream);
}

/** Returns whether anything follows the zeros. */
async function skipPadding(input: ChunkReader): Promise<boolean> {
  for (let bytes = await input.peek(1); bytes.length > 0; bytes = await input.peek(1)) {
    const zeros = bytes.findIndex((byte) => byte !== 0);
    input.advance(zeros < 0 ? bytes.length : zeros);
    if (zeros >= 0) return true;
  }
  return false;
}

async function* inflateMember(input: ChunkReader, stream: ZStream): AsyncGenerator<Uint8Array> {
  zlibInflateInit2(stream, GZIP_WINDOW_BITS);
  for (let mayHaveOutput = false; ; mayHaveOutput = stream.avail_out === 0) {
    const bytes = await input.peek(mayHaveOutput ? 0 : 1);
    if (bytes.length === 0 && !mayHaveOutput) throw cut(input.offset, "the gzip data ends early");
    Object.assign(stream, { input: bytes, next_in: 0, avail_in: bytes.length });
    if (stream.avail_out === 0)
      Object.assign(stream, { output: new Uint8Array(CHUNK_LENGTH), next_out: 0, avail_out: CHUNK_LENGTH });
    const start = stream.next_out;
    const status = zlibInflate(stream, Z_NO_FLUSH);
    input.advance(stream.next_in);
    if (stream.next_out > start) yield stream.output.subarray(start, stream.next_out);
    if (status === Z_STREAM_END) return;
    if (status !== Z_OK && status !== Z_BUF_ERROR)
      throw damaged(input.offset, `the gzip data is invalid (${stream.msg})`);
  }
}
