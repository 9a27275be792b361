import { compressionOf } from "./compression.js";
import { CaptureError } from "./errors.js";
import { CaptureReader } from "./reader.js";

/** The bytes that `isCapture` looks at. */
export const HEAD_SIZE = 64;

export function isCapture(bytes: Uint8Array): boolean {
  try {
    new CaptureReader(() => undefined).write(bytes.subarray(0, HEAD_SIZE));
    return bytes.length >= 24;
  } catch (error) {
    return compressionOf(bytes) !== undefined || (error instanceof CaptureError && error.problem !== "unreadable");
  }
}
