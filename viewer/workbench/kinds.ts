import type { Message } from "../../src/engine/events.js";
import { valuesAt } from "../../src/schema/field-values.js";
import { memoize } from "../../src/schema/memoize.js";
import { findPath, identityPaths, type MessageType, type Value } from "../../src/schema/model.js";
import { compileSelector } from "../../src/schema/reader.js";
import { hexText, printable } from "../../src/schema/text.js";
import type { ShownEvent } from "../model/session.js";
import { type Binding, bindingOf } from "./binding.js";
import { bodySizeOf } from "./body.js";

/** Values by the names of their fields. */
export type Identity = Readonly<Record<string, number | string>>;

/** The messages of one type; or, of those that no schema knows, the ones with the same IDs. */
export interface Kind {
  readonly type: MessageType;
  /** No schema describes the body. */
  readonly isUnknown: boolean;
  /** An unknown kind has one of these: the IDs in its header, or where a carrier offers it. */
  readonly identity: Identity | undefined;
  readonly binding: Binding | undefined;
  readonly messages: Message[];
  /** The size of the longest body. */
  longest: number;
}

/** As a schema's `match` writes it. */
function idOf(value: Value): number | string {
  if (typeof value === "number") return value;
  return value instanceof Uint8Array ? hexText(value) : String(value);
}

/** Reads the IDs of an unknown message. Its length is none, since the user can narrow a kind to one. */
const identityReader = memoize((type: MessageType): ((message: Message) => Identity) => {
  const { framing } = type.protocol;
  const paths = identityPaths(type.protocol).filter((path) => framing.kind !== "length" || path !== framing.field.path);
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

export function nameOfKind({ type, identity = {}, binding }: Kind): string {
  if (binding) return `payload on ${binding.table} 0x${binding.key.toString(16)}`;
  const ids = Object.entries(identity).map((pair) => pair.join("="));
  return printable([type.protocol.name, type.name, ...ids].join(" "));
}

/** The unknown kinds first, and the commonest first among each. */
export function kindsOf(events: readonly ShownEvent[]): Kind[] {
  const kinds = new Map<MessageType | string, Kind>();
  for (const event of events) {
    if (event.kind !== "message") continue;
    const { type } = event;
    const binding = bindingOf(event);
    const identity = type.isUnknown && !binding ? identityReader(type)(event) : undefined;
    const key = binding ? `${binding.table} ${binding.key}` : identity ? `${type.id} ${Object.values(identity)}` : type;
    let kind = kinds.get(key);
    if (!kind) {
      kind = { type, isUnknown: key !== type, identity, binding, messages: [], longest: 0 };
      kinds.set(key, kind);
    }
    kind.messages.push(event);
    kind.longest = Math.max(kind.longest, bodySizeOf(event));
  }
  return [...kinds.values()].sort(
    (a, b) => Number(b.isUnknown) - Number(a.isUnknown) || b.messages.length - a.messages.length,
  );
}
