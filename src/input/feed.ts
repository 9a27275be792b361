import type { CaptureError } from "../capture/errors.js";
import type { Moment } from "../capture/frame.js";
import { readInTimeOrder } from "../capture/merge.js";
import type { CaptureFile } from "../capture/open-file.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import { type CaptureSource, type ChunkOptions, isLive, readChunks } from "./chunks.js";
import { PAUSE_MS, withPauses } from "./pauses.js";

/**
 * When old frames come through a pipe, a pause is the writer's and not the wire's. The decoder is told of it only after
 * this long.
 */
const STORED_IDLE_MS = 10_000;
const MAX_CLOCK_SKEW_SECONDS = 600;
const MAX_CHUNKS_AFTER_ABORT = 16;
const NO_BYTES = new Uint8Array(0);

export interface NamedSource {
  /** For messages. */
  readonly name: string;
  readonly source: CaptureSource;
  /** The source has the signal too, and ends by itself after its last bytes. */
  readonly heedsSignal?: boolean;
}

export interface FeedOptions extends Pick<ChunkOptions, "lendsBytes"> {
  /** Ends the capture early, as if it had no more frames. */
  readonly signal?: AbortSignal;
  /** Takes every pause for a quiet wire, even in a capture whose times are long past. */
  readonly isImpatient?: boolean;
  readonly onProgress?: (bytesRead: number) => void;
  /** Without it, an unreadable file is thrown, after the events of the stored files. */
  readonly onUnreadable?: (error: CaptureError) => void;
}

/** Thrown to stop in the middle of a file, so that its unfinished last record is not reported as cut. */
class Aborted extends Error {}

function isRecent({ time }: Moment): boolean {
  return time !== null && Math.abs(Date.now() / 1000 - time.seconds) < MAX_CLOCK_SKEW_SECONDS;
}

/** Tells the decoder of each pause, and yields no bytes for it. */
async function* readLive(
  chunks: AsyncIterator<Uint8Array>,
  decoder: CaptureDecoder,
  { signal, isImpatient }: FeedOptions,
): AsyncGenerator<Uint8Array> {
  let chunksSinceAbort = 0;
  let quietMs = 0;
  for await (const chunk of withPauses(chunks)) {
    // What the source had already sent is still read, unless it never pauses.
    if (signal?.aborted && (!chunk || ++chunksSinceAbort > MAX_CHUNKS_AFTER_ABORT)) return;
    quietMs = chunk ? 0 : quietMs + PAUSE_MS;
    if (!chunk && (isImpatient || quietMs > STORED_IDLE_MS || isRecent(decoder.last))) decoder.idle(PAUSE_MS / 1000);
    yield chunk ?? NO_BYTES;
  }
}

function fileOf(
  named: NamedSource,
  decoder: CaptureDecoder,
  options: FeedOptions,
  chunkOptions: ChunkOptions,
): CaptureFile {
  const { name, source, heedsSignal } = named;
  const { signal } = options;
  const live = isLive(source);
  async function* open(): AsyncGenerator<Uint8Array> {
    if (signal?.aborted && !heedsSignal) throw new Aborted();
    const chunks = readChunks(source, chunkOptions);
    for await (const chunk of live
      ? readLive(chunks, decoder, heedsSignal ? { ...options, signal: undefined } : options)
      : chunks) {
      yield chunk;
      if (signal?.aborted && !live) break;
    }
    if (signal?.aborted) throw new Aborted();
  }
  return { name, open, isLive: live };
}

/** Feeds files to a decoder as one capture, and ends it. Yields whenever the decoder may have produced events. */
export async function* feed(
  decoder: CaptureDecoder,
  sources: readonly NamedSource[],
  options: FeedOptions = {},
): AsyncGenerator<void> {
  const { lendsBytes, onProgress, onUnreadable } = options;
  let bytesRead = 0;
  const files = sources.map((source) => {
    let counted = 0;
    return fileOf(source, decoder, options, {
      lendsBytes,
      // A file's start may be read twice.
      onProgress(total: number): void {
        bytesRead += total - counted;
        counted = total;
        onProgress?.(bytesRead);
      },
    });
  });

  let unreadable: CaptureError | undefined;
  try {
    for await (const error of readInTimeOrder(files, decoder)) {
      if (error && !onUnreadable) {
        unreadable = error;
        break;
      }
      if (error) onUnreadable?.(error);
      yield;
    }
  } catch (error) {
    if (!(error instanceof Aborted)) throw error;
  }
  decoder.end();
  yield;
  if (unreadable) throw unreadable;
}
