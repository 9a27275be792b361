import { fromBase64 } from "@exodus/bytes/base64.js";
import { keyOf, type PageData } from "../../src/analysis/report/page-data.js";
import type { Frame } from "../../src/capture/frame.js";
import { CaptureReader } from "../../src/capture/reader.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import { type FrameDetail, FrameLog } from "../../src/engine/frame-log.js";
import type { Protocol } from "../../src/schema/model.js";
import { type Capture, OWN_DETAILS, sessionOf, WHOLE_CAPTURE_DETAILS } from "./capture.js";
import type { Project } from "./project.js";
import type { ShownEvent } from "./session.js";

async function unpacked(base64: string): Promise<Uint8Array> {
  const stream = new Blob([fromBase64(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The frames, with the numbers that they had in the whole capture. */
function framesOf(pcapng: Uint8Array, data: PageData): Frame[] {
  const frames: Frame[] = [];
  const untimed = new Set(data.untimed);
  let number = 0;
  new CaptureReader((frame: { -readonly [Key in keyof Frame]: Frame[Key] }) => {
    number += data.frameSteps[frames.length];
    frame.frame = number;
    if (untimed.has(number)) frame.time = null;
    frames.push(frame);
  }).write(pcapng);
  return frames;
}

function decode(frames: readonly Frame[], protocols: readonly Protocol[]): ShownEvent[] {
  const events: ShownEvent[] = [];
  const decoder = new CaptureDecoder((event) => event.kind !== "frame" && events.push(event), { protocols });
  for (const frame of frames) decoder.frame(frame);
  decoder.end();
  return events;
}

/** Few filters ask about frames, so the log is filled only when the first one does. */
class LateFrameLog extends FrameLog {
  constructor(
    private readonly frames: readonly Frame[],
    private readonly available: readonly FrameDetail[],
  ) {
    super();
  }

  override keep(detail: FrameDetail): boolean {
    if (!this.available.includes(detail)) return false;
    if (!this.isUnused) return true;
    for (const each of this.available) super.keep(each);
    for (const frame of this.frames) this.add(frame);
    return true;
  }
}

/** The capture that the report was made from. */
export async function embeddedCapture(data: PageData, base64: string, project: Project): Promise<Capture> {
  const { title, facts, narrowed } = data;
  const frames = framesOf(await unpacked(base64), data);
  const isWhole = frames.length === facts.frames;
  const frameLog = new LateFrameLog(frames, isWhole ? [...OWN_DETAILS, ...WHOLE_CAPTURE_DETAILS] : OWN_DETAILS);
  const keys = new Set(narrowed?.keys);
  const isMatch = (event: ShownEvent): boolean => keys.has(keyOf(event));
  let matchedFrames: ReadonlySet<number> | undefined;

  function eventsOf(protocols: readonly Protocol[], isEdited: boolean): ShownEvent[] {
    const events = decode(frames, protocols);
    if (!narrowed) return events;
    if (!isEdited) return events.filter(isMatch);
    // Another schema may cut the same frames into other messages.
    matchedFrames ??= new Set(eventsOf(project.protocolsOf(project.file.text), false).map(({ frame }) => frame));
    return events.filter(
      (event) => isMatch(event) || (event.kind === "message" && event.missing === 0 && matchedFrames?.has(event.frame)),
    );
  }

  return async (schemaText) => {
    const [protocols, isEdited] = [project.protocolsOf(schemaText), schemaText !== project.file.text];
    const events = eventsOf(protocols, isEdited);
    const { roster } = project;
    return sessionOf({ title, narrowedBy: narrowed?.filter, facts, events, protocols, isEdited, roster }, frameLog);
  };
}
