import { createGunzip, type ZlibOptions } from "node:zlib";
import { cut, damaged } from "../capture/errors.js";

const OUTPUT_CHUNK_LENGTH = 256 * 1024;
const SCOUT_STEP = 512;

/**
 * Inflates as far as the data allows, then throws CaptureError if it is cut or damaged.
 *
 * Node discards the output of the step in which zlib fails, and for a small file that is everything. So a second
 * inflater takes that step again a byte at a time. It gets there by reading the data `again`, if that is possible, and
 * otherwise by following one chunk behind all the way.
 */
export async function* gunzip(
  chunks: AsyncIterable<Uint8Array>,
  again?: () => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const leader = new Inflater();
  const follower = new Inflater();
  let following: Promise<void> | undefined;
  let offset = 0;
  try {
    for await (const borrowed of chunks) {
      const chunk = new Uint8Array(borrowed);
      yield* leader.inflate(chunk);
      await following;
      if (leader.error) {
        const [sound] = again
          ? await Promise.all([soundLength(again(), offset, chunk), follower.skip(again(), offset)])
          : [leader.consumed];
        const accepted = Math.max(0, sound - offset);
        yield* follower.inflate(chunk.subarray(0, accepted), leader.produced);
        for (let at = accepted; at < chunk.length && !follower.error; at++) {
          yield* follower.inflate(chunk.subarray(at, at + 1), leader.produced);
        }
        throw damaged(follower.consumed, `the gzip data is invalid (${leader.error.message})`);
      }
      if (!again) following = follower.discard(chunk);
      offset += chunk.length;
    }
    yield* leader.inflate(null);
    if (leader.error) throw cut(offset, "the gzip data ends early");
  } finally {
    leader.close();
    follower.close();
  }
}

/** How many bytes inflate without error, to within a short step. It spares most of the slow steps of one byte. */
async function soundLength(chunks: AsyncIterable<Uint8Array>, offset: number, failing: Uint8Array): Promise<number> {
  const scout = new Inflater();
  try {
    await scout.skip(chunks, offset);
    for (let at = 0; at < failing.length && !scout.error; at += SCOUT_STEP)
      await scout.discard(failing.subarray(at, at + SCOUT_STEP));
    return scout.consumed;
  } finally {
    scout.close();
  }
}

/** A gunzip stream that is driven one input at a time, and inflates no faster than its output is taken. */
class Inflater {
  produced = 0;
  /** With room for a second chunk, zlib's thread works on while the first is decoded. */
  private readonly stream = createGunzip({
    chunkSize: OUTPUT_CHUNK_LENGTH,
    highWaterMark: 2 * OUTPUT_CHUNK_LENGTH,
  } as ZlibOptions);
  private wake: (() => void) | undefined = undefined;

  constructor() {
    for (const event of ["readable", "error", "close"]) this.stream.on(event, () => this.wake?.());
  }

  get error(): Error | null {
    return this.stream.errored;
  }

  get consumed(): number {
    return this.stream.bytesWritten;
  }

  /** Null ends the input. Output before the offset `from` is left out. */
  async *inflate(input: Uint8Array | null, from = 0): AsyncGenerator<Uint8Array> {
    let written = false;
    if (input === null) this.stream.end();
    else {
      this.stream.write(input, () => {
        written = true;
        this.wake?.();
      });
    }
    for (;;) {
      const output: Uint8Array | null = this.stream.read();
      if (output) {
        const unwanted = Math.max(0, from - this.produced);
        this.produced += output.length;
        if (unwanted < output.length) yield output.subarray(unwanted);
      } else if (written || this.stream.destroyed) {
        return;
      } else {
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
      }
    }
  }

  async discard(input: Uint8Array): Promise<void> {
    await this.inflate(input, Number.POSITIVE_INFINITY).next();
  }

  async skip(chunks: AsyncIterable<Uint8Array>, size: number): Promise<void> {
    let left = size;
    for await (const chunk of chunks) {
      if (left <= 0) return;
      await this.discard(chunk.subarray(0, left));
      left -= chunk.length;
    }
  }

  close(): void {
    this.stream.destroy();
  }
}
