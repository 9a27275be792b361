// The built-in messages and fields that analyses look into. The types tie each name to its schema.
import type { ipx } from "../dissectors/ipx/schema.js";
import type { l4 } from "../dissectors/l4/schema.js";
import type { thor } from "../dissectors/thor/schema.js";
import type { Fields, MessageType } from "../schema/model.js";

type Schemas = { l4: typeof l4; ipx: typeof ipx; thor: typeof thor };
type MessagesOf<Name extends keyof Schemas> = Schemas[Name]["messages"][number];

export function isType<Name extends keyof Schemas>(
  type: MessageType,
  protocol: Name,
  message: MessagesOf<Name>["name"],
): boolean {
  return type.protocol.name === protocol && type.name === message;
}

type FieldsOf<Owner> = Owner extends { fields: readonly { name: infer Name }[] } ? Name : never;
type KnownField = {
  [Name in keyof Schemas]: FieldsOf<MessagesOf<Name>> | Schemas[Name]["header"][number]["name"];
}[keyof Schemas];

/** The values of a built-in message's integer fields. */
export function integers(fields: Fields): Readonly<Record<KnownField, number>> {
  return fields as Record<KnownField, number>;
}
