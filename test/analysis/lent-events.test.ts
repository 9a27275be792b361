// With `lendsBytes`, an event's bytes are valid only until its callback returns. Here they are wiped at that moment.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Summariser, summaryRecord } from "../../src/analysis/summary/summary.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { detach } from "../../src/engine/message.js";
import { ByteWriter } from "../../src/output/byte-writer.js";
import { Folding } from "../../src/output/folding.js";
import { jsonText } from "../../src/output/json-fields.js";
import { noPaint } from "../../src/output/paint.js";
import { Timeline } from "../../src/output/timeline.js";
import { feedFile } from "../support/files.js";

const SAMPLES = readdirSync("captures", { recursive: true, encoding: "utf8" }).filter((name) =>
  /\.pcap(ng)?$/.test(name),
);

function lendAndWipe(event: CaptureEvent, use: (event: CaptureEvent) => void) {
  if (event.kind === "message") {
    const copy = detach(event);
    use(copy);
    copy.bytes.fill(0xee, copy.start, copy.end);
  } else if (event.kind === "transfer") {
    const data = event.data.slice();
    use({ ...event, data });
    data.fill(0xee);
  } else use(event);
}

/** The summary, with the findings of every check, and the folded timeline: the views that remember most. */
function viewsOf(capture: Uint8Array, lendsBytes: boolean) {
  let timeline = "";
  const out = new ByteWriter((bytes) => {
    timeline += Buffer.from(bytes).toString();
  });
  const folding = new Folding(new Timeline(out, { paint: noPaint, roster: BASE_ROSTER }));
  const summariser = new Summariser(BASE_ROSTER, GAME_ANALYSES);
  const use = (event: CaptureEvent) => {
    summariser.audience.onEvent(event);
    folding.write(event);
  };
  const onEvent = lendsBytes ? (event: CaptureEvent) => lendAndWipe(event, use) : use;
  const decoder = new CaptureDecoder(onEvent, { protocols: builtInProtocols(), lendsBytes }, summariser.audience.taps);
  feedFile(decoder, capture);
  folding.flush();
  out.flush();
  return { timeline, summary: jsonText(summaryRecord(summariser.finish(decoder))) };
}

test.each(SAMPLES)("no view keeps the bytes of an event of %s", (name) => {
  const capture = readFileSync(join("captures", name));
  expect(viewsOf(capture, true)).toEqual(viewsOf(capture, false));
});
