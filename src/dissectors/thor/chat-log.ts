import { BoundedMap } from "../../analysis/bounded-map.js";
import { integers } from "../../analysis/known-messages.js";
import type { Place, Scope } from "../../analysis/report/scope.js";
import type { Flow, Message } from "../../engine/events.js";

/** Of the times that one player said the same words, this many are remembered for copies that come late. */
const MAX_REPEATS = 64;

export interface ChatLine extends Place {
  readonly player: number;
  readonly text: string;
}

interface Saying {
  readonly frame: number;
  readonly carriedBy: WeakSet<Flow>;
  isListed: boolean;
}

/**
 * Each line of a match's chat, once. The host repeats a line to every client, however late, but a flow carries it only
 * once: the same words again on one flow were said again.
 */
export class ChatLog {
  readonly lines: ChatLine[] = [];
  private readonly sayings = new BoundedMap((_: string): Saying[] => []);

  constructor(private readonly scope: Scope) {}

  /** `joinedAt` is the frame in which the client came; it gets no copy of what was said before. */
  add(message: Message, joinedAt: number): void {
    const { flow, frame, fields } = message;
    const { player } = integers(fields);
    const text = String(fields.text);
    const sayings = this.sayings.obtain(`${player} ${text}`);
    let saying = sayings.find((earlier) => earlier.frame >= joinedAt && !earlier.carriedBy.has(flow));
    if (!saying) {
      saying = { frame, carriedBy: new WeakSet(), isListed: false };
      if (sayings.push(saying) > MAX_REPEATS) sayings.shift();
    }
    saying.carriedBy.add(flow);
    if (saying.isListed || !this.scope.isShown()) return;
    saying.isListed = true;
    this.lines.push({ frame, seconds: this.scope.secondsOf(message), player, text });
  }
}
