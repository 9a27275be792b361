// The workbench counts a message's bytes from the start of its body: what follows the header or, in a carrier's
// message, the payload that no protocol took.
import type { Message } from "../../src/engine/events.js";
import { type DetailNode, detailsOf } from "../../src/output/details.js";
import { bodyEnd } from "../../src/schema/js/runtime.js";
import { memoize } from "../../src/schema/memoize.js";
import type { MessageType } from "../../src/schema/model.js";
import { hexText } from "../../src/schema/text.js";
import { buildTree } from "../../src/schema/tree.js";
import { isJoined, numberIn } from "./binding.js";
import type { ByteSpan } from "./readings.js";

/** A field in one message. */
export interface Cell extends ByteSpan {
  readonly name: string;
  readonly text: string;
  /** Its text only repeats its bytes. */
  readonly isRaw?: boolean;
}

function tracedHeaderSize(message: Message): number {
  const { header } = message.type.protocol;
  const last = buildTree(message).nodes.findLast(({ field, size }) => size > 0 && header.includes(field));
  return last ? last.offset + last.size : 0;
}

const headerSizeReader = memoize((type: MessageType): ((message: Message) => number) => {
  const { protocol, payload } = type;
  if (payload?.keys.length) return (message) => numberIn(message, payload.start) || 0;
  const isFixed = protocol.header.every(
    ({ offset, width, isList }) => offset !== undefined && width !== undefined && !isList,
  );
  return isFixed ? () => protocol.headerSize : memoize(tracedHeaderSize);
});

/** The bytes before the body. */
export function headerSizeOf(message: Message): number {
  return isJoined(message) ? 0 : headerSizeReader(message.type)(message);
}

export function bodySizeOf(message: Message): number {
  const { type, bytes, start, end, missing } = message;
  return Math.max(0, bodyEnd(type.protocol, bytes, start, end, missing) - start - headerSizeOf(message));
}

/** Undefined if the message does not have that byte. */
export function byteAt(message: Message, offset: number): number | undefined {
  const at = headerSizeOf(message) + offset;
  return at >= 0 && offset < bodySizeOf(message) ? message.bytes[message.start + at] : undefined;
}

/** Undefined if the message does not have all of them. */
export function bytesIn(message: Message, { from, to }: ByteSpan): Uint8Array | undefined {
  const body = message.start + headerSizeOf(message);
  return body + from >= message.start && to <= bodySizeOf(message)
    ? message.bytes.subarray(body + from, body + to)
    : undefined;
}

/** The fields of a message that hold no others. Of several in the same bytes, such as bit fields, the first. */
export const cellsOf = memoize((message: Message): Cell[] => {
  const headerSize = headerSizeOf(message);
  const cellOf = ({ offset, size, text }: DetailNode, name: string): Cell => {
    const at = message.start + offset;
    const firstBytes = hexText(message.bytes.subarray(at, at + Math.min(size, 8)));
    const isRaw = text.startsWith(size > 1 ? firstBytes : `0x${firstBytes}`);
    return { name, text, from: offset - headerSize, to: offset - headerSize + size, isRaw };
  };
  const leavesOf = (node: DetailNode, name: string): Cell[] => {
    if (node.children.length === 0) return node.size > 0 ? [cellOf(node, name)] : [];
    return node.children.flatMap((part) => leavesOf(part, name + (part.label.startsWith("[") ? "" : ".") + part.label));
  };
  let reach = Number.NEGATIVE_INFINITY;
  return detailsOf(message)
    .flatMap((node) => leavesOf(node, node.label))
    .filter(({ from, to }) => {
      if (from < reach) return false;
      reach = to;
      return true;
    });
});
