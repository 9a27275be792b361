import { ANSWERER, CALLER, type Side } from "../../engine/live-decoder.js";
import { type Address, type Arrival, type Closing, End, earliest } from "../../engine/live-end.js";
import { Expectations } from "./expectations.js";
import { type Cue, type Plan, planOf } from "./plan.js";
import { PollAnswers } from "./poll-answers.js";
import type { Script } from "./script.js";

/**
 * While it waits, a side that polls goes on polling at the recorded pace, or else the usual one, but not faster than
 * MIN_POLL_SECONDS.
 */
const [USUAL_POLL_SECONDS, MIN_POLL_SECONDS] = [2, 0.5];
const UDP_LINGER_SECONDS = 3;

export interface ReplayOptions {
  /** The default is the caller. */
  readonly side?: "caller" | "answerer";
  /** How many times faster than the recording; the default is 1. */
  readonly speed?: number;
  /** Seconds to wait for the peer, beyond what the recording waited; the default is 10. */
  readonly timeout?: number;
  /**
   * Called at the end, with the first difference if there was one. It is not called for a caller that connects and
   * leaves without sending anything.
   */
  readonly onPlayed?: (problem: string | undefined) => void;
}

const plans = new WeakMap<Script, Plan[]>();

/** A listener plays one script to many callers. */
function sharedPlan(script: Script, side: Side): Plan {
  const bySide = plans.get(script) ?? [];
  bySide[side] ??= planOf(script, side);
  plans.set(script, bySide);
  return bySide[side];
}

/** Plays one side of a script. Its outcome's problem says where the live peer first differed. */
export class ReplayEnd extends End {
  private readonly side: Side;
  private readonly speed: number;
  private readonly timeout: number;
  private readonly plan: Plan;
  private readonly expectations: Expectations;
  private readonly answers: PollAnswers;
  private position = 0;
  /** The time of the last cue that was played, live and in the recording. */
  private clock: { readonly live: number; readonly recorded: number } | undefined = undefined;
  private lastPoll: { readonly cue: Cue & { kind: "send" }; readonly sentAt: number; isAnswered: boolean } | undefined;
  private peer: Address | undefined = undefined;
  private lastHeard = Number.NEGATIVE_INFINITY;
  private lastPlayed = Number.NEGATIVE_INFINITY;
  private hasPeerClosed = false;
  private isOver = false;

  constructor(
    private readonly script: Script,
    private readonly options: ReplayOptions = {},
  ) {
    super(script.protocol);
    this.side = options.side === "answerer" ? ANSWERER : CALLER;
    this.speed = options.speed ?? 1;
    this.timeout = options.timeout ?? 10;
    this.plan = sharedPlan(script, this.side);
    this.expectations = new Expectations(this.plan.expectations, script.transport === "tcp");
    this.answers = new PollAnswers(this.plan.cues);
  }

  override open(now: number): void {
    // A UDP listener has nobody to play to until it hears someone.
    if (this.side === CALLER || this.script.transport === "tcp")
      this.clock = { live: now, recorded: this.script.startsAt };
  }

  receive({ from, events }: Arrival, now: number): void {
    this.peer ??= from;
    if (from.host !== this.peer.host || from.port !== this.peer.port) return;
    this.clock ??= { live: now, recorded: this.script.startsAt };
    this.lastHeard = now;
    for (const event of events) {
      this.expectations.hear(event);
      if (event.kind === "message") {
        const answer = this.answers.answerTo(event);
        if (answer) this.send(answer);
        if (this.lastPoll?.cue.poll?.schema.response === event.message) this.lastPoll.isAnswered = true;
      }
      // A message may change the answer to a poll that came right behind it.
      this.playDue(now);
    }
  }

  override peerLeft(closing: Closing): void {
    this.hasPeerClosed = true;
    if (closing === "reset") this.endWithoutPeer(closing);
  }

  override stop(): void {
    const cue = this.plan.cues.at(this.position);
    this.conclude(cue && `was left before the end, at ${this.placeText(cue.place)}`);
  }

  protected override advance(now: number): number | undefined {
    if (!this.clock) return undefined;
    const due = this.playDue(now);
    const cue = this.plan.cues.at(this.position);
    if (cue && due !== undefined) return due;
    if (this.hasPeerClosed) this.endWithoutPeer("closed");
    else if (cue) return this.wait(cue, now);
    else return this.playEnding(now);
    return undefined;
  }

  /** Seconds from the last cue to a recorded time. Times in edited JSON lines may be missing, or out of order. */
  private pause(at: number): number {
    return Math.max(0, at - (this.clock?.recorded ?? at)) / this.speed || 0;
  }

  private dueTime(at: number): number {
    return (this.clock?.live ?? 0) + this.pause(at);
  }

  /** Plays cues for as long as it can. Returns when the next is due, unless that one waits for the peer. */
  private playDue(now: number): number | undefined {
    for (; this.position < this.plan.cues.length; this.position++) {
      const cue = this.plan.cues[this.position];
      const isOvertaken = cue.kind === "answer" && this.expectations.hasPassed(cue.next);
      const isTimed = cue.kind === "send" || (cue.kind === "answer" && !isOvertaken);
      const due = this.dueTime(cue.kind === "answer" ? cue.since : cue.at);
      if (isTimed && due > now) return due;
      if (cue.kind === "send" && !this.hasRoom) return this.isCongested ? undefined : now;
      if (!this.play(cue, now) && !isOvertaken) return undefined;
      // Sends keep to the recorded times without drifting. Anything else restarts the clock.
      this.clock = { live: cue.kind === "send" ? due : now, recorded: cue.at };
      this.lastPlayed = now;
    }
    return undefined;
  }

  /** Returns whether the cue is done. */
  private play(cue: Cue, now: number): boolean {
    switch (cue.kind) {
      case "send":
        this.send(cue.bytes);
        if (cue.poll) this.lastPoll = { cue, sentAt: now, isAnswered: false };
        return true;
      case "expect":
        return this.expectations.isSettled(cue.expectation);
      case "hear answer":
        return this.lastPoll?.isAnswered ?? true;
      case "answer":
        this.answers.use(cue.answers);
        return this.answers.hasGiven(cue.answers);
    }
  }

  private wait(cue: Cue, now: number): number | undefined {
    // An operator may take any time over the next step, so an answerer waits for as long as it is spoken to.
    const spokenAt = this.side === ANSWERER ? this.lastHeard : Number.NEGATIVE_INFINITY;
    const since = Math.max(this.dueTime(cue.at), this.lastPlayed, spokenAt);
    const deadline = since + this.timeout;
    if (now < deadline) return earliest(deadline, this.keepPolling(this.dueTime(cue.at), now));
    if (cue.kind === "expect" && this.expectations.giveUp(cue.expectation)) return now;
    const silence = cue.kind === "send" ? "it stopped reading" : `it did not send ${this.awaited(cue)}`;
    this.conclude(`timed out after ${this.timeout} s: ${silence} (${this.placeText(cue.place)})`);
    return undefined;
  }

  /** Repeats the last poll while something has been due since `overdueAt`. Returns when it will again. */
  private keepPolling(overdueAt: number, now: number): number | undefined {
    const { lastPoll } = this;
    if (!lastPoll) return undefined;
    const interval = Math.max((this.plan.pollInterval ?? USUAL_POLL_SECONDS) / this.speed, MIN_POLL_SECONDS);
    const next = Math.max(lastPoll.sentAt, overdueAt) + interval;
    if (now < next) return next;
    this.play(lastPoll.cue, now);
    return now + interval;
  }

  private playEnding(now: number): number | undefined {
    const time = this.endingTime();
    if (time === undefined || now < time) return time;
    const { ending } = this.script;
    this.conclude(undefined, ending?.side === this.side ? ending.closing : undefined);
    return undefined;
  }

  /** A listener stays until its caller leaves, which on UDP only silence can show. */
  private endingTime(): number | undefined {
    const { ending, transport } = this.script;
    if (ending?.side === this.side) return this.dueTime(ending.at);
    if (this.side === CALLER) return Number.NEGATIVE_INFINITY;
    return transport === "udp" ? this.lastHeard + Math.min(UDP_LINGER_SECONDS, this.timeout) : undefined;
  }

  /** A caller may leave when nothing but polls is left; an answerer only where the recorded one did. */
  private endWithoutPeer(closing: Closing): void {
    const left = this.plan.cues.slice(this.position);
    const isTelling = (cue: Cue): boolean =>
      cue.kind === "send"
        ? cue.name !== undefined
        : cue.kind === "expect" && cue.expectation === this.expectations.owed;
    const cue = left.find(isTelling) ?? (this.side === CALLER && this.script.ending?.side !== ANSWERER && left[0]);
    if (cue) this.expectations.note(cue.place, `it ${closing} the connection before ${this.awaited(cue)}`);
    this.conclude();
  }

  private awaited(cue: Cue): string {
    switch (cue.kind) {
      case "send":
        return cue.name ?? cue.poll?.name ?? "the end";
      case "expect":
        return cue.expectation.name;
      case "hear answer":
        return this.lastPoll?.cue.poll?.schema.response ?? "an answer";
      case "answer":
        return cue.answers.poll.name;
    }
  }

  private placeText(place: number | undefined): string {
    return place === undefined ? "the end" : `${this.script.placeName} ${place}`;
  }

  private conclude(trouble?: string, closing?: Closing): void {
    if (this.isOver) return;
    this.isOver = true;
    const isMereProbe = this.side === ANSWERER && !this.peer && this.position < this.plan.cues.length;
    if (isMereProbe && (this.hasPeerClosed || this.script.transport === "udp")) {
      this.finish();
      return;
    }
    const difference = this.expectations.firstDifference;
    const differed =
      difference && `first differed from the recording at ${this.placeText(difference.place)}: ${difference.text}`;
    const problem = differed && trouble ? `${differed}; it then ${trouble}` : (differed ?? trouble);
    this.finish({ problem, closing });
    this.options.onPlayed?.(problem);
  }
}
