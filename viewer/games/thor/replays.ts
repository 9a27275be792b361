import { integers, isType } from "../../../src/analysis/known-messages.js";
import { BREAK_SECONDS, ticksBetween } from "../../../src/dissectors/thor/tick-meter.js";
import type { Message, Transfer } from "../../../src/engine/events.js";
import { type Session, secondsOf } from "../../model/session.js";

const TICKS_PER_RATE = 6;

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

export interface Point {
  readonly at: number;
  readonly value: number;
}

export interface Replay {
  readonly host: string;
  map?: Transfer;
  /** One for each tick, whichever client it went to. */
  readonly states: { readonly at: number; readonly frame: number; readonly game: GameState }[];
  readonly chat: { readonly at: number; readonly player: number; readonly text: string }[];
  lastHeard: number;
}

function addChat({ chat }: Replay, { fields }: Message, at: number): void {
  const line = { at, player: integers(fields).player, text: String(fields.text) };
  // The host repeats each line to every client.
  if (
    !chat
      .slice(-8)
      .some(({ player, text, at: earlier }) => player === line.player && text === line.text && at - earlier < 1)
  )
    chat.push(line);
}

export function replaysOf(session: Session): Replay[] {
  const replays: Replay[] = [];
  const current = new Map<string, Replay>();
  const replayOf = (host: string, at: number): Replay => {
    let replay = current.get(host);
    if (!replay || at - replay.lastHeard > BREAK_SECONDS) {
      replay = { host, states: [], chat: [], lastHeard: at };
      replays.push(replay);
      current.set(host, replay);
    }
    replay.lastHeard = at;
    return replay;
  };
  for (const event of session.events) {
    if (event.protocol !== "thor") continue;
    const at = secondsOf(session, event);
    if (event.kind === "transfer" && event.complete) replayOf(event.src, at).map ??= event;
    else if (event.kind === "transfer") (current.get(event.src) ?? replayOf(event.src, at)).map ??= event;
    if (event.kind !== "message" || event.malformed) continue;
    if (isType(event.type, "thor", "State")) {
      const { states } = replayOf(event.src, at);
      const game = event.fields as unknown as GameState;
      const last = states.at(-1);
      if (!last || ticksBetween(last.game.tick, game.tick) > 0 || at - last.at > 1)
        states.push({ at, frame: event.frame, game });
    } else if (isType(event.type, "thor", "Chat")) {
      const replay = current.get(event.src) ?? current.get(event.dst);
      if (replay) addChat(replay, event, at);
    }
  }
  return replays;
}

export function tickRates({ states }: Replay): Point[] {
  return states.slice(1).flatMap(({ at, game }, index) => {
    const earlier = states[Math.max(0, index + 1 - TICKS_PER_RATE)];
    const ticks = ticksBetween(earlier.game.tick, game.tick);
    return at > earlier.at && ticks > 0 ? [{ at, value: ticks / (at - earlier.at) }] : [];
  });
}

/** Resends in each second, to and from the host. */
export function resendCounts(session: Session, { host }: Replay, from: number, to: number): Point[] {
  const counts = new Map<number, number>();
  for (const resend of session.resends) {
    const at = secondsOf(session, resend);
    const second = from + Math.max(0, Math.floor(at - from));
    if (at >= from - BREAK_SECONDS && at <= to + 1 && [resend.flow.src.text, resend.flow.dst.text].includes(host))
      counts.set(second, (counts.get(second) ?? 0) + resend.count);
  }
  return [...counts].map(([at, value]) => ({ at, value }));
}
