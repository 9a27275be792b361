import { joined } from "../../capture/chunk-reader.js";
import { type Frame, Timestamp } from "../../capture/frame.js";
import { dropsBlock, interfaceBlock, packetBlock, sectionBlock } from "../../capture/pcapng-writer.js";
import type { FrameSet } from "./frame-set.js";
import { type ReadAgain, readFrames } from "./widen.js";

const NO_TIME = new Timestamp(0, 0);

export interface ExcerptOptions {
  /** Packets that the capturing program dropped, which the excerpt passes on. */
  readonly dropped?: number;
  /** Sees each frame that is written. */
  readonly onFrame?: (frame: Frame) => void;
}

/** A new pcapng of some frames, in pieces. Comments, names and all else that a capture may hold are left behind. */
export async function* excerptOf(
  frames: FrameSet,
  readAgain: ReadAgain,
  { dropped, onFrame }: ExcerptOptions = {},
): AsyncGenerator<Uint8Array> {
  const blocks = [sectionBlock()];
  const interfaces = new Map<number, number>();
  const add = (frame: Frame): void => {
    const { time, bytes, start, capturedLength, wireLength, linkType, interfaceId } = frame;
    const key = interfaceId * 0x10000 + linkType;
    const index = interfaces.get(key) ?? interfaces.size;
    if (index === interfaces.size) {
      interfaces.set(key, index);
      blocks.push(interfaceBlock(linkType));
    }
    blocks.push(packetBlock(index, time ?? NO_TIME, bytes.subarray(start, start + capturedLength), wireLength));
    onFrame?.(frame);
  };
  for await (const _ of readFrames(readAgain, frames, add)) if (blocks.length) yield joined(blocks.splice(0));
  if (dropped && interfaces.size) blocks.push(dropsBlock(dropped));
  if (blocks.length) yield joined(blocks);
}
