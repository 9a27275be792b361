import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted } from "../../../src/engine/events.js";
import { printable } from "../../../src/schema/text.js";
import type { Session } from "../../model/session.js";
import { Plot } from "../../widgets/chart.js";
import { download } from "../l4/eggs-view.js";
import { BOARD, boardOf, drawGame, PLAYER_COLORS, TILE_COLORS } from "./draw-game.js";
import { type Replay, resendCounts, tickRates } from "./replays.js";

const CHAT_LINES = 50;
/** A pause in the game is played as no longer than this. */
const MAX_STEP_SECONDS = 1;

function Player({
  session,
  replay,
  onJump,
}: {
  session: Session;
  replay: Replay;
  onJump: (frame: number) => void;
}): JSX.Element {
  const { states, chat, map } = replay;
  const [index, setIndex] = useState(0);
  const [isPlaying, setPlaying] = useState(false);
  const canvas = useRef<HTMLCanvasElement>(null);
  const state = states.at(index);
  const [from, to] = [states[0]?.at ?? 0, Math.max(states.at(-1)?.at ?? 0, (states[0]?.at ?? 0) + 1)];
  const [board, rates, resends] = useMemo(
    () => [boardOf(replay), tickRates(replay), resendCounts(session, replay, from, to)] as const,
    [replay],
  );
  const isAtEnd = index >= states.length - 1;
  const now = state?.at ?? 0;

  useLayoutEffect(
    () => drawGame(canvas.current?.getContext("2d") as CanvasRenderingContext2D, board, state?.game),
    [board, state],
  );
  useEffect(() => {
    if (isAtEnd) setPlaying(false);
    if (!isPlaying || isAtEnd) return;
    const timer = setTimeout(() => setIndex(index + 1), 1000 * Math.min(MAX_STEP_SECONDS, states[index + 1].at - now));
    return () => clearTimeout(timer);
  }, [isPlaying, index]);

  const toggle = (): void => {
    if (isAtEnd) setIndex(0);
    setPlaying(!isPlaying);
  };
  const said = chat.filter(({ at }) => at <= now || isAtEnd).slice(-CHAT_LINES);
  const dot = (player: number): JSX.Element => (
    <span class="dot" style={{ background: PLAYER_COLORS[player] ?? "#666" }}>
      {player}
    </span>
  );

  return (
    <>
      <section class="card board">
        <div class="stage">
          <canvas ref={canvas} {...BOARD} aria-label="The map, with the players, creatures and shots" />
        </div>
        <div class="toolbar">
          <button type="button" class="primary" disabled={states.length < 2} onClick={toggle}>
            {isPlaying ? "Pause" : "Play"}
          </button>
          <input
            type="range"
            aria-label="Replay position"
            min={0}
            max={Math.max(0, states.length - 1)}
            value={index}
            onInput={(event) => setIndex(Number(event.currentTarget.value))}
          />
          {state && (
            <button type="button" class="link" onClick={() => onJump(state.frame)}>
              tick {state.game.tick}, {now.toFixed(1)} s
            </button>
          )}
        </div>
        <p class="legend">
          <span>
            <b class="fault">◆</b> creature
          </span>
          <span>
            <b>╱</b> shot
          </span>
          <span>
            <b style={{ color: TILE_COLORS[2] }}>■</b> exit
          </span>
          <span>
            <b style={{ color: TILE_COLORS[3] }}>■</b> treasure
          </span>
          {map?.complete ? (
            <button type="button" class="link" onClick={() => download(map)}>
              Download map
            </button>
          ) : (
            <span>grey: not in the capture</span>
          )}
        </p>
      </section>
      <div class="side">
        <section class="card players">
          <h2>
            Players{" "}
            <span class="quiet">
              {state &&
                `${counted(state.game.creatures.length, "creature")}, ${counted(state.game.shots.length, "shot")}`}
            </span>
          </h2>
          {state?.game.players.map(({ alive, hp, score }, player) => (
            <p key={PLAYER_COLORS[player]} class={alive ? "" : "quiet"}>
              {dot(player)} <meter min={0} max={Math.max(10, hp)} value={hp} />{" "}
              <span>{alive ? `${hp} hp` : "not in play"}</span> <span>score {score}</span>
            </p>
          ))}
        </section>
        <section class="card chat-log" aria-label="Chat">
          <h2>Chat</h2>
          <div>
            {said.toReversed().map((line) => (
              <p key={line}>
                {dot(line.player)} {printable(line.text)}
              </p>
            ))}
            {said.length === 0 && <p class="quiet">Nothing said yet.</p>}
          </div>
        </section>
        <Plot title="Ticks a second" points={rates} height={8} from={from} to={to} now={now} />
        <Plot
          title={resends.length ? "Resends a second" : "Resends a second: none"}
          points={resends}
          hasBars
          height={4}
          from={from}
          to={to}
          now={now}
        />
      </div>
    </>
  );
}

export function ThorView({
  session,
  replays,
  onJump,
}: {
  session: Session;
  replays: readonly Replay[];
  onJump: (frame: number) => void;
}): JSX.Element {
  const [chosen, choose] = useState(0);
  return (
    <div class="thor">
      {replays.length > 1 && (
        <select aria-label="Match" onChange={(event) => choose(event.currentTarget.selectedIndex)}>
          {replays.map((replay, index) => (
            <option key={replay}>
              Match {index + 1}: host {replay.host}, from {(replay.states[0]?.at ?? replay.lastHeard).toFixed(0)} s
            </option>
          ))}
        </select>
      )}
      <Player key={replays[chosen]} session={session} replay={replays[chosen]} onJump={onJump} />
    </div>
  );
}
