import { statSync } from "node:fs";
import { GZIP_MAGIC_LENGTH, isGzip } from "../capture/gzip.js";
import { CHUNK_LENGTH, isWindowsPipe, readPath } from "./file.js";

/** A string is a path, and "-" is standard input. */
export type CaptureSource = string | Uint8Array | AsyncIterable<Uint8Array>;

export interface ChunkOptions {
  /** Asked after each chunk: may the next one overwrite it? */
  mayOverwrite?: () => boolean;
  /** Gets the total read from the source so far, counted before inflating. */
  onProgress?: (rawBytesRead: number) => void;
}

export function isLive(source: CaptureSource): boolean {
  if (typeof source !== "string") return !(source instanceof Uint8Array);
  try {
    return source === "-" || isWindowsPipe(source) || !statSync(source).isFile();
  } catch {
    return false;
  }
}

/** The bytes of a capture, inflated if they are gzip. Throws CaptureError, after everything that could be read. */
export async function* readChunks(source: CaptureSource, options: ChunkOptions = {}): AsyncGenerator<Uint8Array> {
  const raw = readRaw(source, options);
  try {
    const head = await readHead(raw);
    const chunks = prepend(head, raw);
    const again = isLive(source) ? undefined : (): AsyncIterable<Uint8Array> => readRaw(source, {});
    yield* isGzip(head) ? (await import("./gunzip.js")).gunzip(chunks, again) : chunks;
  } finally {
    await raw.return(undefined);
  }
}

async function* readRaw(source: CaptureSource, options: ChunkOptions): AsyncGenerator<Uint8Array> {
  let chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  if (typeof source === "string") chunks = readPath(source, options.mayOverwrite);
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

/** Enough to tell gzip by, unless the source ends first. */
async function readHead(chunks: AsyncIterator<Uint8Array>): Promise<Uint8Array> {
  let head: Uint8Array = new Uint8Array(0);
  while (head.length < GZIP_MAGIC_LENGTH) {
    const { done, value } = await chunks.next();
    if (done) break;
    head = head.length === 0 && value.length >= GZIP_MAGIC_LENGTH ? value : Buffer.concat([head, value]);
  }
  return head;
}

async function* prepend(head: Uint8Array, rest: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  if (head.length > 0) yield head;
  yield* rest;
}
