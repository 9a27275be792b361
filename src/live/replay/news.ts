import type { CaptureEvent, Message, Transfer } from "../../engine/events.js";
import { routineStateOf } from "../../output/folding.js";
import { isChunk, type MessageType } from "../../schema/model.js";

/**
 * Whether a live peer may send more or fewer of these than the recorded one: routine messages such as polls, and
 * chunks, whose file is compared as a whole.
 */
export function isRepetitive(event: Message | Transfer): boolean {
  return event.kind === "message" && (event.type.schema.routine !== undefined || isChunk(event.type));
}

/**
 * Picks out the events of one side that are worth comparing: all but routine messages that repeat their last values.
 */
export class News {
  private readonly states = new Map<MessageType, string>();

  isNews(event: CaptureEvent): event is Message | Transfer {
    if (event.kind !== "message") return event.kind === "transfer" && event.complete;
    if (!isRepetitive(event)) return true;
    const state = routineStateOf(event);
    const isNew = this.states.get(event.type) !== state;
    this.states.set(event.type, state);
    return isNew;
  }
}
