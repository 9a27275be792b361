import type { InferredField } from "../../src/analysis/discover/field-report.js";
import { habitsIn } from "../../src/analysis/discover/home.js";
import { inferFields } from "../../src/analysis/discover/infer.js";
import { secondsBetween } from "../../src/analysis/moments.js";
import type { Message } from "../../src/engine/events.js";
import type { Endian } from "../../src/schema/types.js";
import { bindingOf } from "./binding.js";
import { bodySizeOf, bytesIn, type Cell } from "./body.js";
import { type Reading, readingsOf } from "./readings.js";

// The proposal is worked out while the user waits, so it rests on the first messages, and on their first bytes.
const [MIN_SAMPLES, MAX_SAMPLES] = [32, 512];
const MAX_SAMPLE_SIZE = 512;
const BYTES_IN_ALL = 16_384;

/** A field that `discover` sees in the bytes. Its text is the evidence. */
export interface Proposal extends Cell {
  readonly reading: Reading;
}

function proposalOf(field: InferredField, endian: Endian): Proposal {
  const { offset, size, type, kind, evidence, tentative } = field;
  const readings = readingsOf(size, field.endian ?? endian);
  return {
    name: `${type}${kind === type ? "" : ` ${kind}`}${tentative ? "?" : ""}`,
    text: `${evidence ?? kind}${tentative ? " (tentative)" : ""}`,
    from: offset,
    to: offset + size,
    reading: readings.find((each) => each.type === type) ?? readings[readings.length - 1],
  };
}

/** The fields as they lie in the first message, and the byte order that is most likely. */
export function proposalsFor(messages: readonly Message[]): { endian: Endian; proposals: Proposal[] } {
  const [first] = messages;
  const { protocol } = first.type;
  const sizeOf = (message: Message): number => Math.min(MAX_SAMPLE_SIZE, bodySizeOf(message));
  const count = Math.max(MIN_SAMPLES, Math.min(MAX_SAMPLES, BYTES_IN_ALL / sizeOf(first)));
  const samples = messages.slice(0, count).map((message) => ({
    bytes: bytesIn(message, { from: 0, to: sizeOf(message) }) ?? new Uint8Array(),
    seconds: secondsBetween(first, message),
    sender: message.src,
    receiver: message.dst,
  }));
  // A carrier's habits say nothing of its payload.
  const found = inferFields(samples, bindingOf(first) ? {} : habitsIn(protocol));
  const endian = found.endian ?? protocol.schema.endian;
  return { endian, proposals: found.fields.map((field) => proposalOf(field, endian)) };
}
