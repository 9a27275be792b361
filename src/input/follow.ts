import { closeSync, openSync, readSync } from "node:fs";
import { CHUNK_LENGTH } from "../capture/format.js";
import { fileError } from "./file.js";

const POLL_MS = 20;

/** The bytes of a file that is still being written. It ends only by the signal, once it has caught up. */
export async function* follow(path: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const buffer = new Uint8Array(CHUNK_LENGTH);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    for (;;) {
      const length = readSync(descriptor, buffer);
      if (length > 0) yield buffer.slice(0, length);
      else if (signal.aborted) return;
      await new Promise((resolve) => (length > 0 ? setImmediate(resolve) : setTimeout(resolve, POLL_MS)));
    }
  } catch (error) {
    throw fileError(error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
