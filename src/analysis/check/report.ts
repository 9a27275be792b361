import { type Moment, momentOf } from "../../capture/frame.js";
import type { Finding, Severity } from "../../engine/events.js";
import type { Endpoint } from "../../net/address.js";
import { type Coverage, NOTHING_READ } from "../coverage/coverage.js";
import type { Observer } from "../observer.js";
import type { Roster } from "../roster.js";
import { Servers } from "./servers.js";

export const MAX_FRAMES_LISTED = 20;
/** Past this many subjects, a code's findings share one more entry. */
const MAX_SUBJECTS_PER_CODE = 20;
const SEVERITIES: readonly Severity[] = ["error", "warning", "note"];

/** What a rule has found. The report merges those with the same code, severity and subject into one entry. */
export interface Sighting {
  readonly code: string;
  readonly severity: Severity;
  /** The machine that the finding concerns. The report page marks it in that machine's lane. */
  readonly about?: Pick<Endpoint, "host"> & Partial<Pick<Endpoint, "text">>;
  /** Findings of one code and severity with one subject are one entry. By default it is the address in `about`. */
  readonly subject?: string;
  /** The codes of more general findings about the same machine, which are left out in favour of this one. */
  readonly replaces?: readonly string[];
  readonly text: string;
  readonly hint: string;
  /** Rows of a table, the first being its heading. */
  readonly evidence?: readonly (readonly string[])[];
}

/** A finding with all its repeats. Its frame and text are those of the first. */
export interface Entry extends Finding, Pick<Sighting, "about" | "evidence"> {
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
  /** Set when the capture has ended. */
  coverage: Coverage = NOTHING_READ;
  readonly servers = new Servers();
  private readonly byCode = new Map<string, Map<string, Entry>>();
  private readonly replacing = new Map<Entry, readonly string[]>();

  constructor(readonly roster: Roster) {}

  /** The most severe first, then in frame order. */
  get entries(): Entry[] {
    const all = [...this.byCode.values()].flatMap((entries) => [...entries.values()]);
    return all
      .filter((entry) => !this.isReplaced(entry))
      .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.frame - b.frame);
  }

  /** Whether there is an error or a warning. */
  get hasProblems(): boolean {
    return this.entries.some(({ severity }) => severity !== "note");
  }

  add(where: Moment | Places, sighting: Sighting): void {
    const { code, severity, about, subject = addressOf(about) ?? code, replaces, text, hint, evidence } = sighting;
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
      about: about && !isOverflow ? { host: about.host, text: about.text } : undefined,
      evidence,
    };
    entries.set(key, entry);
    if (replaces && severity !== "note") this.replacing.set(entry, replaces);
    entry.count += places.count;
    for (const each of places.listed)
      if (entry.frames.length < MAX_FRAMES_LISTED && !entry.frames.includes(each.frame)) entry.frames.push(each.frame);
  }

  private isReplaced(entry: Entry): boolean {
    const { code, about } = entry;
    if (!about) return false;
    // A game's rule may replace a general finding with the same code. Two such replacements must not cancel each other.
    const isSpecific = this.replacing.get(entry)?.includes(code);
    return [...this.replacing].some(
      ([better, codes]) =>
        codes.includes(code) && !(isSpecific && better.code === code) && addressOf(better.about) === addressOf(about),
    );
  }
}

function addressOf(about: Sighting["about"]): string | undefined {
  return about?.text ?? about?.host;
}

/** Makes the observer that looks for one kind of trouble in one capture. */
export type Rule = (report: Report) => Observer;

/** Whether a finding says that a capture or a file is not whole, rather than that the session went wrong. */
export function isLoss({ code }: Pick<Finding, "code">): boolean {
  return code === "capture-cut" || code.endsWith("-incomplete");
}
