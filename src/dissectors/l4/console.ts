import type { Message } from "../../engine/events.js";
import { type Arrival, type Closing, End, earliest } from "../../engine/live-end.js";
import type { Fields, Protocol } from "../../schema/model.js";
import { L4Messages } from "./messages.js";

export interface ConsoleOptions {
  readonly protocols?: readonly Protocol[];
  /** The mission to send. Without it, the pod is only polled. */
  readonly egg?: Uint8Array;
  /** Header values for the egg's chunks. */
  readonly header?: Fields;
  /** Holds the egg back until `allowEgg` is called. */
  readonly waitsForTurn?: boolean;
  /** Keeps polling after the pod's answer, until it is stopped. */
  readonly holds?: boolean;
  /** Seconds between polls; the default is 2. */
  readonly interval?: number;
  /** Seconds to wait for each answer; the default is 10. */
  readonly timeout?: number;
  /** The pod has answered its first poll. */
  readonly onReady?: () => void;
  readonly onEgg?: () => void;
  /** The pod's answer to the egg, or with no egg to the first poll. */
  readonly onAnswer?: (answer: Message) => void;
}

/** The console's side of a connection to one pod: it polls, sends the egg, and waits for the acknowledgement. */
export class ConsoleEnd extends End {
  private readonly messages: L4Messages;
  private step: "polling" | "ready" | "loading" | "holding" = "polling";
  private maySendEgg: boolean;
  private nextPoll = Number.NEGATIVE_INFINITY;
  /** When the wait began for the acknowledgement, or for an answer to the oldest unanswered poll. */
  private waitingSince: number | undefined = undefined;
  private hasHeardOthers = false;
  /** The egg's chunks that are still to be sent. */
  private chunks: Iterator<Uint8Array> | undefined = undefined;

  constructor(private readonly options: ConsoleOptions = {}) {
    const messages = new L4Messages(options.protocols);
    super(messages.protocol);
    this.messages = messages;
    this.maySendEgg = !options.waitsForTurn;
  }

  allowEgg(): void {
    this.maySendEgg = true;
    this.requestPoll();
  }

  receive({ events }: Arrival): void {
    for (const event of events) {
      if (event.kind !== "message") continue;
      if (this.step === "loading" && this.messages.isAcknowledgement(event)) this.succeed(event);
      else if (event.type === this.messages.response) this.hearState(event);
      else this.hasHeardOthers = true;
    }
  }

  override peerLeft(closing: Closing): void {
    this.finish({ problem: `${closing} the connection${this.step === "loading" ? " after the egg" : ""}` });
  }

  override stop(): void {
    this.finish({ problem: this.step === "holding" ? undefined : "had not answered yet" });
  }

  protected override advance(now: number): number | undefined {
    const { egg, header, interval = 2, timeout = 10 } = this.options;
    if (this.step === "ready" && egg && this.maySendEgg) {
      this.step = "loading";
      this.waitingSince = now;
      this.hasHeardOthers = false;
      this.options.onEgg?.();
      this.chunks = this.messages.eggChunks(egg, now, header);
    }
    this.sendChunks(now);
    if (this.waitingSince !== undefined && now >= this.waitingSince + timeout)
      this.finish({ problem: `timed out after ${timeout} s: ${this.silence()}` });
    if (now >= this.nextPoll) {
      this.send(this.messages.encode(this.messages.query, now));
      this.nextPoll = now + interval;
      this.waitingSince ??= now;
    }
    if (this.chunks && !this.isCongested) return now;
    return earliest(this.nextPoll, this.waitingSince === undefined ? undefined : this.waitingSince + timeout);
  }

  private sendChunks(now: number): void {
    while (this.chunks && this.hasRoom) {
      const { done, value } = this.chunks.next();
      if (done) this.chunks = undefined;
      else this.send(value);
      this.waitingSince = now;
    }
  }

  private hearState(response: Message): void {
    if (this.step === "loading") return;
    this.waitingSince = undefined;
    if (this.step !== "polling") return;
    this.step = "ready";
    this.options.onReady?.();
    if (!this.options.egg) this.succeed(response);
  }

  private succeed(answer: Message): void {
    this.step = "holding";
    this.waitingSince = undefined;
    this.options.onAnswer?.(answer);
    if (!this.options.holds) this.finish();
  }

  private silence(): string {
    if (this.chunks) return "it stopped reading in the middle of the egg";
    if (this.step === "loading")
      return `it took the egg, but did not acknowledge it${this.hasHeardOthers ? "; it sent only other messages" : ""}`;
    if (this.step !== "polling") return "it no longer answers polls";
    return this.hasHeardOthers
      ? "it answers polls, but with no StateResponse; record it and run podwire check"
      : "it does not answer polls";
  }
}
