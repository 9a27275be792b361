import { START_SECONDS } from "../support/files.js";
import { udpFrame } from "../support/packets.js";

/** A burst of frames, so many seconds into the capture. */
export const at = (seconds: number, frames: Uint8Array[]) =>
  frames.map((bytes, n) => ({ bytes, seconds: START_SECONDS + seconds, nanos: n * 1e5 }));

/** Frames that only make time and frame numbers pass. */
export const otherTraffic = (count: number) =>
  new Array<Uint8Array>(count).fill(udpFrame({ destinationPort: 53, payload: [1, 2, 3] }));
