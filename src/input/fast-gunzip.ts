import { Readable } from "node:stream";
import { createGunzip, type ZlibOptions } from "node:zlib";
import type { ChunkReader } from "../capture/chunk-reader.js";
import { CHUNK_LENGTH } from "../capture/format.js";

/**
 * Inflates with Node's zlib, which is several times faster than the portable inflater and works on another core. But it
 * discards its last output when it meets damage, and stops in silence at padding between members. So unless it gets
 * through the whole input, the rest comes from `unpackAgain`.
 */
export async function* fastGunzip(
  input: ChunkReader,
  unpackAgain: () => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  async function* copies(): AsyncGenerator<Uint8Array> {
    for await (const chunk of input) yield new Uint8Array(chunk);
  }
  // With room for a second chunk, zlib's thread works on while the first is decoded.
  const inflater = createGunzip({ chunkSize: CHUNK_LENGTH, highWaterMark: 2 * CHUNK_LENGTH } as ZlibOptions);
  const source = Readable.from(copies(), { highWaterMark: 1 }).on("error", (error) => inflater.destroy(error));
  let inflated = 0;
  try {
    for await (const chunk of source.pipe(inflater)) {
      inflated += chunk.length;
      yield chunk;
    }
    if (source.readableEnded && inflater.bytesWritten === input.offset) return;
  } catch {
    // The second reading meets the same fault, and says where it is.
  } finally {
    source.destroy();
  }
  for await (const chunk of unpackAgain()) {
    if (inflated < chunk.length) yield chunk.subarray(inflated);
    inflated = Math.max(0, inflated - chunk.length);
  }
}
