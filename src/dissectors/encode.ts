import { encoderOf } from "../schema/encoder.js";
import { type Fields, messageType, type Protocol } from "../schema/model.js";
import { builtInProtocols } from "./protocols.js";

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
  const found = protocols.find(({ name }) => name === protocol);
  if (!found)
    throw new RangeError(`no protocol ${protocol}; there are ${protocols.map(({ name }) => name).join(", ")}`);
  return encoderOf(messageType(found, message))(fields);
}
