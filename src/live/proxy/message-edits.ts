// Carries edits out on the bytes that their messages lie in.

import type { CaptureEvent, Layer, Message } from "../../engine/events.js";
import { depthOf } from "../../engine/events.js";
import { bytesWith, bytesWithPayload, payloadRangeOf } from "../../engine/live-message.js";
import { parseFields } from "../typed-values.js";
import type { Edit, Editing } from "./edit.js";

export interface ChosenEdit {
  readonly message: Message;
  readonly edit: Edit;
}

export interface Edited {
  /** Undefined if all is dropped. */
  readonly bytes: Uint8Array | undefined;
  readonly delay: number;
}

interface Range {
  readonly start: number;
  readonly end: number;
}

/** New bytes for a range, which lies in the payload of `carrier`. */
interface Splice extends Range {
  /** Undefined drops it. */
  readonly bytes: Uint8Array | undefined;
  readonly carrier: Layer | undefined;
}

function spliceOf({ message, edit: { set = {}, drop } }: ChosenEdit): Splice {
  const { start, end, carrier, malformed } = message;
  if (drop) return { start, end, carrier, bytes: undefined };
  if (malformed) throw new RangeError(`it is malformed: ${malformed}`);
  return { start, end, carrier, bytes: bytesWith(message, parseFields(message.type.fields, set, message.fields)) };
}

/** Undefined if the whole range is dropped. */
function spliced(memory: Uint8Array, { start, end }: Range, splices: readonly Splice[]): Uint8Array | undefined {
  const pieces: Uint8Array[] = [];
  let at = start;
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    pieces.push(memory.subarray(at, splice.start));
    if (splice.bytes) pieces.push(splice.bytes);
    at = splice.end;
  }
  const bytes = Buffer.concat([...pieces, memory.subarray(at, end)]);
  return bytes.length > 0 || splices.some((splice) => splice.bytes) ? bytes : undefined;
}

/** Works outwards from the innermost change, so that each carrier's lengths and checksums follow its new payload. */
function rebuilt(memory: Uint8Array, range: Range, splices: readonly Splice[]): Uint8Array | undefined {
  const [carrier] = splices.map((splice) => splice.carrier).sort((a, b) => depthOf(b) - depthOf(a));
  if (!carrier) return spliced(memory, range, splices);
  const { start, end, outer } = carrier;
  const isInside = (splice: Splice): boolean => splice.start >= start && splice.end <= end;
  const payload = spliced(memory, payloadRangeOf(carrier), splices.filter(isInside));
  // A carrier that has lost all it carried is dropped too.
  const bytes = payload && bytesWithPayload(carrier, payload);
  return rebuilt(memory, range, [...splices.filter((each) => !isInside(each)), { start, end, bytes, carrier: outer }]);
}

/** A copy of the range, with the edits of the messages in it. If new values do not fit, its bytes stay as they are. */
export function applyEdits(memory: Uint8Array, range: Range, edits: readonly ChosenEdit[], editing: Editing): Edited {
  const delay = edits.reduce((longest, { edit }) => Math.max(longest, edit.delay ?? 0), 0);
  const changes = edits.filter(({ edit }) => edit.set || edit.drop);
  try {
    return { bytes: rebuilt(memory, range, changes.map(spliceOf)), delay };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    for (const { message } of changes) editing.onMiss?.(message, error.message);
    return { bytes: spliced(memory, range, []), delay };
  }
}

/** Asks for the edits of the messages among `events`. Only those that lie in `memory` can be carried out. */
export function chooseEdits(events: readonly CaptureEvent[], memory: Uint8Array, editing: Editing): ChosenEdit[] {
  return events.flatMap((message) => {
    const edit = message.kind === "message" && editing.edit?.(message);
    if (!edit) return [];
    if (message.bytes === memory) return [{ message, edit }];
    editing.onMiss?.(message, message.malformed ?? "it came in fragments, or ahead of its turn");
    return [];
  });
}
