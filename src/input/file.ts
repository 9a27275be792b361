import { closeSync, createReadStream, fstatSync, open, openSync, readSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { unreadable } from "../capture/errors.js";
import { CHUNK_LENGTH } from "../capture/format.js";

const MAX_BLOCKING_MILLISECONDS = 8;
const STANDARD_INPUT = 0;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EISDIR: "a folder, not a file",
  EACCES: "no permission to read it",
  EPERM: "no permission to read it",
  EBUSY: "locked by another program",
};

/** Turns a failure of the system into a CaptureError. */
export function fileError(error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  return code ? unreadable(CAUSES[code] ?? `cannot be read (${message})`) : error;
}

/** A named pipe is recognised by its path, because calling stat on one uses up its only connection. */
export function isWindowsPipe(path: string): boolean {
  return path.startsWith("\\\\.\\pipe\\");
}

/** The bytes of a file, a named pipe, or standard input ("-"). */
export async function* readPath(path: string, lendsBytes = false): AsyncGenerator<Uint8Array> {
  let owned: number | undefined;
  try {
    if (isWindowsPipe(path)) return yield* (await import("node:net")).connect(path);
    // Opening a named pipe waits for its writer.
    if (path !== "-") owned = statSync(path).isFIFO() ? await promisify(open)(path, "r") : openSync(path, "r");
    const descriptor = owned ?? STANDARD_INPUT;
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw unreadable(CAUSES.EISDIR);
    if (stats.isFile()) yield* readRegularFile(descriptor, lendsBytes);
    else if (owned === undefined) yield* process.stdin;
    else {
      owned = undefined;
      // A blocked file read cannot be given up, and would keep the process from exiting. A socket can.
      const { Socket } = await import("node:net");
      yield* stats.isFIFO()
        ? new Socket({ fd: descriptor, writable: false })
        : createReadStream(path, { fd: descriptor });
    }
  } catch (error) {
    throw fileError(error);
  } finally {
    if (owned !== undefined) closeSync(owned);
  }
}

/** Reads synchronously, which is faster, but pauses now and then so that signals and output are served. */
async function* readRegularFile(descriptor: number, lendsBytes: boolean): AsyncGenerator<Uint8Array> {
  let buffer = new Uint8Array(CHUNK_LENGTH);
  let lastTurn = Date.now();
  for (;;) {
    const length = readSync(descriptor, buffer, 0, buffer.length, null);
    if (length === 0) return;
    yield buffer.subarray(0, length);
    if (!lendsBytes) buffer = new Uint8Array(CHUNK_LENGTH);
    if (Date.now() - lastTurn > MAX_BLOCKING_MILLISECONDS) {
      await new Promise((resolve) => setImmediate(resolve));
      lastTurn = Date.now();
    }
  }
}
