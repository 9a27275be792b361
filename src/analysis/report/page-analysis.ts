import type { Frame, Moment, Timestamp } from "../../capture/frame.js";
import type { CaptureFacts, Taps } from "../../engine/capture-decoder.js";
import type { CaptureEvent } from "../../engine/events.js";
import { BoundedMap } from "../bounded-map.js";
import { type Entry, Report } from "../check/report.js";
import { checkers } from "../check/rules.js";
import type { GameAnalysis } from "../game-analysis.js";
import { Audience } from "../observer.js";
import type { Roster } from "../roster.js";
import type { Selection } from "../selection.js";
import { type Lane, Lanes } from "./lanes.js";
import { keyOf, type PageFacts } from "./page-data.js";
import type { PagePart } from "./page-part.js";
import { type Scope, secondsSince } from "./scope.js";

/** Runs every analysis that the page shows. Give a decoder its `onEvent` and `taps`. */
export class PageAnalysis {
  readonly report: Report;
  readonly scope: Scope;
  readonly taps: Taps;
  /** Of the events that a filter lets through. */
  readonly keys: number[] = [];
  private readonly audience: Audience;
  private readonly lanes: Lanes;
  private readonly parts: PagePart[];
  private readonly roles = new BoundedMap((address: string): [string, string] => [address, ""]);
  private hasRangeBegun = false;
  private isEventShown = true;
  private firstShown = Number.POSITIVE_INFINITY;
  private lastShown = Number.NEGATIVE_INFINITY;

  constructor(
    roster: Roster,
    games: readonly GameAnalysis[],
    start: () => Timestamp | null | undefined,
    private readonly selection: Partial<Selection> = {},
  ) {
    this.scope = {
      phaseOf: (moment) => this.phaseOf(moment),
      isShown: () => this.isEventShown,
      secondsOf: (moment) => secondsSince(start(), moment),
    };
    this.report = new Report(roster);
    this.lanes = new Lanes(this.scope);
    const name = (address: string, role: string): void => {
      this.roles.obtain(address)[1] = role;
    };
    this.parts = games.flatMap((game) => game.pagePart?.({ scope: this.scope, roster, lanes: this.lanes, name }) ?? []);
    this.audience = new Audience([...checkers(this.report, games), ...this.parts, this.lanes]);
    this.taps = this.audience.taps;
  }

  readonly onEvent = (event: CaptureEvent): void => {
    this.isEventShown = this.selection.filter?.(event) ?? true;
    this.hasRangeBegun ||= this.isEventShown;
    this.audience.onEvent(event);
    if (!this.isEventShown) return;
    this.include(this.scope.secondsOf(event));
    if (this.selection.filter && event.kind !== "frame") this.keys.push(keyOf(event));
  };

  /** The findings are in `report`. */
  finish(capture: CaptureFacts): Omit<PageFacts, "findings" | "verdict"> {
    this.audience.finish(capture);
    const problems = this.report.entries.filter(({ severity }) => severity !== "note");
    const lanes = this.lanes.list;
    for (const problem of problems) this.markProblem(problem, lanes);
    if (!this.selection.filter) for (const { spans } of lanes) this.include(spans.at(-1)?.until ?? this.lastShown);
    const [from, to] = this.firstShown <= this.lastShown ? [this.firstShown, this.lastShown] : [0, 0];
    const start = capture.first?.time;
    return {
      frames: capture.last.frame,
      start: start ? { seconds: start.seconds, nanos: start.nanos } : null,
      from,
      to,
      lanes: lanes.map((lane) => ({
        ...lane,
        spans: lane.spans.filter(({ seconds, until }) => until >= from && seconds <= to),
      })),
      roles: [...this.roles.values()],
      games: Object.assign({}, ...this.parts.map((part) => part.facts?.())),
    };
  }

  private phaseOf({ frame, time }: Moment): ReturnType<Scope["phaseOf"]> {
    const { isInRange } = this.selection;
    // A time range looks at nothing of a frame but its time.
    if (isInRange && !isInRange({ kind: "frame", frame, time } as Frame))
      return this.hasRangeBegun ? "after" : "before";
    this.hasRangeBegun = true;
    return "within";
  }

  private include(seconds: number): void {
    this.firstShown = Math.min(this.firstShown, seconds);
    this.lastShown = Math.max(this.lastShown, seconds);
  }

  private markProblem(problem: Entry, lanes: readonly Lane[]): void {
    const { about, frame, code, text } = problem;
    const seconds = this.scope.secondsOf(problem);
    if (!about || this.phaseOf(problem) !== "within") return;
    for (const { end, marks } of lanes) {
      const isAbout = about.text === undefined ? end.host === about.host : end.text === about.text;
      // An incomplete file has its mark already.
      if (!isAbout || marks.some((mark) => mark.frame === frame && mark.shape === "fault")) continue;
      marks.push({ frame, seconds, shape: "fault", label: `${code}: ${text}` });
      this.include(seconds);
    }
  }
}
