import { statSync } from "node:fs";
import type { ChunkReader } from "../capture/chunk-reader.js";
import { CHUNK_LENGTH } from "../capture/format.js";
import { unpack } from "../capture/unpack.js";
import { isWindowsPipe, readPath } from "./file.js";

/** A string is a path, and "-" is standard input. */
export type CaptureSource = string | Uint8Array | AsyncIterable<Uint8Array>;

export interface ChunkOptions {
  /** Faster, but a chunk is valid only until the next is asked for. */
  readonly lendsBytes?: boolean;
  /** Gets the total read from the source so far, counted before unpacking. */
  readonly onProgress?: (rawBytesRead: number) => void;
}

/** Whether the source is a pipe, a device or a stream: one that may pause, and can be read only once. */
export function isLive(source: CaptureSource): boolean {
  if (typeof source !== "string") return !(source instanceof Uint8Array);
  try {
    return source === "-" || isWindowsPipe(source) || !statSync(source).isFile();
  } catch {
    return false;
  }
}

/** The bytes of a capture, unpacked. Throws CaptureError, after everything that could be read. */
export function readChunks(source: CaptureSource, options: ChunkOptions = {}): AsyncGenerator<Uint8Array> {
  async function* gunzip(input: ChunkReader): AsyncGenerator<Uint8Array> {
    yield* (await import("./fast-gunzip.js")).fastGunzip(input, () => unpack(readRaw(source, options)));
  }
  return unpack(readRaw(source, options), isLive(source) ? undefined : gunzip);
}

async function* readRaw(source: CaptureSource, options: ChunkOptions): AsyncGenerator<Uint8Array> {
  let chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  if (typeof source === "string") chunks = readPath(source, options.lendsBytes);
  else chunks = source instanceof Uint8Array ? split(source) : source;
  let total = 0;
  for await (const chunk of chunks) {
    total += chunk.length;
    options.onProgress?.(total);
    yield chunk;
  }
}

/** Callers gather results by the chunk, so a capture in memory must not arrive as one. */
function* split(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += CHUNK_LENGTH) yield bytes.subarray(at, at + CHUNK_LENGTH);
}
