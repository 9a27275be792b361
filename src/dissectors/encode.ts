import { encoderOf } from "../schema/encoder.js";
import { type Fields, messageType, type Protocol } from "../schema/model.js";
import { builtInProtocols, protocolNamed } from "./protocols.js";

/**
 * The bytes of a message. Fields that are left out take the value that identifies the message, the one that real
 * senders use, the length they measure, or zero.
 */
export function encodeMessage(
  protocol: string,
  message: string,
  fields: Fields = {},
  protocols: readonly Protocol[] = builtInProtocols(),
): Uint8Array {
  return encoderOf(messageType(protocolNamed(protocol, protocols), message))(fields);
}
