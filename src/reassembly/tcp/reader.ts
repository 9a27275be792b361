import type { Moment } from "../../capture/frame.js";
import type { ByteRange, Span } from "../span.js";
import type { StreamBuffer } from "../stream-buffer.js";

/** `lost` is on the way to the receiver, with no resend in the capture; `missed` is by the capture alone. */
export type GapCause = "sliced" | "early" | "lost" | "missed";

/** Bytes of a stream that the capture has in two versions, or only damaged. They may not have been delivered yet. */
export type Conflict =
  /** The receiver took the copy that is delivered. */
  | { readonly outcome: "kept"; readonly range: ByteRange }
  /** The receiver took `replacement`, and not what was delivered. The buffer has been corrected. */
  | { readonly outcome: "replaced"; readonly range: ByteRange; readonly replacement: Span }
  /** Nothing says which copy the receiver took, or the only copy fails its checksum. */
  | { readonly outcome: "undecided" | "damaged"; readonly range: ByteRange };

export function leavesDoubt({ outcome }: Conflict): boolean {
  return outcome === "undecided" || outcome === "damaged";
}

/** Takes one direction of a connection, in order. */
export interface StreamReader {
  /** Comes before any data. */
  begin(isFromStart: boolean): void;
  data(buffer: StreamBuffer, moment: Moment): void;
  /** `size` bytes are not in the capture. What the reader leaves in the buffer is dropped. */
  gap(buffer: StreamBuffer, size: number, cause: GapCause, moment: Moment): void;
  /** The receiver acknowledges new bytes, while the capture has no frame of this direction. */
  unseen?(moment: Moment): void;
  conflict(conflict: Conflict, moment: Moment): void;
  /** `size` bytes from before the first one delivered turned up too late to be used. */
  tooLate(size: number, moment: Moment): void;
  end(buffer: StreamBuffer, moment: Moment): void;
}
