import { fromBase64 } from "@exodus/bytes/base64.js";
import type { Replay } from "../../../src/dissectors/thor/replay.js";
import { thor } from "../../../src/dissectors/thor/schema.js";
import type { Entity, GameState } from "./states.js";

const [{ content: GRID, total: TILES }] = thor.transfers;
const CELL = 10;
export const BOARD = { width: GRID.width * CELL, height: (TILES / GRID.width) * CELL };
export const PLAYER_COLORS = ["#1769e0", "#c2379b", "#0b8a8f", "#7a4fd6"];
export const TILE_COLORS = GRID.colors;
const UNKNOWN_TILE = "#777d8a";

/** The tiles, drawn once. Those that the capture lacks are grey. */
export function boardOf({ map }: Replay): HTMLCanvasElement {
  const canvas = Object.assign(document.createElement("canvas"), BOARD);
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  const tiles = fromBase64(map?.tiles ?? "");
  for (let at = 0; at < TILES; at++) {
    const isKnown = map?.missing.every(([start, end]) => at < start || at >= end);
    pen.fillStyle = (isKnown && GRID.colors[tiles[at]]) || UNKNOWN_TILE;
    pen.fillRect((at % GRID.width) * CELL, Math.floor(at / GRID.width) * CELL, CELL, CELL);
  }
  return canvas;
}

/** Each kind of thing has a shape of its own, so that none depends on its colour. */
export function drawGame(pen: CanvasRenderingContext2D, board: HTMLCanvasElement, game: GameState | undefined): void {
  pen.drawImage(board, 0, 0);
  const shape = ({ x, y }: Entity, direction: number, color: string, trace: () => void): void => {
    pen.save();
    pen.translate((x + 0.5) * CELL, (y + 0.5) * CELL);
    pen.rotate((direction * Math.PI) / 4);
    Object.assign(pen, { fillStyle: color, strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
    pen.beginPath();
    trace();
    pen.stroke();
    pen.fill();
    pen.restore();
  };
  for (const creature of game?.creatures ?? []) shape(creature, 1, "#c62828", () => pen.rect(-4, -4, 8, 8));
  for (const shot of game?.shots ?? []) shape(shot, shot.direction, "#111", () => pen.rect(-1.5, -7, 3, 14));
  for (const [index, player] of (game?.players ?? []).entries()) {
    if (!player.alive) continue;
    shape(player, player.facing, PLAYER_COLORS[index], () => {
      pen.arc(0, 0, 10, -Math.PI / 3, (4 * Math.PI) / 3);
      pen.lineTo(0, -17);
      pen.closePath();
    });
    Object.assign(pen, {
      fillStyle: "#fff",
      font: "bold 14px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    pen.fillText(String(index), (player.x + 0.5) * CELL, (player.y + 0.5) * CELL + 1);
  }
}
