import type { Message } from "../../src/engine/events.js";
import { valuesAt } from "../../src/schema/field-values.js";
import { memoize } from "../../src/schema/generate.js";
import { findPath, type MessageType, type Value } from "../../src/schema/model.js";
import { compileNumber, compileSelector } from "../../src/schema/reader.js";
import { hexText, printable } from "../../src/schema/text.js";
import type { ShownEvent } from "../model/session.js";
import { bodySizeOf, openPayloadOf } from "./body.js";

/** Values by the names of their fields. */
export type Identity = Readonly<Record<string, number | string>>;

/** The messages of one type; or, of those that no schema knows, the ones with the same IDs. */
export interface Kind {
  readonly type: MessageType;
  /** No schema describes the body. */
  readonly isUnknown: boolean;
  /** The IDs in the header of an unknown kind or, for a carrier's payload, the key that a protocol would bind to. */
  readonly identity: Identity;
  readonly messages: Message[];
  /** The size of the longest body. */
  longest: number;
}

/** As a schema's `match` writes it. */
function idOf(value: Value): number | string {
  if (typeof value === "number") return value;
  return value instanceof Uint8Array ? hexText(value) : String(value);
}

/** Undefined for a type that is one kind. A length is no ID, since the user can narrow a kind to one. */
const identityReader = memoize((type: MessageType): ((message: Message) => Identity) | undefined => {
  const { protocol } = type;
  const payload = openPayloadOf(type);
  if (payload) {
    const read = compileNumber(protocol, payload.keys[0]);
    return ({ bytes, start, end, context }) => ({ [payload.table]: read(bytes, start, end, context) });
  }
  if (!type.isUnknown) return undefined;
  const { framing, own } = protocol;
  const paths = (own.unknown?.identity ?? []).filter(
    (path) => framing.kind !== "length" || path !== framing.field.path,
  );
  const chains = paths.map((path) => findPath(type.fields, path) ?? []);
  const select = compileSelector(type, chains);
  return (message) => {
    const fields =
      select(message.bytes, message.start, message.end, message.context, message.missing) ?? message.fields;
    return Object.fromEntries(
      paths.flatMap((path, n) => valuesAt(fields, chains[n]).map((value) => [path, idOf(value)])),
    );
  };
});

export function nameOfKind({ type, identity }: Kind): string {
  const ids = Object.entries(identity).map(([name, id]) =>
    openPayloadOf(type) ? `to 0x${id.toString(16)}` : `${name}=${id}`,
  );
  return printable([type.protocol.name, type.name, ...ids].join(" "));
}

/** The unknown kinds first, and the commonest first among each. */
export function kindsOf(events: readonly ShownEvent[]): Kind[] {
  const kinds = new Map<MessageType | string, Kind>();
  for (const event of events) {
    if (event.kind !== "message") continue;
    const { type } = event;
    const identity = identityReader(type)?.(event);
    const key = identity ? `${type.id} ${Object.values(identity)}` : type;
    let kind = kinds.get(key);
    if (!kind) {
      kind = { type, isUnknown: identity !== undefined, identity: identity ?? {}, messages: [], longest: 0 };
      kinds.set(key, kind);
    }
    kind.messages.push(event);
    kind.longest = Math.max(kind.longest, bodySizeOf(event));
  }
  return [...kinds.values()].sort(
    (a, b) => Number(b.isUnknown) - Number(a.isUnknown) || b.messages.length - a.messages.length,
  );
}
