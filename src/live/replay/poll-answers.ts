import type { Message } from "../../engine/events.js";
import { bytesWith } from "../../engine/live-message.js";
import type { MessageType } from "../../schema/model.js";
import type { Answers, Cue } from "./plan.js";

/** Answers polls, however many come, with what the recording answered at the point that the play has reached. */
export class PollAnswers {
  private readonly current = new Map<MessageType, Answers>();
  private readonly counts = new Map<Answers, number>();

  constructor(cues: readonly Cue[]) {
    // A poll may come before the play has reached the first recorded one.
    for (const cue of cues.toReversed()) if (cue.kind === "answer") this.use(cue.answers);
  }

  use(answers: Answers): void {
    this.current.set(answers.poll, answers);
  }

  hasGiven(answers: Answers): boolean {
    return this.counts.has(answers);
  }

  /** Undefined if the message is no poll that the recording answered. */
  answerTo(poll: Message): Uint8Array | undefined {
    const answers = this.current.get(poll.type);
    if (!answers) return undefined;
    const { packets, first, echoes } = answers;
    const count = this.counts.get(answers) ?? 0;
    this.counts.set(answers, count + 1);
    const recorded = packets[Math.min(count, packets.length - 1)];
    if (echoes.length === 0) return recorded;
    try {
      return bytesWith(first, {
        ...first.fields,
        ...Object.fromEntries(echoes.map((name) => [name, poll.fields[name]])),
      });
    } catch (error) {
      // The poll's field is wider than the answer's, so it was no echo after all.
      if (error instanceof RangeError) return recorded;
      throw error;
    }
  }
}
