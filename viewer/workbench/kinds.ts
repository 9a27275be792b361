import { identityOf } from "../../src/analysis/discover/groups.js";
import type { Message } from "../../src/engine/events.js";
import { type DetailNode, detailsOf } from "../../src/output/details.js";
import { valuesAt } from "../../src/schema/field-values.js";
import { memoize } from "../../src/schema/generate.js";
import type { MessageType } from "../../src/schema/model.js";
import { hexText } from "../../src/schema/text.js";
import type { ShownEvent } from "../model/session.js";
import type { ByteSpan } from "./readings.js";

/** The messages of one type; or, of those that no schema knows, the ones with the same IDs in their header. */
export interface Kind {
  readonly type: MessageType;
  /** The IDs of an unknown kind, by their fields. */
  readonly identity: Readonly<Record<string, number>>;
  readonly messages: Message[];
  /** The size of the longest body. */
  longest: number;
}

/** A field in one message. */
export interface Cell extends ByteSpan {
  readonly name: string;
  readonly text: string;
  /** Its text only repeats its bytes. */
  readonly isRaw?: boolean;
}

export function nameOfKind({ type, identity }: Kind): string {
  const ids = Object.entries(identity).map((pair) => pair.join("="));
  return [type.protocol.name, type.name, ...ids].join(" ");
}

export function bodySizeOf({ type, start, end }: Message): number {
  return Math.max(0, end - start - type.protocol.headerSize);
}

/** Undefined if the message is too short. */
export function bytesIn({ type, bytes, start, end }: Message, { from, to }: ByteSpan): Uint8Array | undefined {
  const body = start + type.protocol.headerSize;
  return body + to <= end ? bytes.subarray(body + from, body + to) : undefined;
}

/** The unknown kinds first, and the commonest first among each. */
export function kindsOf(events: readonly ShownEvent[]): Kind[] {
  const kinds = new Map<MessageType | string, Kind>();
  const idFieldsOf = memoize((type: MessageType) =>
    identityOf(type).filter(([path]) => path !== type.protocol.schema.length?.field),
  );
  for (const event of events) {
    if (event.kind !== "message") continue;
    const { type } = event;
    const ids = type.isUnknown
      ? idFieldsOf(type).map(([, chain]) => Number(valuesAt(event.fields, chain)[0]))
      : undefined;
    const key = ids ? `${type.id} ${ids}` : type;
    let kind = kinds.get(key);
    if (!kind) {
      const identity = Object.fromEntries(ids?.map((id, n) => [idFieldsOf(type)[n][0], id]) ?? []);
      kind = { type, identity, messages: [], longest: 0 };
      kinds.set(key, kind);
    }
    kind.messages.push(event);
    kind.longest = Math.max(kind.longest, bodySizeOf(event));
  }
  return [...kinds.values()].sort(
    (a, b) => Number(b.type.isUnknown) - Number(a.type.isUnknown) || b.messages.length - a.messages.length,
  );
}

function cellOf({ type, bytes, start }: Message, { offset, size, text }: DetailNode, name: string): Cell {
  const from = offset - type.protocol.headerSize;
  const firstBytes = hexText(bytes.subarray(start + offset, start + offset + Math.min(size, 8)));
  return { name, text, from, to: from + size, isRaw: text.startsWith(size > 1 ? firstBytes : `0x${firstBytes}`) };
}

/** The fields of a message that are in no other field. */
export function outerCellsOf(message: Message): Cell[] {
  return detailsOf(message).map((node) => cellOf(message, node, node.label));
}

/** The fields of a message that hold no others. Of several in the same bytes, such as bit fields, the first. */
export const innerCellsOf = memoize((message: Message): Cell[] => {
  const leavesOf = (node: DetailNode, name: string): Cell[] => {
    const parts = node.children.filter(({ size }) => size < node.size || node.children.length === 1);
    if (parts.length === 0) return node.size > 0 ? [cellOf(message, node, name)] : [];
    return parts.flatMap((part) => leavesOf(part, name + (part.label.startsWith("[") ? "" : ".") + part.label));
  };
  const cells = detailsOf(message).flatMap((node) => leavesOf(node, node.label));
  return cells.filter(({ from }, n) => n === 0 || from >= cells[n - 1].to);
});
