import { type Moment, momentOf } from "../../capture/frame.js";
import type { Finding, Severity } from "../../engine/events.js";
import type { Observer } from "../observer.js";
import type { Roster } from "../roster.js";

const MAX_FRAMES_LISTED = 20;
/** Past this many subjects, a code's findings share one more entry. */
const MAX_SUBJECTS_PER_CODE = 20;
const SEVERITIES: readonly Severity[] = ["error", "warning", "note"];

export interface Sighting {
  readonly code: string;
  readonly severity: Severity;
  /** Findings of one code and severity about one subject are one entry. */
  readonly subject: string;
  readonly text: string;
  readonly hint: string;
  /** Rows of a table, the first being its heading. */
  readonly evidence?: readonly (readonly string[])[];
}

/** A finding with all its repeats. Its frame and text are those of the first. */
export interface Entry extends Finding, Pick<Sighting, "evidence"> {
  count: number;
  readonly frames: number[];
}

/** The places where something was seen, gathered before it is known whether it is a fault. */
export class Places {
  count = 0;
  readonly listed: Moment[] = [];
  last: Moment = { frame: 0, time: null };

  get first(): Moment {
    return this.listed[0];
  }

  add(moment: Moment): this {
    this.count++;
    this.last = momentOf(moment);
    if (this.listed.length < MAX_FRAMES_LISTED) this.listed.push(this.last);
    return this;
  }
}

export class Report {
  private readonly byCode = new Map<string, Map<string, Entry>>();

  constructor(readonly roster: Roster) {}

  /** The most severe first, then in frame order. */
  get entries(): Entry[] {
    const all = [...this.byCode.values()].flatMap((entries) => [...entries.values()]);
    return all.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.frame - b.frame);
  }

  add(where: Moment | Places, { code, severity, subject, text, hint, evidence }: Sighting): void {
    const places = where instanceof Places ? where : new Places().add(where);
    const entries = this.byCode.get(`${code} ${severity}`) ?? new Map<string, Entry>();
    this.byCode.set(`${code} ${severity}`, entries);
    const isOverflow = !entries.has(subject) && entries.size >= MAX_SUBJECTS_PER_CODE;
    const key = isOverflow ? "" : subject;
    const { frame, time } = places.first;
    const entry = entries.get(key) ?? {
      kind: "finding",
      frame,
      time,
      code,
      severity,
      text: isOverflow ? `and elsewhere, such as: ${text}` : text,
      hint,
      count: 0,
      frames: [],
      evidence,
    };
    entries.set(key, entry);
    entry.count += places.count;
    for (const each of places.listed)
      if (entry.frames.length < MAX_FRAMES_LISTED && !entry.frames.includes(each.frame)) entry.frames.push(each.frame);
  }
}

/** Makes the observer that looks for one kind of trouble in one capture. */
export type Rule = (report: Report) => Observer;

/** Whether a finding says that a capture or a file is not whole, rather than that the session went wrong. */
export function isLoss({ code }: Pick<Finding, "code">): boolean {
  return code === "capture-cut" || code.endsWith("-incomplete");
}
