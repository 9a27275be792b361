import { ChunkReader } from "./chunk-reader.js";
import { COMPRESSION_MAGIC_LENGTH, compressionOf } from "./compression.js";

export type Unpacker = (input: ChunkReader) => AsyncIterable<Uint8Array>;

/**
 * The bytes of a file, unpacked if they are gzip or LZ4. If the packing is cut or damaged, it throws a CaptureError
 * after all that could be unpacked.
 */
export async function* unpack(chunks: AsyncIterable<Uint8Array>, gunzip?: Unpacker): AsyncGenerator<Uint8Array> {
  const input = new ChunkReader(chunks);
  try {
    const compression = compressionOf(await input.peek(COMPRESSION_MAGIC_LENGTH));
    if (compression === "gzip") yield* (gunzip ?? (await import("./gzip.js")).gunzip)(input);
    else if (compression === "LZ4") yield* (await import("./lz4.js")).unpackLz4(input);
    else yield* input;
  } finally {
    await input.close();
  }
}
