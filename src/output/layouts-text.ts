import { valuesText } from "../analysis/discover/draft.js";
import { type Layout, MIN_SAMPLES, SURE_SAMPLES } from "../analysis/discover/layouts.js";
import { counted } from "../engine/events.js";
import type { Paint } from "./paint.js";
import { tableLines } from "./table.js";

const CAUTIONS: Record<Layout["confidence"], string> = {
  "too-few-samples": `too few samples to tell the fields; it takes ${MIN_SAMPLES}, and better ${SURE_SAMPLES}`,
  tentative: `few samples, so this is tentative; capture ${SURE_SAMPLES} or more`,
  inferred: "",
};

function layoutLines(layout: Layout, paint: Paint): string[] {
  const { protocol, match, size, count, endian, perSecond, directions, follows, fields, confidence } = layout;
  const ids = Object.entries(match).map(
    ([name, value]) => `${name}=${name.endsWith("socket") ? `0x${value.toString(16)}` : value}`,
  );
  const ways = Object.keys(directions);
  const facts = [
    counted(count, "message"),
    `body of ${counted(size, "byte")}`,
    endian && `${endian}-endian`,
    perSecond && `${perSecond} a second`,
  ];
  const rows = fields.map((field) => [
    field.offset,
    field.size,
    field.type,
    field.kind,
    [valuesText(field), field.evidence].filter(Boolean).join("; "),
  ]);
  const [heading, ...table] = tableLines([["offset", "size", "type", "kind", "values"], ...rows]);
  return [
    `${paint("message", [protocol, ...ids].join(" "))}: ${facts.filter(Boolean).join(", ")}`,
    `  ${ways.slice(0, 2).join(", ")}${ways.length > 2 ? ` and ${ways.length - 2} more` : ""}, from frame ${layout.frame}`,
    ...(follows ? [`  follows ${follows.message} (${Math.round(100 * follows.share)}%)`] : []),
    ...(size > 0 && CAUTIONS[confidence] ? [paint("warning", `  ${CAUTIONS[confidence]}`)] : []),
    ...(rows.length ? [paint("quiet", heading), ...table] : []),
  ];
}

export function layoutsText(layouts: readonly Layout[], paint: Paint): string {
  if (layouts.length === 0) return "The capture holds no unknown messages.\n";
  return `${layouts.map((layout) => layoutLines(layout, paint).join("\n")).join("\n\n")}\n\nAll of this is inferred from the traffic alone.\n`;
}
