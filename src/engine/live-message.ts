import { codecOf } from "../schema/codec.js";
import { type Fields, type MessageType, NO_CONTEXT, type Protocol } from "../schema/model.js";
import { decoderOf } from "../schema/reader.js";

export interface Decoded {
  readonly type: MessageType;
  readonly fields: Fields;
}

/** Reads one message of one layer, outside any conversation. Undefined if the bytes are too few for it. */
export function decodeBytes(protocol: Protocol, bytes: Uint8Array): Decoded | undefined {
  const codec = codecOf(protocol);
  if (bytes.length < codec.headerSize) return undefined;
  const type = codec.identify(bytes, 0, bytes.length);
  const fields = decoderOf(type)(bytes, 0, bytes.length, NO_CONTEXT, 0);
  return fields && { type, fields };
}
