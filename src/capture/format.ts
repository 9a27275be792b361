import type { Frame } from "./frame.js";

/** Four times Wireshark's limit, which leaves room for the largest offloaded segments. */
export const MAX_PACKET_LENGTH = 1024 * 1024;

export const MAX_INTERFACES = 65_536;

/** Files are read and unpacked in pieces of this size. */
export const CHUNK_LENGTH = 256 * 1024;

/** Where a file's frames go, and what is counted on the way. */
export interface FrameSink {
  lastNumber: number;
  /** Packets that the capturing program says it dropped. */
  dropped: number;
  readonly onFrame: (frame: Frame) => void;
}

/** The parser of one file. It sees whole records only; CaptureReader joins those that straddle chunks. */
export interface Format {
  /**
   * Reads every whole record from `at` on, and returns where it stopped. That is past the end of `bytes` when it skips
   * data that has yet to arrive. `base` is the file offset of `bytes[0]`.
   */
  read(bytes: Uint8Array, view: DataView, at: number, base: number): number;
  /** How many bytes it needs, from where it stopped, to get further. */
  readonly needed: number;
  /** The file offset of a record that it has skipped into and not yet left. */
  readonly openRecordOffset?: number;
}
