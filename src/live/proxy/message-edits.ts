import type { Message } from "../../engine/events.js";
import { bytesWith } from "../../engine/live-message.js";
import { fieldsOf } from "../typed-values.js";
import type { Edit, Editing } from "./edit.js";

/** What takes the message's place: nothing if it is dropped, and its own bytes if the new values do not fit it. */
export function editedBytes(message: Message, { set, drop }: Edit, { onMiss }: Editing): Uint8Array | undefined {
  if (drop) return undefined;
  try {
    if (set && message.malformed) throw new RangeError(`it is malformed: ${message.malformed}`);
    if (set) return bytesWith(message, fieldsOf(message.type.fields, set, message.fields));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    onMiss?.(message, error.message);
  }
  return Uint8Array.from(message.bytes.subarray(message.start, message.end));
}
