// For code that looks into the messages of a protocol that it knows by name.
import type { Fields, MessageType } from "../schema/model.js";

export function isType(type: MessageType, protocol: string, message: string): boolean {
  return type.protocol.name === protocol && type.name === message;
}

/** A message's fields, for reading those that its schema declares as integers. */
export function integers(fields: Fields): Readonly<Record<string, number>> {
  return fields as Record<string, number>;
}
