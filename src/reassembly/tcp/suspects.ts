import type { Moment } from "../../capture/frame.js";
import type { Age } from "../clock.js";
import { endOf, type Span } from "../span.js";
import type { StreamMemory } from "../stream-buffer.js";
import { PIECE_OVERHEAD } from "./held-pieces.js";

/**
 * Why the receiver may not have taken a segment. `damaged` fails its checksum. `unlikely` lies outside the window, or
 * fails a checksum that offloading may have spoilt. `probe` is a lone byte, which may be garbage (RFC 1122, 4.2.3.6).
 */
export type Suspicion = "damaged" | "unlikely" | "probe";

export interface Suspect extends Span {
  readonly suspicion: Suspicion;
  /** Even its sequence number is in doubt, so it does not show that the bytes before it were sent. */
  readonly isAdrift: boolean;
  readonly moment: Moment;
  readonly arrival: Age;
}

/** Segments that are used only if no better copy comes. They are sorted by offset, and may overlap. */
export class Suspects {
  private list: Suspect[] = [];

  constructor(private readonly memory: StreamMemory) {}

  get first(): Suspect | undefined {
    return this.list[0];
  }

  get count(): number {
    return this.list.length;
  }

  add(suspect: Suspect): void {
    this.list.splice(this.list.findLastIndex(({ offset }) => offset <= suspect.offset) + 1, 0, suspect);
    this.memory.used += suspect.bytes.length + PIECE_OVERHEAD;
  }

  /** Removes and returns those that `isDone` picks. */
  take(isDone: (suspect: Suspect) => boolean): Suspect[] {
    const taken = this.list.filter(isDone);
    if (taken.length > 0) this.list = this.list.filter((suspect) => !isDone(suspect));
    for (const { bytes } of taken) this.memory.used -= bytes.length + PIECE_OVERHEAD;
    return taken;
  }

  hasOneStartingAt(offset: number): boolean {
    return this.list.some((suspect) => suspect.offset === offset);
  }

  hasOneEndingAt(offset: number): boolean {
    return this.list.some((suspect) => endOf(suspect) === offset);
  }

  /** Those that hold the byte at an offset, the likeliest first: undamaged ones, and of those the latest. */
  at(offset: number): Suspect[] {
    const rank = ({ suspicion }: Suspect): number => (suspicion === "damaged" ? 1 : 0);
    return this.list
      .filter((suspect) => suspect.offset <= offset && offset < endOf(suspect))
      .sort((a, b) => rank(a) - rank(b) || b.moment.frame - a.moment.frame);
  }
}
