import { CaptureError } from "../capture/errors.js";
import type { Moment } from "../capture/frame.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import { type CaptureSource, type ChunkOptions, isLive, readChunks } from "./chunks.js";

/** How long a live capture must be quiet before the decoder stops waiting for more frames. */
const IDLE_MS = 30;
/** A stored capture that pauses in a pipe has more to come, so its quiet counts only after this long. */
const STORED_IDLE_MS = 10_000;
const MAX_CLOCK_SKEW_SECONDS = 600;
const MAX_CHUNKS_AFTER_ABORT = 16;

export interface NamedSource {
  /** For messages. */
  readonly name: string;
  readonly source: CaptureSource;
}

export interface FeedOptions extends Pick<ChunkOptions, "mayOverwrite"> {
  /** Ends the capture early, as if it had no more frames. */
  readonly signal?: AbortSignal;
  /** Takes every pause for a quiet wire, even in a capture whose times are long past. */
  readonly isImpatient?: boolean;
  /** Takes each chunk too, and null at the end of each file. */
  readonly tee?: (chunk: Uint8Array | null) => void;
  readonly onProgress?: (bytesRead: number) => void;
  /** Without it, an unreadable file is thrown, after the events of those before it. */
  readonly onUnreadable?: (error: CaptureError) => void;
}

function isRecent({ time }: Moment): boolean {
  return time !== null && Math.abs(Date.now() / 1000 - time.seconds) < MAX_CLOCK_SKEW_SECONDS;
}

/** The chunks of a live source, with undefined for each spell of quiet. */
async function* withPauses(
  chunks: AsyncIterator<Uint8Array>,
  signal: AbortSignal | undefined,
): AsyncGenerator<Uint8Array | undefined> {
  let wake = (): void => undefined;
  try {
    for (;;) {
      let isSettled = false;
      const next = chunks.next().finally(() => {
        isSettled = true;
        wake();
      });
      // The failure is thrown where `next` is awaited, unless the reading is given up first.
      next.catch(() => undefined);
      while (!isSettled) {
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, IDLE_MS);
          wake = () => {
            clearTimeout(timer);
            resolve();
          };
        });
        if (isSettled) break;
        if (signal?.aborted) return;
        yield undefined;
      }
      const { done, value } = await next;
      if (done) return;
      yield value;
    }
  } finally {
    chunks.return?.().catch(() => undefined);
  }
}

/** Feeds files to a decoder as one capture, and ends it. Yields whenever the decoder may have produced events. */
export async function* feed(
  decoder: CaptureDecoder,
  sources: readonly NamedSource[],
  options: FeedOptions = {},
): AsyncGenerator<void> {
  const { signal, onProgress, onUnreadable } = options;
  let bytesRead = 0;
  let unreadable: CaptureError | undefined;
  for (const { name, source } of sources) {
    const before = bytesRead;
    const chunks = readChunks(source, {
      mayOverwrite: options.mayOverwrite,
      onProgress(bytes: number): void {
        bytesRead = before + bytes;
        onProgress?.(bytesRead);
      },
    });
    let chunksSinceAbort = 0;
    let quietMs = 0;
    let failure: CaptureError | undefined;
    try {
      for await (const chunk of isLive(source) ? withPauses(chunks, signal) : chunks) {
        quietMs = chunk ? 0 : quietMs + IDLE_MS;
        if (chunk) {
          options.tee?.(chunk);
          decoder.write(chunk);
        } else if (options.isImpatient || quietMs > STORED_IDLE_MS || isRecent(decoder.last))
          decoder.idle(IDLE_MS / 1000);
        yield;
        // What a live source had already sent is still read, unless it never pauses.
        if (signal?.aborted && (!isLive(source) || ++chunksSinceAbort > MAX_CHUNKS_AFTER_ABORT)) break;
      }
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      failure = error;
    }
    options.tee?.(null);
    if (signal?.aborted) break;
    unreadable = decoder.endFile(name, failure);
    if (unreadable && !onUnreadable) break;
    if (unreadable) onUnreadable?.(unreadable);
  }
  decoder.end();
  yield;
  if (unreadable && !onUnreadable) throw unreadable;
}
