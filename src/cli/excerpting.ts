// What `cut` and `report` share: a first reading that chooses frames, and further ones that fetch them.
import { type ExcerptOptions, excerptOf } from "../analysis/excerpt/excerpt.js";
import { FrameChoice } from "../analysis/excerpt/frame-choice.js";
import { type ReadAgain, widen } from "../analysis/excerpt/widen.js";
import type { CaptureDecoder } from "../engine/capture-decoder.js";
import { SecondReading } from "../input/second-reading.js";
import { type CaptureArguments, type Reading, readCaptures } from "./captures.js";
import { watchHeap } from "./heap.js";
import type { CommandSelection } from "./selection.js";
import { exitOnSignal } from "./signals.js";

async function* watched(steps: AsyncIterable<unknown>): AsyncGenerator<void> {
  for await (const _ of steps) yield await watchHeap();
}

export class Excerpting {
  readonly choice: FrameChoice;
  private readonly again = new SecondReading();

  constructor(private readonly selection: CommandSelection) {
    this.choice = new FrameChoice(selection);
  }

  /** Reads the captures as `readCaptures` does. After it, `choice.frames` decode to all that is selected. */
  async read(argv: CaptureArguments, reading: Reading): Promise<CaptureDecoder> {
    const { choice, again } = this;
    const decoder = await readCaptures(argv, {
      ...reading,
      onEvent(event): void {
        choice.onEvent(event);
        reading.onEvent(event);
      },
      onStart: (capture) => {
        this.selection.onStart(capture);
        reading.onStart?.(capture);
      },
      taps: { ...reading.taps, owner: choice.onPacket },
      keep: (source) => again.keep(source),
    });
    exitOnSignal();
    choice.settle();
    await widen(choice, this.readAgain, reading.protocols);
    return decoder;
  }

  private readonly readAgain: ReadAgain = (taker) => watched(this.again.read(taker));

  /** The chosen frames as a pcapng, in pieces that are each valid until the next is asked for. */
  pieces(options?: ExcerptOptions): AsyncGenerator<Uint8Array> {
    return excerptOf(this.choice.frames, this.readAgain, options);
  }
}
