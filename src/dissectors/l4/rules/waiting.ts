import type { Message } from "../../../engine/events.js";

/** Whether a StateResponse has the one state that is on record: the pod waits for a mission. */
export function saysWaiting({ type, fields }: Message): boolean {
  return fields.applicationState === type.defaults.applicationState;
}
