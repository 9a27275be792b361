import { fstatSync, readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { unreadable } from "../capture/errors.js";

export const CHUNK_LENGTH = 256 * 1024;
const PIPE_CHUNK_LENGTH = 64 * 1024;
const MAX_BLOCKING_MILLISECONDS = 8;
const STANDARD_INPUT = 0;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EISDIR: "a folder, not a capture file",
  EACCES: "no permission to read it",
  EPERM: "no permission to read it",
  EBUSY: "locked by another program",
};

/** The bytes of a file, a named pipe, or standard input ("-"). */
export async function* readPath(path: string, reuseBuffer: boolean): AsyncGenerator<Uint8Array> {
  let handle: FileHandle | undefined;
  try {
    handle = path === "-" ? undefined : await open(path);
    const descriptor = handle?.fd ?? STANDARD_INPUT;
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw unreadable(CAUSES.EISDIR);
    if (stats.isFile()) yield* readRegularFile(descriptor, reuseBuffer);
    else yield* handle ? readPipe(handle) : process.stdin;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code ? unreadable(CAUSES[code] ?? `cannot be read (${message})`) : error;
  } finally {
    await handle?.close();
  }
}

/** Reads synchronously, which is faster, but pauses now and then so that signals and output are served. */
async function* readRegularFile(descriptor: number, reuseBuffer: boolean): AsyncGenerator<Uint8Array> {
  const reused = reuseBuffer ? new Uint8Array(CHUNK_LENGTH) : undefined;
  let lastTurn = performance.now();
  for (;;) {
    const buffer = reused ?? new Uint8Array(CHUNK_LENGTH);
    const length = readSync(descriptor, buffer, 0, buffer.length, null);
    if (length === 0) return;
    yield buffer.subarray(0, length);
    if (performance.now() - lastTurn > MAX_BLOCKING_MILLISECONDS) {
      await nextTurn();
      lastTurn = performance.now();
    }
  }
}

/** Unlike a stream this does not read ahead, so no blocked read keeps the process alive when the caller stops. */
async function* readPipe(handle: FileHandle): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(PIPE_CHUNK_LENGTH);
  for (;;) {
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, null);
    if (bytesRead === 0) return;
    yield buffer.slice(0, bytesRead);
  }
}
