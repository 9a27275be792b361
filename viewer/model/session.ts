import { RE2JS } from "re2js";
import { Report } from "../../src/analysis/check/report.js";
import { checkers } from "../../src/analysis/check/rules.js";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { Audience } from "../../src/analysis/observer.js";
import { MAX_PAGE_MESSAGES, type PageData, type PageFinding } from "../../src/analysis/report/page-data.js";
import { Roster } from "../../src/analysis/roster.js";
import { compressionOf } from "../../src/capture/compression.js";
import { CaptureError } from "../../src/capture/errors.js";
import { type Moment, momentOf, Timestamp } from "../../src/capture/frame.js";
import { CaptureReader } from "../../src/capture/reader.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import type { LinkView } from "../../src/engine/datagram/datagram.js";
import { type CaptureEvent, counted, type Flow } from "../../src/engine/events.js";
import { detach } from "../../src/engine/message.js";
import type { Endpoint } from "../../src/net/address.js";
import type { Protocol } from "../../src/schema/model.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { namerOf } from "./names.js";

export type ShownEvent = Exclude<CaptureEvent, { kind: "frame" }>;

export interface Resend extends Moment {
  readonly flow: Flow;
  readonly count: number;
}

/** A decoded capture. */
export interface Session {
  readonly title: string;
  readonly events: readonly ShownEvent[];
  readonly findings: readonly PageFinding[];
  readonly resends: readonly Resend[];
  readonly frames: number;
  readonly start: Timestamp | null;
  /** The filter that the report was made with. */
  readonly narrowedBy?: string;
  readonly roster: Roster;
  readonly nameOf: (end: Endpoint) => string;
  readonly catalogue: FieldCatalogue;
}

/** A file that the page cannot show. */
class LoadError extends Error {}

async function* chunksOf(file: Blob): AsyncGenerator<Uint8Array> {
  const isPacked = compressionOf(new Uint8Array(await file.slice(0, 4).arrayBuffer())) === "gzip";
  const reader = (isPacked ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream()).getReader();
  for (let { value } = await reader.read(); value; { value } = await reader.read()) yield value;
}

/** Decodes captures with the schemas and the roster that the report was made with. */
export class Loader {
  private readonly protocols: readonly Protocol[];
  private readonly roster: Roster;

  constructor(private readonly data: PageData) {
    this.protocols = data.schemas.map(resolveProtocol);
    this.roster = new Roster(new Map(data.roster));
  }

  async embedded(base64: string): Promise<Session> {
    const { title, findings, totalFrames, frameSteps, narrowed } = this.data;
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);

    const start = this.data.start && new Timestamp(this.data.start.seconds, this.data.start.nanos);
    const { events, resends, link } = gathering();
    const decoder = new CaptureDecoder(
      (event) => event.kind !== "frame" && events.push(event),
      { protocols: this.protocols },
      { link },
    );
    const untimed = new Set(this.data.untimed);
    let number = 0;
    const reader = new CaptureReader((frame) => {
      number += frameSteps[frame.frame - 1];
      decoder.frame({ ...frame, frame: number, time: untimed.has(number) ? null : frame.time });
    });
    for await (const chunk of chunksOf(new Blob([packed]))) reader.write(chunk);
    decoder.end();

    const session = this.session({ title, events, findings, resends, frames: totalFrames, start });
    if (!narrowed) return session;
    const [matches, faults] = [compileFilter(narrowed.filter, session.catalogue), new Set(narrowed.faults)];
    const isReal = (event: ShownEvent): boolean =>
      event.kind === "message"
        ? event.missing === 0
        : event.kind === "connection" || (event.kind === "transfer" && event.complete) || faults.has(event.frame);
    return {
      ...session,
      narrowedBy: narrowed.filter,
      events: events.filter((event) => matches(event) && isReal(event)),
    };
  }

  async dropped(file: File): Promise<Session> {
    const { events, resends, link } = gathering();
    const report = new Report(this.roster);
    const audience = new Audience([...checkers(report, GAME_ANALYSES), { link }]);
    const onEvent = (event: CaptureEvent): void => {
      audience.onEvent(event);
      // A copy, so that a message does not keep the unrelated traffic around it in memory.
      if (event.kind === "message") events.push(detach(event));
      else if (event.kind !== "frame")
        events.push(event.kind === "transfer" ? { ...event, data: event.data.slice() } : event);
      if (events.length > MAX_PAGE_MESSAGES) {
        throw new LoadError(
          `${file.name} has more than ${counted(MAX_PAGE_MESSAGES, "message")}. Narrow it with podwire report --from and --to, or -Y.`,
        );
      }
    };
    const decoder = new CaptureDecoder(onEvent, { protocols: this.protocols, lendsBytes: true }, audience.taps);
    let failure: CaptureError | undefined;
    try {
      for await (const chunk of chunksOf(file)) decoder.write(chunk);
    } catch (error) {
      if (error instanceof LoadError) throw error;
      failure =
        error instanceof CaptureError
          ? error
          : new CaptureError(decoder.first ? "cut" : "unreadable", 0, "it cannot be read to its end");
    }
    const unreadable = decoder.endFile(file.name, failure);
    if (unreadable) throw new LoadError(unreadable.message);
    decoder.end();
    audience.finish(decoder);
    return this.session({
      title: file.name,
      events,
      findings: report.entries,
      resends,
      frames: decoder.last.frame,
      start: decoder.first?.time ?? null,
    });
  }

  private session(parts: Omit<Session, "roster" | "nameOf" | "catalogue">): Session {
    return {
      ...parts,
      roster: this.roster,
      nameOf: namerOf(parts.events, this.roster),
      catalogue: new FieldCatalogue(this.protocols, { start: () => parts.start, patterns: RE2JS }),
    };
  }
}

function gathering(): { events: ShownEvent[]; resends: Resend[]; link: (link: LinkView, moment: Moment) => void } {
  const resends: Resend[] = [];
  const counts = new WeakMap<LinkView, number>();
  const link = (view: LinkView, moment: Moment): void => {
    const count = view.resends && view.resends - (counts.get(view) ?? 0);
    if (count === 0) return;
    counts.set(view, view.resends);
    resends.push({ ...momentOf(moment), flow: view.flow, count });
  };
  return { events: [], resends, link };
}

/** Seconds from the start of the capture. Without times, a frame counts as a hundredth. */
export function secondsOf({ start }: Session, { frame, time }: Moment): number {
  return time && start ? time.since(start) : frame / 100;
}
