// Whether some frames decode without the others depends on the protocol: on a handshake, a value that it remembers, the
// place where a message starts. So an excerpt is tried, and widened until every chosen message comes out of it unchanged.
import type { FrameTaker } from "../../capture/merge.js";
import { CaptureDecoder, type Owner } from "../../engine/capture-decoder.js";
import type { Packet } from "../../net/packet.js";
import type { Protocol } from "../../schema/model.js";
import type { FrameChoice } from "./frame-choice.js";
import { FrameHistory, framesOf, MAX_ANSWER_DISTANCE } from "./frame-history.js";
import type { FrameSet } from "./frame-set.js";

/** Reads the capture from its start, and yields after every chunk. */
export type ReadAgain = (taker: FrameTaker) => AsyncIterable<unknown>;

/** Gives some frames to `take`, and yields after every chunk. */
export async function* readFrames(
  readAgain: ReadAgain,
  frames: Pick<FrameSet, "has" | "last">,
  take: FrameTaker["frame"],
): AsyncGenerator<void> {
  let isDone = false;
  const taker: FrameTaker = {
    frame(frame): void {
      if (frames.has(frame.frame)) take(frame);
      isDone = frame.frame >= frames.last;
    },
    fileEnd: () => undefined,
  };
  for await (const _ of readAgain(taker)) {
    yield;
    if (isDone) return;
  }
}

async function decodeFrames(
  readAgain: ReadAgain,
  frames: Pick<FrameSet, "has" | "last">,
  decoder: CaptureDecoder,
): Promise<void> {
  for await (const _ of readFrames(readAgain, frames, (frame) => decoder.frame(frame)));
  decoder.end();
}

/** Adds to `choice.frames` what is needed to decode them. */
export async function widen(choice: FrameChoice, readAgain: ReadAgain, protocols: readonly Protocol[]): Promise<void> {
  const { frames, game, conversations, fingerprints } = choice;
  const options = { protocols, lendsBytes: true };
  const last = frames.last + MAX_ANSWER_DISTANCE;

  async function isEnough(): Promise<boolean> {
    const missing = fingerprints.copy();
    if (!missing.isEmpty)
      await decodeFrames(readAgain, frames, new CaptureDecoder((event) => missing.remove(event), options));
    return missing.isEmpty;
  }

  async function addConversations(): Promise<void> {
    const history = new FrameHistory();
    const owner = (packet: Packet, conversation: Owner): void => {
      if (conversations.has(history.add(packet, conversation))) frames.addAll(framesOf(packet));
    };
    const everything = { has: (frame: number) => frame <= last, last };
    await decodeFrames(readAgain, everything, new CaptureDecoder(() => undefined, options, { owner }));
  }

  const steps = [() => frames.addAll(choice.context), addConversations, () => frames.addAll(game.frames)];
  for (const step of steps) {
    if (await isEnough()) return;
    await step();
  }
}
