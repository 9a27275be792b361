import type { JSX } from "preact";
import { printable } from "../../src/schema/text.js";

/** The first row is the heading. */
export function Table({ rows: [heading, ...rows] }: { rows: readonly (readonly string[])[] }): JSX.Element {
  return (
    <table>
      <thead>
        <tr>
          {heading.map((cell) => (
            <th key={cell}>{printable(cell)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row}>
            {row.map((cell, column) => (
              <td key={heading[column]}>{printable(cell)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
