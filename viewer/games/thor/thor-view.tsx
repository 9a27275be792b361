import { fromBase64 } from "@exodus/bytes/base64.js";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Replay } from "../../../src/dissectors/thor/replay.js";
import { thor } from "../../../src/dissectors/thor/schema.js";
import { counted } from "../../../src/engine/events.js";
import { printable } from "../../../src/schema/text.js";
import { type Jump, type Session, secondsOf } from "../../model/session.js";
import { Action } from "../../widgets/action.js";
import { moveAmongButtons } from "../../widgets/arrow-keys.js";
import { SERIES_COLORS } from "../../widgets/chart.js";
import { download } from "../../widgets/download.js";
import type { GameView, GameViewProps } from "../view.js";
import { BOARD, boardOf, drawGame, PLAYER_COLORS, TILE_COLORS } from "./draw-game.js";
import { RateCard } from "./rate-card.js";
import { type GameState, gameOf, statesOf } from "./states.js";
import "./thor.css";

const CHAT_LINES = 200;
/** A pause in the game is played as no longer than this. */
const MAX_STEP_SECONDS = 1;

const replaysOf = ({ facts }: Session): readonly Replay[] => (facts.games[thor.name] as Replay[] | undefined) ?? [];

function Dot({ player }: { player: number }): JSX.Element {
  return (
    <span class="dot" style={{ background: PLAYER_COLORS[player] ?? "#666" }}>
      {player}
    </span>
  );
}

function Players({ game }: { game: GameState | undefined }): JSX.Element {
  return (
    <section class="card players">
      <h2>
        Players{" "}
        <span class="quiet">
          {game && `${counted(game.creatures.length, "creature")}, ${counted(game.shots.length, "shot")}`}
        </span>
      </h2>
      {game?.players.map(({ alive, hp, score }, player) => (
        <p key={PLAYER_COLORS[player]} class={alive ? "" : "quiet"}>
          <Dot player={player} /> <meter min={0} max={Math.max(10, hp)} value={hp} />{" "}
          <span>{alive ? `${hp} hp` : "not in play"}</span> <span>score {score}</span>
        </p>
      ))}
      {!game && <p class="quiet">This report holds no State of the match.</p>}
    </section>
  );
}

function Chat({ lines, onJump }: { lines: Replay["chat"]; onJump: Jump }): JSX.Element {
  const latest = lines.slice(-CHAT_LINES).reverse();
  return (
    <section class="card chat-log" aria-label="Chat">
      <h2>Chat {lines.length > CHAT_LINES && <span class="quiet">the last {CHAT_LINES} lines so far</span>}</h2>
      <div role="toolbar" onKeyDown={moveAmongButtons}>
        {latest.map((line, n) => (
          <p key={line}>
            <button type="button" class="link" tabIndex={n ? -1 : 0} onClick={() => onJump({ frame: line.frame })}>
              {line.seconds.toFixed(1)} s
            </button>{" "}
            <Dot player={line.player} /> {printable(line.text)}
          </p>
        ))}
        {lines.length === 0 && <p class="quiet">Nothing said yet.</p>}
      </div>
    </section>
  );
}

function MapLegend({ map }: Pick<Replay, "map">): JSX.Element {
  const fileName = map?.fileName;
  return (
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
      {fileName ? (
        <button type="button" class="link" onClick={() => download(fileName, fromBase64(map.tiles))}>
          Download map
        </button>
      ) : (
        <span>grey: not in the capture</span>
      )}
    </p>
  );
}

function MatchView({ session, replay, onJump }: GameViewProps & { replay: Replay }): JSX.Element {
  const states = useMemo(() => statesOf(session, replay), [session, replay]);
  const board = useMemo(() => boardOf(replay), [replay]);
  const [index, setIndex] = useState(0);
  const [isPlaying, setPlaying] = useState(false);
  const canvas = useRef<HTMLCanvasElement>(null);
  const state = states.at(index);
  const [game, now] = [state && gameOf(state), state ? secondsOf(session, state) : 0];
  const isAtEnd = index >= states.length - 1;

  useLayoutEffect(
    () => drawGame(canvas.current?.getContext("2d") as CanvasRenderingContext2D, board, game),
    [board, game],
  );
  useEffect(() => {
    if (isAtEnd) setPlaying(false);
    if (!isPlaying || isAtEnd) return;
    const seconds = Math.min(MAX_STEP_SECONDS, secondsOf(session, states[index + 1]) - now);
    const isHidden = !canvas.current?.checkVisibility();
    const timer = setTimeout(() => (isHidden ? setPlaying(false) : setIndex(index + 1)), 1000 * seconds);
    return () => clearTimeout(timer);
  }, [isPlaying, index]);

  const toggle = (): void => {
    if (isAtEnd) setIndex(0);
    setPlaying(!isPlaying);
  };

  return (
    <>
      <section class="card board">
        <div class="stage">
          <canvas ref={canvas} {...BOARD} aria-label="The map, with the players, creatures and shots" />
        </div>
        <div class="toolbar">
          <Action class="primary" obstacle={states.length < 2 && "A replay needs two States."} onClick={toggle}>
            {isPlaying ? "Pause" : "Play"}
          </Action>
          {states.length > 1 && (
            <input
              type="range"
              aria-label="Replay position"
              min={0}
              max={states.length - 1}
              value={index}
              onInput={(event) => setIndex(Number(event.currentTarget.value))}
            />
          )}
          {state && (
            <button type="button" class="link" onClick={() => onJump(state)}>
              tick {game?.tick}, {now.toFixed(1)} s
            </button>
          )}
        </div>
        <MapLegend map={replay.map} />
      </section>
      <div class="side">
        <Players game={game} />
        <Chat lines={replay.chat.filter(({ seconds }) => seconds <= now || isAtEnd)} onJump={onJump} />
        <RateCard title="Ticks seen a second" steps={replay.ticks} color={SERIES_COLORS[0]} now={state && now} />
        <RateCard title="Resends a second" steps={replay.resends} color={SERIES_COLORS[1]} now={state && now} />
      </div>
    </>
  );
}

function ThorView({ session, onJump }: GameViewProps): JSX.Element {
  const replays = replaysOf(session);
  const [chosen, choose] = useState(0);
  return (
    <div class="thor">
      {replays.length > 1 && (
        <select aria-label="Match" onChange={(event) => choose(event.currentTarget.selectedIndex)}>
          {replays.map((replay, index) => (
            <option key={replay}>
              Match {index + 1}: host {replay.host}, from {replay.ticks.seconds[0].toFixed(0)} s
            </option>
          ))}
        </select>
      )}
      <MatchView key={replays[chosen]} session={session} replay={replays[chosen]} onJump={onJump} />
    </div>
  );
}

export const thorView: GameView = {
  title: "Thor",
  hasContent: (session) => replaysOf(session).length > 0,
  View: ThorView,
};
