import { CHUNK_LENGTH } from "../../capture/format.js";
import { type Frame, Timestamp } from "../../capture/frame.js";
import {
  dropsBlock,
  interfaceBlock,
  packetBlockLength,
  sectionBlock,
  writePacketBlock,
} from "../../capture/pcapng-writer.js";
import type { FrameSet } from "./frame-set.js";
import { type ReadAgain, readFrames } from "./widen.js";

const NO_TIME = new Timestamp(0, 0);

export interface ExcerptOptions {
  /** Packets that the capturing program dropped, which the excerpt passes on. */
  readonly dropped?: number;
  /** Sees each frame that is written. */
  readonly onFrame?: (frame: Frame) => void;
}

/** Gathers pcapng blocks in one buffer, which is used again after each `take`. */
class Blocks {
  bytes = new Uint8Array(2 * CHUNK_LENGTH);
  view = new DataView(this.bytes.buffer);
  length = 0;
  private readonly interfaces = new Map<number, number>();

  add(block: Uint8Array): void {
    const at = this.claim(block.length);
    this.bytes.set(block, at);
  }

  addFrame({ time, bytes, start, capturedLength, wireLength, linkType, interfaceId }: Frame): void {
    const key = interfaceId * 0x10000 + linkType;
    const index = this.interfaces.get(key) ?? this.interfaces.size;
    if (index === this.interfaces.size) {
      this.interfaces.set(key, index);
      this.add(interfaceBlock(linkType));
    }
    const at = this.claim(packetBlockLength(capturedLength));
    writePacketBlock(this, at, index, time ?? NO_TIME, bytes.subarray(start, start + capturedLength), wireLength);
  }

  take(): Uint8Array {
    const piece = this.bytes.subarray(0, this.length);
    this.length = 0;
    return piece;
  }

  /** Returns where the next `length` bytes go. */
  private claim(length: number): number {
    const at = this.length;
    this.length += length;
    if (this.length > this.bytes.length) {
      const larger = new Uint8Array(2 * this.length);
      larger.set(this.bytes);
      this.bytes = larger;
      this.view = new DataView(larger.buffer);
    }
    return at;
  }
}

/**
 * A new pcapng of some frames, in pieces, each valid until the next is asked for. Comments, names and all else that a
 * capture may hold are left behind.
 */
export async function* excerptOf(
  frames: FrameSet,
  readAgain: ReadAgain,
  { dropped, onFrame }: ExcerptOptions = {},
): AsyncGenerator<Uint8Array> {
  const blocks = new Blocks();
  blocks.add(sectionBlock());
  const add = (frame: Frame): void => {
    blocks.addFrame(frame);
    onFrame?.(frame);
  };
  for await (const _ of readFrames(readAgain, frames, add)) if (blocks.length >= CHUNK_LENGTH) yield blocks.take();
  if (dropped && frames.size) blocks.add(dropsBlock(dropped));
  yield blocks.take();
}
