import { PageAnalysis } from "../../src/analysis/report/page-analysis.js";
import { capturesTitle, MAX_PAGE_MESSAGES } from "../../src/analysis/report/page-data.js";
import { readInTimeOrder } from "../../src/capture/merge.js";
import { unpack } from "../../src/capture/unpack.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import { type CaptureEvent, counted } from "../../src/engine/events.js";
import { FrameLog } from "../../src/engine/frame-log.js";
import { detach } from "../../src/engine/message.js";
import { pageFactsOf } from "../../src/output/page-facts.js";
import { type Capture, chunksOf, OWN_DETAILS, sessionOf, WHOLE_CAPTURE_DETAILS } from "./capture.js";
import type { Project } from "./project.js";
import type { ShownEvent } from "./session.js";

/** A copy, so that the event does not keep the unrelated traffic around it in memory. */
function copyOf(event: ShownEvent): ShownEvent {
  if (event.kind === "message") return detach(event);
  return event.kind === "transfer" ? { ...event, data: event.data.slice() } : event;
}

/** Files that the user has dropped on the page, as one capture. They are read again for each change of the schema. */
export function droppedCapture(files: readonly File[], project: Project): Capture {
  const { roster } = project;
  const title = capturesTitle(files.map(({ name }) => name));
  const sources = files.map((file) => ({ name: file.name, open: () => unpack(chunksOf(file.stream())) }));

  return async (schemaText, signal) => {
    const protocols = project.protocolsOf(schemaText);
    const events: ShownEvent[] = [];
    const analysis = new PageAnalysis(roster, GAME_ANALYSES, () => decoder.first?.time);
    const onEvent = (event: CaptureEvent): void => {
      analysis.onEvent(event);
      if (event.kind !== "frame") events.push(copyOf(event));
    };
    const decoder: CaptureDecoder = new CaptureDecoder(onEvent, { protocols, lendsBytes: true }, analysis.taps);
    const frameLog = new FrameLog();
    for (const detail of [...OWN_DETAILS, ...WHOLE_CAPTURE_DETAILS]) frameLog.keep(detail);
    decoder.frameLog = frameLog;
    for await (const unreadable of readInTimeOrder(sources, decoder)) {
      signal?.throwIfAborted();
      if (unreadable) throw unreadable;
      if (events.length > MAX_PAGE_MESSAGES) {
        const advice = "Narrow it with podwire report --from and --to, or -Y.";
        throw new Error(`${title} has more than ${counted(MAX_PAGE_MESSAGES, "message")}. ${advice}`);
      }
    }
    decoder.end();
    const facts = pageFactsOf(analysis, decoder);
    return sessionOf({ title, narrowedBy: undefined, facts, events, protocols, isEdited: false, roster }, frameLog);
  };
}
