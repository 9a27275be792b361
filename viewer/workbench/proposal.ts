import { habitsIn } from "../../src/analysis/discover/home.js";
import { inferFields } from "../../src/analysis/discover/infer.js";
import { secondsBetween } from "../../src/analysis/observer.js";
import type { Message } from "../../src/engine/events.js";
import type { Endian } from "../../src/schema/types.js";
import type { Session } from "../model/session.js";
import { bodySizeOf, bytesIn, type Cell } from "./body.js";
import { type Reading, readingsOf } from "./readings.js";

const MAX_SAMPLES = 512;

/** A field that `discover` sees in the bytes. Its text is the evidence. */
export interface Proposal extends Cell {
  readonly reading: Reading;
}

export function proposalsFor(_: Session, messages: readonly Message[]): { endian: Endian; proposals: Proposal[] } {
  const [{ type }] = messages;
  const size = bodySizeOf(messages[0]);
  const samples = messages
    .slice(0, MAX_SAMPLES)
    .filter((each) => bodySizeOf(each) === size)
    .map((message) => ({
      bytes: bytesIn(message, { from: 0, to: size }) ?? new Uint8Array(),
      seconds: secondsBetween(messages[0], message),
      sender: message.src,
      receiver: message.dst,
    }));
  // A carrier's habits say nothing of its payload.
  const layout = inferFields(samples, type.payload ? {} : habitsIn(type.protocol));
  const endian = layout.endian ?? type.protocol.schema.endian;
  const proposals = layout.fields.flatMap(({ offset, size, type, kind, evidence }) => {
    const reading = readingsOf(size, endian).find((each) => each.type === type);
    return reading ? { name: `${type} ${kind}`, text: evidence ?? kind, from: offset, to: offset + size, reading } : [];
  });
  return { endian, proposals };
}
