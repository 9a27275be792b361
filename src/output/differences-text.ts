import type { Difference } from "../analysis/compare/compare.js";
import { counted } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { Paint } from "./paint.js";
import { shortened, tableLines } from "./table.js";

const VALUES_SHOWN = 6;
const WIDTH_AMONG_SEVERAL = 24;

function valuesText(values: readonly (number | string)[] = []): string {
  const width = values.length > 1 ? WIDTH_AMONG_SEVERAL : undefined;
  return (
    values
      .slice(0, VALUES_SHOWN)
      .map((value) => shortened(String(value), width))
      .join(", ") + (values.length > VALUES_SHOWN ? ", ..." : "")
  );
}

export function differencesText(
  differences: readonly Difference[],
  names: readonly [string, string],
  paint: Paint,
): string {
  if (differences.length === 0) return "No differences: both captures hold the same messages, with the same values.\n";
  const titleOf = ({ protocol, role, message }: Difference): string => `${protocol} ${message} from the ${role}`;
  const fields = differences.filter(({ field }) => field);
  const blocks = [...new Set(fields.map(titleOf))].map((title) => {
    const own = fields.filter((difference) => titleOf(difference) === title);
    const [heading, ...rows] = tableLines([
      ["field", ...names],
      ...own.map(({ field, first, second }) => [field, valuesText(first), valuesText(second)]),
    ]);
    const note = own[0].readAs
      ? [paint("warning", "  One side sends an unknown message in its place, read here as this one.")]
      : [];
    return [paint("message", title), ...note, paint("quiet", heading), ...rows];
  });
  for (const [index, side] of (["first", "second"] as const).entries()) {
    const rows = differences
      .filter(({ only }) => only === side)
      .map((each) => [titleOf(each), `${counted(each.count ?? 0, "time")}, from frame ${each.frame}`]);
    if (rows.length) blocks.push([paint("message", `Only in ${printable(names[index])}`), ...tableLines(rows)]);
  }
  return `${blocks.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
