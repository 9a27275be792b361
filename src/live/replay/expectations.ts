import type { CaptureEvent, Message, Transfer } from "../../engine/events.js";
import { grouped } from "../../schema/grouped.js";
import { differenceBetween, nameOf } from "./difference.js";
import { isRepetitive, News } from "./news.js";

/** A message or a file that the recorded peer sent, and that the live one should send too. See `News`. */
export interface Expectation {
  readonly index: number;
  readonly place: number;
  readonly name: string;
  readonly recorded: Message | Transfer;
}

export interface Difference {
  /** A frame or a line of the recording; undefined after its end. */
  readonly place: number | undefined;
  readonly text: string;
}

/** Compares what the live peer sends with what the recorded one sent, as it comes. */
export class Expectations {
  firstDifference: Difference | undefined = undefined;
  /**
   * The expectations that are not routine; the peer may skip the others. The first `requiredMet` of them have been met.
   */
  private readonly required: readonly Expectation[];
  private requiredMet = 0;
  private readonly met = new Set<Expectation>();
  /** By name, those still to come, the last first. */
  private readonly waiting: Map<string, Expectation[]>;
  private readonly lastHeard = new Map<string, Message | Transfer>();
  /**
   * The names of routine messages that have already differed from the recording. Their later changes are not waited
   * for.
   */
  private readonly strayed = new Set<string>();
  private readonly news = new News();

  /** With `isOrdered`, as on a stream, a message that overtakes another is a difference. */
  constructor(
    all: readonly Expectation[],
    private readonly isOrdered: boolean,
  ) {
    this.required = all.filter(({ recorded }) => !isRepetitive(recorded));
    this.waiting = grouped(all.toReversed(), ({ name }) => name);
  }

  /** The first message or file that the peer still owes. */
  get owed(): Expectation | undefined {
    return this.required[this.requiredMet];
  }

  /** Whether the peer has met a required expectation at or after this index, and all required ones before that. */
  hasPassed(index: number): boolean {
    return this.requiredMet > 0 && this.required[this.requiredMet - 1].index >= index;
  }

  isSettled(expectation: Expectation): boolean {
    return this.hasPassed(expectation.index) || this.met.has(expectation) || this.strayed.has(expectation.name);
  }

  note(place: number | undefined, text: string): void {
    this.firstDifference ??= { place, text };
  }

  hear(event: CaptureEvent): void {
    if (event.kind === "finding" && event.severity !== "note") this.note(this.owed?.place, event.text);
    if (!this.news.isNews(event)) return;
    const name = nameOf(event);
    const expected = this.waiting.get(name)?.pop();
    if (!expected) {
      this.noteSurprise(event, name);
      return;
    }
    const difference = differenceBetween(event, expected.recorded);
    if (isRepetitive(event)) {
      this.lastHeard.set(name, event);
      if (difference) this.strayed.add(name);
    } else if (this.isOrdered && expected !== this.owed) this.noteSurprise(event, name);
    this.met.add(expected);
    while (this.owed && this.met.has(this.owed)) this.requiredMet++;
    if (difference) this.note(expected.place, difference);
  }

  /** Stops waiting for a routine message to change. False if it is no such thing, or has never come at all. */
  giveUp({ name, place, recorded }: Expectation): boolean {
    const heard = this.lastHeard.get(name);
    if (!heard) return false;
    this.note(place, differenceBetween(heard, recorded) ?? `its ${name} did not change`);
    this.strayed.add(name);
    return true;
  }

  private noteSurprise(event: Message | Transfer, name: string): void {
    if (this.firstDifference) return;
    const { owed } = this;
    const before = this.lastHeard.get(name);
    const change = before && differenceBetween(event, before);
    if (change) this.note(owed?.place, change);
    else this.note(owed?.place, `it sent ${name}, ${owed ? `not ${owed.name}` : "which the recording does not have"}`);
  }
}
