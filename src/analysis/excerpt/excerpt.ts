import { CaptureError } from "../../capture/errors.js";
import { type Frame, Timestamp } from "../../capture/frame.js";
import { interfaceBlock, packetBlock, sectionBlock } from "../../capture/pcapng-writer.js";
import { CaptureReader } from "../../capture/reader.js";

/** A new pcapng of some frames of a capture. Comments, names and all else that a capture may hold are left behind. */
export class Excerpt {
  readonly frameSteps: number[] = [];
  readonly untimed: number[] = [];
  size = 0;
  private readonly blocks: Uint8Array[] = [sectionBlock()];
  private lastFrame = 0;
  private readonly interfaces = new Map<number, number>();
  private readonly reader = new CaptureReader((frame) => this.chosen.has(frame.frame) && this.add(frame));

  constructor(private readonly chosen: ReadonlySet<number>) {}

  /** Takes the capture's bytes, and null at the end of each file. Returns the excerpt's next blocks. */
  write(chunk: Uint8Array | null): Uint8Array[] {
    try {
      if (chunk) this.reader.write(chunk);
      else this.reader.endFile();
    } catch (error) {
      // The first reading has reported it.
      if (!(error instanceof CaptureError)) throw error;
    }
    return this.blocks.splice(0);
  }

  private add({ frame, time, bytes, start, capturedLength, wireLength, linkType, interfaceId }: Frame): void {
    const key = interfaceId * 0x10000 + linkType;
    if (!this.interfaces.has(key)) {
      this.interfaces.set(key, this.interfaces.size);
      this.blocks.push(interfaceBlock(linkType));
    }
    if (!time) this.untimed.push(frame);
    this.blocks.push(
      packetBlock(
        this.interfaces.get(key) as number,
        time ?? new Timestamp(0, 0),
        bytes.subarray(start, start + capturedLength),
        wireLength,
      ),
    );
    this.frameSteps.push(frame - this.lastFrame);
    this.lastFrame = frame;
    this.size += capturedLength;
  }
}
