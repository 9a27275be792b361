import type { Owner } from "../../engine/capture-decoder.js";
import { FrameSet } from "./frame-set.js";

/** How many frames are remembered for a conversation that is not recognised yet, and for how many conversations. */
const MAX_UNDECIDED_FRAMES = 1024;
const MAX_UNDECIDED = 16_384;

/**
 * Gathers the frames of the conversations that carry a known protocol, including those from before it was recognised.
 */
export class GameFrames {
  readonly frames = new FrameSet();
  private readonly undecided = new Map<Owner, number[]>();

  add(frame: number, owner: Owner): void {
    if (owner.isWanted) this.frames.add(frame);
    else this.remember(frame, owner);
  }

  /** Takes in the frames of the conversations that have been recognised by now. */
  settle(): void {
    for (const [owner, frames] of this.undecided) {
      if (!owner.isWanted) continue;
      this.frames.addAll(frames);
      this.undecided.delete(owner);
    }
  }

  private remember(frame: number, owner: Owner): void {
    const frames = this.undecided.get(owner);
    if (frames) {
      if (frames.push(frame) > MAX_UNDECIDED_FRAMES) frames.shift();
      return;
    }
    if (this.undecided.size >= MAX_UNDECIDED) {
      this.settle();
      for (const old of [...this.undecided.keys()].slice(0, MAX_UNDECIDED / 2)) this.undecided.delete(old);
    }
    this.undecided.set(owner, [frame]);
  }
}
