import { isType } from "../../../src/analysis/known-messages.js";
import { isOldTick, type Replay } from "../../../src/dissectors/thor/replay.js";
import type { Message } from "../../../src/engine/events.js";
import type { Session } from "../../model/session.js";

export interface Entity {
  readonly x: number;
  readonly y: number;
}

export interface GameState {
  readonly tick: number;
  readonly players: readonly (Entity & {
    readonly alive: number;
    readonly facing: number;
    readonly hp: number;
    readonly score: number;
  })[];
  readonly creatures: readonly (Entity & { readonly kind: number })[];
  readonly shots: readonly (Entity & { readonly direction: number })[];
}

export function gameOf(state: Message): GameState {
  return state.fields as unknown as GameState;
}

/** One State for each tick of a match, whichever client it went to. */
export function statesOf({ events }: Session, { host, firstFrame, lastFrame }: Replay): Message[] {
  const states: Message[] = [];
  let lastTick: number | undefined;
  for (const event of events) {
    if (event.kind !== "message" || event.frame < firstFrame || event.frame > lastFrame || event.src !== host) continue;
    if (event.malformed || !isType(event.type, "thor", "State") || isOldTick(lastTick, gameOf(event).tick)) continue;
    lastTick = gameOf(event).tick;
    states.push(event);
  }
  return states;
}
