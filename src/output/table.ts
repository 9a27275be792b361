import { printable } from "../schema/text.js";

const MAX_CELL = 100;

export function shortened(text: string, width: number = MAX_CELL): string {
  return text.length > width ? `${text.slice(0, width - 3)}...` : text;
}

/** Aligned lines. Cells are made safe for a terminal, and long ones are cut. */
export function tableLines(rows: readonly (readonly (string | number | undefined)[])[], indent = "  "): string[] {
  const cells = rows.map((row) => row.map((cell) => shortened(printable(String(cell ?? "")))));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  const aligned = (cell: string, column: number, row: number): string =>
    typeof rows[row][column] === "number" ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map(
    (row, index) =>
      indent +
      row
        .map((cell, column) => aligned(cell, column, index))
        .join("  ")
        .trimEnd(),
  );
}
