import { codecOf } from "../schema/codec.js";
import type { Fields, MessageType, Protocol } from "../schema/model.js";

export interface Decoded {
  readonly type: MessageType;
  readonly fields: Fields;
}

/** Reads one message of one layer, outside any conversation. Undefined if the bytes are too few for it. */
export function decodeBytes(protocol: Protocol, bytes: Uint8Array): Decoded | undefined {
  const codec = codecOf(protocol);
  if (bytes.length < codec.headerSize) return undefined;
  const type = codec.identify(bytes, 0, bytes.length);
  const fields = codec.decoderOf(type)(bytes, 0, bytes.length);
  return fields && { type, fields };
}
