import { nameOf } from "../../src/output/describe.js";
import type { Session } from "../model/session.js";

const PADDING = 4;

/** The timeline's columns as CSS variables, each as wide as what it must hold, so that no number or address is cut. */
export function columnWidths(session: Session): Record<string, string> {
  const pen = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  const widest = (texts: Iterable<string>, weight = "normal"): string => {
    pen.font = `${weight} ${fontSize} ${fontFamily}`;
    // Digits are as wide as a zero in the columns that line them up.
    const widths = [...texts].map((text) => pen.measureText(text.replace(/\d/g, "0")).width);
    return `${Math.ceil(widths.reduce((a, b) => Math.max(a, b))) + PADDING}px`;
  };
  const [flows, names] = [new Set(session.events.map(({ flow }) => flow)), new Set(session.events.map(nameOf))];
  const ends = [...flows].map((flow) => (flow ? `${session.nameOf(flow.src)} → ${session.nameOf(flow.dst)}` : ""));
  const { from, to, frames } = session.facts;
  return {
    "--seconds": widest(["seconds", from.toFixed(3), to.toFixed(3)]),
    "--frames": widest(["frame", String(frames)]),
    "--ends": widest(new Set(["from → to", ...ends])),
    "--names": widest(["what", ...names], "bold"),
  };
}
