// Reads and writes single messages for the live ends.
import { codecOf } from "../schema/codec.js";
import { encoderOf } from "../schema/encoder.js";
import {
  type Field,
  type Fields,
  type MessageType,
  NO_CONTEXT,
  type Payload,
  type Protocol,
  RAW,
} from "../schema/model.js";
import { decoderOf } from "../schema/reader.js";
import type { Readable } from "../schema/tree.js";
import type { Message } from "./events.js";
import { Memory } from "./layers/memory.js";
import { plans } from "./layers/plan.js";
import type { Side } from "./live-decoder.js";

export interface Decoded {
  readonly type: MessageType;
  readonly fields: Fields;
}

/** Reads the bytes as one message of one layer, outside any conversation. Undefined if it is malformed. */
export function decodeOne(protocol: Protocol, bytes: Uint8Array): Decoded | undefined {
  const type = codecOf(protocol).identify(bytes, 0, bytes.length);
  const fields = decoderOf(type)(bytes, 0, bytes.length, NO_CONTEXT, 0);
  return fields && { type, fields };
}

/** Reads messages that follow each other, up to the first that is cut short or malformed. */
export function decodeRun(protocol: Protocol, bytes: Uint8Array): Decoded[] {
  const run: Decoded[] = [];
  for (let rest = bytes; rest.length > 0; ) {
    const size = codecOf(protocol).sizeAt(rest, 0, rest.length, NO_CONTEXT) || rest.length;
    const message = size <= rest.length && decodeOne(protocol, rest.subarray(0, size));
    if (!message) break;
    run.push(message);
    rest = rest.subarray(size);
  }
  return run;
}

/**
 * The message with other values. Padding and bytes in no field stay. Lengths, counts and checksums follow the data,
 * unless `fields` changes them too.
 */
export function bytesWith(message: Readable & Decoded, fields: Fields): Uint8Array {
  const { type, bytes, start, end, context } = message;
  const isUntouched = (field: Field): boolean =>
    !type.fields.includes(field) || fields[field.name] === message.fields[field.name];
  const encode = (isStale: (field: Field) => boolean): Uint8Array =>
    encoderOf(type)({ ...fields, [RAW]: bytes.subarray(start, end) }, { context, isStale });
  const edited = encode(isUntouched);
  const { framing } = type.protocol;
  // Some senders leave their length field wrong. While the size stays the same, so does that field.
  const keepsLength =
    framing.kind === "length" &&
    edited.length === end - start &&
    codecOf(type.protocol).sizeAt(bytes, start, end, context) !== end - start;
  return keepsLength ? encode((field) => field !== framing.field && isUntouched(field)) : edited;
}

/** The message that lies straight in the stream or the datagram: this one, or the outermost around it. */
export function outermostOf(message: Message): Readable {
  let layer = message.carrier;
  while (layer?.outer) layer = layer.outer;
  return layer ?? message;
}

export function payloadRangeOf(carrier: Readable): Pick<Readable, "start" | "end"> {
  const { payload } = plans.get(carrier.type);
  const start = carrier.start + (payload?.start(carrier) ?? 0);
  return { start, end: Math.min(carrier.end, start + (payload?.size(carrier) ?? 0)) };
}

export function bytesWithPayload(carrier: Readable, payload: Uint8Array): Uint8Array {
  const { type, bytes, start, end, context } = carrier;
  const fields = decoderOf(type)(bytes, start, end, context, 0);
  if (!fields) throw new RangeError(`the ${type.name} around it is malformed`);
  return bytesWith(
    { type, bytes, start, end, context, missing: 0, fields },
    { ...fields, [(type.payload as Payload).field.name]: payload },
  );
}

/** Encodes the messages of one conversation, whose layout may depend on their sender and on earlier messages. */
export class LiveEncoder {
  private readonly memory = new Memory();

  /** Takes a message of the other side's. */
  learnFrom(message: Readable): void {
    this.memory.learnFrom(message);
  }

  /** What is given stands, even a length that is wrong. */
  encode(side: Side, type: MessageType, fields: Fields): Uint8Array {
    const context = this.memory.contextOf(type.protocol, type.sender ?? side, undefined);
    const bytes = encoderOf(type)(fields, { context });
    this.learnFrom({ type, bytes, start: 0, end: bytes.length, context, missing: 0 });
    return bytes;
  }

  /** For decoded values that may have been edited: lengths, counts and checksums are worked out afresh. */
  encodeEdited(side: Side, type: MessageType, fields: Fields, unclaimed: Uint8Array): Uint8Array {
    const context = this.memory.contextOf(type.protocol, side, undefined);
    const options = { context, isStale: () => true };
    let bytes = encoderOf(type)(fields, options);
    // The encoder takes bytes that are in no field from the original message, so one is made for it.
    if (unclaimed.length > 0 && !fields[RAW])
      bytes = encoderOf(type)({ ...fields, [RAW]: withUnclaimed(type, bytes, unclaimed) }, options);
    this.learnFrom({ type, bytes, start: 0, end: bytes.length, context, missing: 0 });
    return bytes;
  }
}

function withUnclaimed(
  { protocol: { trailer, framing } }: MessageType,
  bytes: Uint8Array,
  unclaimed: Uint8Array,
): Uint8Array {
  const bodyEnd = bytes.length - trailer.size - (framing.kind === "terminator" ? framing.terminator.length : 0);
  return Uint8Array.from([...bytes.subarray(0, bodyEnd), ...unclaimed, ...bytes.subarray(bodyEnd)]);
}
