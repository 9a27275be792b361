import type { Moment } from "../../capture/frame.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import { BROADCAST_NODE } from "../../net/address.js";
import { type Entry, Report } from "../check/report.js";
import { checkers } from "../check/rules.js";
import { Audience } from "../observer.js";
import type { Roster } from "../roster.js";
import { type Match, Matches } from "./matches.js";
import { type MissionSummary, Missions } from "./missions.js";
import { type PodHistory, PodStates } from "./pod-states.js";
import { type Host, type MessageCount, type Pair, Traffic } from "./traffic.js";

export interface Summary {
  readonly kind: "summary";
  readonly frames: number;
  readonly start: Moment["time"];
  readonly end: Moment["time"];
  readonly traffic: Readonly<Record<string, number>>;
  readonly hosts: readonly Host[];
  readonly connections: readonly Pair[];
  readonly pods: readonly PodHistory[];
  readonly missions: readonly MissionSummary[];
  readonly matches: readonly Match[];
  /** Missions and matches past the limit of those kept. */
  readonly omitted: { readonly missions: number; readonly matches: number };
  readonly messages: readonly MessageCount[];
  readonly findings: readonly Entry[];
}

/** Gathers a session's summary. Give a decoder the audience's `onEvent` and `taps`. */
export class Summariser {
  readonly audience: Audience;
  private readonly report: Report;
  private readonly traffic: Traffic;
  private readonly pods: PodStates;
  private readonly missions: Missions;
  private readonly matches = new Matches();

  constructor(roster: Roster) {
    this.report = new Report(roster);
    this.traffic = new Traffic(roster);
    this.pods = new PodStates(roster);
    this.missions = new Missions();
    this.audience = new Audience([this.traffic, this.pods, this.missions, this.matches, ...checkers(this.report)]);
  }

  finish(capture: CaptureFacts): Summary {
    this.audience.finish(capture);
    const { traffic, missions, matches } = this;
    return {
      kind: "summary",
      frames: capture.traffic.reduce((sum, [, frames]) => sum + frames, 0),
      start: capture.first?.time ?? null,
      end: capture.last.time,
      traffic: Object.fromEntries(capture.traffic),
      hosts: [...traffic.hosts.values()].filter(({ address }) => address !== BROADCAST_NODE),
      connections: [...traffic.pairs.values()],
      pods: [...this.pods.histories.values()],
      missions: missions.list,
      matches: matches.list,
      omitted: { missions: missions.omitted, matches: matches.omitted },
      messages: traffic.counts,
      findings: this.report.entries,
    };
  }
}
