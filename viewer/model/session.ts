import type { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import type { PageFacts } from "../../src/analysis/report/page-data.js";
import { secondsSince } from "../../src/analysis/report/scope.js";
import type { Roster } from "../../src/analysis/roster.js";
import type { Moment, Timestamp } from "../../src/capture/frame.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import type { Endpoint } from "../../src/net/address.js";
import type { Protocol } from "../../src/schema/model.js";

export type ShownEvent = Exclude<CaptureEvent, { kind: "frame" }>;

/** A capture, as one version of the schemas decodes it. */
export interface Session {
  readonly title: string;
  /** The filter that the report was made with. */
  readonly narrowedBy: string | undefined;
  readonly facts: PageFacts;
  readonly start: Timestamp | null;
  readonly events: readonly ShownEvent[];
  readonly protocols: readonly Protocol[];
  /** The schemas are no longer those that the facts were found with. */
  readonly isEdited: boolean;
  /** For filters. Making it compiles every protocol, so that waits for the first filter. */
  readonly catalogue: () => FieldCatalogue;
  readonly roster: Roster;
  readonly nameOf: (end: Endpoint) => string;
}

/** What a link leads to: an event, or whatever lies in a frame. `code` is that of a finding. */
export type Target = ShownEvent | { readonly frame: number; readonly code?: string };
export type Jump = (target: Target) => void;

export function secondsOf({ start }: Session, moment: Moment): number {
  return secondsSince(start, moment);
}

/** The same event after the capture has been decoded again. */
export function counterpartOf<Event extends ShownEvent>(
  event: Event | undefined,
  before: Session,
  after: Session,
): Event | undefined {
  if (!event) return undefined;
  const isAlike = (other: ShownEvent): other is Event => other.frame === event.frame && other.kind === event.kind;
  const alike = after.events.filter(isAlike);
  return alike[before.events.filter(isAlike).indexOf(event)] ?? alike[0];
}
