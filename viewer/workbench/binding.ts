import type { Layer, Message } from "../../src/engine/events.js";
import { memoize } from "../../src/schema/memoize.js";
import type { MessageType } from "../../src/schema/model.js";
import { compileNumber } from "../../src/schema/reader.js";
import type { Probe } from "../../src/schema/steps.js";

/** What a new protocol would write under `on` to get a payload, such as `ipx: [0x869c]`. */
export interface Binding {
  readonly table: string;
  readonly key: number;
}

const readersOf = memoize(({ protocol }: MessageType) => memoize((probe: Probe) => compileNumber(protocol, probe)));

export function numberIn({ type, bytes, start, end, context }: Layer | Message, probe: Probe): number {
  return readersOf(type)(probe)(bytes, start, end, context);
}

/** Whether a message is what its carrier's fragments were joined into. */
export function isJoined({ type, carrier }: Message): boolean {
  return carrier?.type.fragments?.whole === type;
}

/** Set if a message is a whole payload that no protocol took, with or without its carrier's header. */
export function bindingOf(message: Message): Binding | undefined {
  const carrier = isJoined(message) ? (message.carrier as Layer) : message;
  const { payload, fragments } = carrier.type;
  if (!payload?.keys.length || (carrier === message && fragments && numberIn(message, fragments.count) !== 1))
    return undefined;
  const key = numberIn(carrier, payload.keys[0]);
  return Number.isNaN(key) ? undefined : { table: payload.table, key };
}
