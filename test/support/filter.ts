import { RE2JS } from "re2js";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { FrameLog } from "../../src/engine/frame-log.js";

/** Reads a capture once. For each filter, it gives the frame number of every event of `kind` that matches. */
export function matchingFrames(
  capture: Uint8Array,
  texts: string[],
  { kind = "message", protocols = builtInProtocols(), timeFormat = undefined as string | undefined, hops = false } = {},
) {
  const [frameLog, frames] = [new FrameLog(), kind === "frame"];
  const found = texts.map((): number[] => []);
  const onEvent = (event: CaptureEvent) => {
    if (event.kind === kind) for (const [n, filter] of filters.entries()) if (filter(event)) found[n].push(event.frame);
  };
  const decoder = new CaptureDecoder(onEvent, { protocols, frames, hops, lendsBytes: true });
  const start = () => decoder.first?.time;
  const catalogue = new FieldCatalogue(protocols, {
    start,
    timeFormat,
    frameLog,
    hasFrameEvents: frames,
    patterns: RE2JS,
  });
  const filters = texts.map((text) => compileFilter(text, catalogue));
  decoder.frameLog = frameLog;
  decoder.write(capture);
  decoder.endFile("capture");
  decoder.end();
  return found;
}
