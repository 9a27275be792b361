import { type InferredField, valuesText } from "../analysis/discover/field-report.js";
import { type Layout, MIN_SAMPLES } from "../analysis/discover/layouts.js";
import type { Framing } from "../analysis/discover/traffic/framing.js";
import type { PortTraffic } from "../analysis/discover/traffic/ports.js";
import { counted } from "../engine/events.js";
import { printable } from "../schema/text.js";
import type { Paint } from "./paint.js";
import { shortened, tableLines } from "./table.js";

const MAX_VALUES_LENGTH = 60;

const PORTS_NAMED = 3;

const CAUTIONS: Record<Layout["confidence"], string> = {
  "too-few-samples": `too few samples to tell the fields, so these are a guess; it takes ${MIN_SAMPLES} or more`,
  tentative: "tentative: the values fit other layouts nearly as well; capture more varied traffic",
  inferred: "",
};

function framingText(framing: Framing): string {
  if (framing.by === "segment") return "no length or terminator was found, so each TCP segment is taken for a message";
  if (framing.by === "terminator")
    return `a message ends with ${framing.bytes.map((byte) => `0x${byte.toString(16).padStart(2, "0")}`).join(" ")}`;
  return `a message is as long as the number at offset ${framing.offset} says${framing.add ? `, plus ${framing.add}` : ""}`;
}

function notesOn(field: InferredField): string {
  const values = shortened(valuesText(field), MAX_VALUES_LENGTH);
  return printable([field.occurs, values, field.evidence].filter(Boolean).join("; "));
}

/** The notes follow the table, which would cut their evidence short. */
function fieldLines(fields: readonly InferredField[]): string[] {
  const rows = fields.map(({ offset, size, type, name, tentative }) => [
    offset,
    size,
    type,
    name + (tentative ? " ?" : ""),
  ]);
  const lines = tableLines([["offset", "size", "type", "name"], ...rows]);
  const width = Math.max(...lines.map(({ length }) => length));
  return lines.map((line, n) => `${line.padEnd(width)}  ${n ? notesOn(fields[n - 1]) : "values"}`.trimEnd());
}

function layoutLines(layout: Layout, paint: Paint): string[] {
  const { protocol, message, match, size, maxSize, count, endian, perSecond, directions, follows, fields, confidence } =
    layout;
  const ids = Object.entries(match).map(
    ([name, value]) => `${name}=${name.endsWith("socket") ? `0x${value.toString(16)}` : value}`,
  );
  const ways = Object.keys(directions);
  const facts = [
    `${layout.isEstimate ? "about " : ""}${counted(count, "message")}`,
    `${layout.isBody ? "body of " : ""}${size < maxSize ? `${size.toLocaleString("en-US")} to ` : ""}${counted(maxSize, "byte")}`,
    endian && `${endian}-endian`,
    perSecond && `${perSecond} a second`,
  ];
  const [heading, ...table] = fieldLines(fields);
  return [
    `${paint("message", [protocol, message, ...ids].join(" "))}: ${facts.filter(Boolean).join(", ")}`,
    `  ${ways.slice(0, 2).join(", ")}${ways.length > 2 ? ` and ${ways.length - 2} more` : ""}, from frame ${layout.frame}`,
    ...(follows ? [`  follows ${follows.message} (${Math.round(100 * follows.share)}%)`] : []),
    ...(maxSize > 0 && CAUTIONS[confidence] ? [paint("warning", `  ${CAUTIONS[confidence]}`)] : []),
    ...(fields.length ? [paint("quiet", heading), ...table] : []),
  ];
}

export function layoutsText(layouts: readonly Layout[], paint: Paint): string {
  const blocks = layouts.flatMap((layout, n) => {
    const { protocol, framing } = layout;
    const opening = framing && layouts[n - 1]?.protocol !== protocol ? [`${protocol}: ${framingText(framing)}`] : [];
    return [...opening, layoutLines(layout, paint).join("\n")];
  });
  return `${blocks.join("\n\n")}\n\nAll of this is inferred from the traffic alone. A ? marks what is tentative.\n`;
}

export function passedOverText(ports: readonly PortTraffic[]): string {
  const named = ports
    .slice(0, PORTS_NAMED)
    .map(({ transport, port, packets }) => `${transport.toUpperCase()} ${port} (${counted(packets, "packet")})`);
  const more = ports.length > PORTS_NAMED ? ` and ${counted(ports.length - PORTS_NAMED, "more port")}` : "";
  const [{ transport, port }] = ports;
  return `passed over quieter undecoded traffic on ${named.join(", ")}${more}; choose one with -Y "${transport}.port == ${port}"`;
}
