import { encode } from "fast-png";

const PIXELS_PER_CELL = 8;
/** For a value that the schema gives no colour. */
const UNKNOWN_COLOR = "#ff00ff";

/** Draws one square per byte. */
export function gridPng(cells: Uint8Array, columns: number, colors: readonly string[]): Uint8Array {
  const palette = [...colors, UNKNOWN_COLOR].map((color) =>
    [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16)),
  );
  const [width, height] = [columns * PIXELS_PER_CELL, Math.ceil(cells.length / columns) * PIXELS_PER_CELL];
  const data = new Uint8Array(width * height);
  for (let y = 0; y < height; y += PIXELS_PER_CELL) {
    const row = data.subarray(y * width, (y + 1) * width);
    const cellsOfRow = cells.subarray((y / PIXELS_PER_CELL) * columns).subarray(0, columns);
    for (const [x, cell] of cellsOfRow.entries())
      row.fill(Math.min(cell, colors.length), x * PIXELS_PER_CELL, (x + 1) * PIXELS_PER_CELL);
    for (let line = 1; line < PIXELS_PER_CELL; line++) data.set(row, (y + line) * width);
  }
  return encode({ width, height, data, channels: 1, depth: 8, palette });
}
