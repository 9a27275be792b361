import type { Moment } from "../../capture/frame.js";
import type { CaptureFacts } from "../../engine/capture-decoder.js";
import { BROADCAST_NODE } from "../../net/address.js";
import { Report } from "../check/report.js";
import { checkers } from "../check/rules.js";
import { unreadTexts } from "../coverage/wording.js";
import type { Filter } from "../filter/filter.js";
import type { GameAnalysis } from "../game-analysis.js";
import { Audience } from "../observer.js";
import type { Roster } from "../roster.js";
import { narrowed } from "../selection.js";
import type { SummaryPart } from "./part.js";
import { type Host, type MessageCount, type Pair, Traffic } from "./traffic.js";

const UNDECODED_LISTED = 200;

export interface Summary {
  readonly kind: "summary";
  readonly frames: number;
  readonly start: Moment["time"];
  readonly end: Moment["time"];
  readonly traffic: Readonly<Record<string, number>>;
  readonly hosts: readonly Host[];
  readonly connections: readonly Pair[];
  readonly parts: readonly SummaryPart[];
  readonly messages: readonly MessageCount[];
  readonly report: Report;
}

/** The summary as JSON has it: each game's list under its own key. */
export function summaryRecord({ parts, messages, report, ...general }: Summary): object {
  const { coverage, entries, roster } = report;
  return {
    ...general,
    ...Object.fromEntries(parts.map(({ key, list }) => [key, list])),
    omitted: Object.fromEntries(parts.map(({ key, omitted }) => [key, omitted])),
    messages,
    undecoded: coverage.conversations
      .slice(0, UNDECODED_LISTED)
      .map(({ transport, client, server, first, frames, payloadBytes }) => ({
        transport,
        src: client.text,
        dst: server.text,
        firstFrame: first.frame,
        frames,
        payloadBytes,
      })),
    unread: unreadTexts(coverage, roster),
    findings: entries,
  };
}

/** Gathers a session's summary. Give a decoder the audience's `onEvent` and `taps`. */
export class Summariser {
  readonly audience: Audience;
  private readonly report: Report;
  private readonly traffic: Traffic;
  private readonly parts: readonly SummaryPart[];

  /** The checks see every event in spite of `filter`, because a part of a sound session looks like a broken one. */
  constructor(roster: Roster, games: readonly GameAnalysis[], filter?: Filter) {
    this.report = new Report(roster);
    this.traffic = new Traffic(roster);
    this.parts = games.flatMap(({ summaryParts }) => summaryParts?.(roster) ?? []);
    this.audience = new Audience([
      ...[this.traffic, ...this.parts].map((observer) => narrowed(observer, filter)),
      ...checkers(this.report, games),
    ]);
  }

  finish(capture: CaptureFacts): Summary {
    this.audience.finish(capture);
    const { traffic, parts, report } = this;
    for (const { client, server } of report.coverage.conversations)
      for (const { host } of [client, server]) traffic.hosts.obtain(host);
    return {
      kind: "summary",
      frames: report.coverage.frames,
      start: capture.first?.time ?? null,
      end: capture.last.time,
      traffic: Object.fromEntries(capture.traffic),
      hosts: [...traffic.hosts.values()].filter(({ address }) => address !== BROADCAST_NODE),
      connections: [...traffic.pairs.values()],
      parts,
      messages: traffic.counts,
      report,
    };
  }
}
