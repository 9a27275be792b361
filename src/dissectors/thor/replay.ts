import { transferStem } from "../../analysis/file-names.js";
import { integers } from "../../analysis/known-messages.js";
import { Rate, type RateSteps } from "../../analysis/report/rate.js";
import type { Scope } from "../../analysis/report/scope.js";
import type { Moment } from "../../capture/frame.js";
import type { Message, Transfer } from "../../engine/events.js";
import { type ChatLine, ChatLog } from "./chat-log.js";
import { ticksBetween } from "./tick-meter.js";

export interface ReplayMap extends Pick<Transfer, "missing"> {
  /** In base 64. */
  readonly tiles: string;
  /** Only a whole map has one. */
  readonly fileName?: string;
}

/** What the page knows of a match beside its States. */
export interface Replay {
  readonly host: string;
  /** The host's States from the first of these frames to the last are those of this match. */
  readonly firstFrame: number;
  readonly lastFrame: number;
  readonly map: ReplayMap | undefined;
  readonly chat: readonly ChatLine[];
  /** Each tick counts once, when its first State is seen. */
  readonly ticks: RateSteps;
  /** To and from the host. */
  readonly resends: RateSteps;
}

function missingSize({ missing }: Pick<Transfer, "missing">): number {
  return missing.reduce((sum, [start, end]) => sum + end - start, 0);
}

/** A State that has gone to another client already, or was overtaken. */
export function isOldTick(latest: number | undefined, tick: number): boolean {
  return latest !== undefined && ticksBetween(latest, tick) <= 0;
}

/** Gathers one match for the page. */
export class ReplayRecorder {
  readonly chat: ChatLog;
  private readonly ticks = new Rate();
  private readonly resends = new Rate();
  private lastFrame: number;
  private lastTick: number | undefined = undefined;
  private map: ReplayMap | undefined = undefined;

  constructor(
    private readonly scope: Scope,
    private readonly host: string,
    private readonly firstFrame: number,
  ) {
    this.lastFrame = firstFrame;
    this.chat = new ChatLog(scope);
  }

  get replay(): Replay {
    const { host, firstFrame, lastFrame, map, chat, ticks, resends } = this;
    return { host, firstFrame, lastFrame, map, chat: chat.lines, ticks: ticks.steps, resends: resends.steps };
  }

  /** The plots go on as long as anyone in the match sends, so that a host that falls silent shows as such. */
  hear(moment: Moment, ticks: number, resends: number): void {
    if (this.scope.phaseOf(moment) !== "within") return;
    const seconds = this.scope.secondsOf(moment);
    this.ticks.add(seconds, ticks);
    this.resends.add(seconds, resends);
  }

  addState(state: Message): void {
    const { tick } = integers(state.fields);
    this.lastFrame = state.frame;
    if (isOldTick(this.lastTick, tick)) return;
    this.lastTick = tick;
    this.hear(state, 1, 0);
  }

  /** Every client gets the same map, so the best copy is kept. */
  addMap(transfer: Transfer): void {
    if (this.map && missingSize(this.map) <= missingSize(transfer)) return;
    const { data, missing, complete, name } = transfer;
    this.map = {
      tiles: btoa(String.fromCharCode(...data)),
      missing,
      fileName: complete ? `${transferStem(transfer)}.${name}` : undefined,
    };
  }
}
