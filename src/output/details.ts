// The field tree and the hex dump under a timeline line.
import type { Message } from "../engine/events.js";
import { hexText } from "../schema/text.js";
import { buildTree, type FieldNode } from "../schema/tree.js";
import type { ByteWriter } from "./byte-writer.js";
import { detailedText } from "./values.js";

const INDENT = "    ";
const BYTES_PER_ROW = 16;

/** A line of the field tree. Offsets count from the start of the message. */
export interface DetailNode {
  readonly label: string;
  readonly text: string;
  readonly offset: number;
  readonly size: number;
  readonly children: readonly DetailNode[];
}

function detailOf({ field, offset, size, isArray, value, children }: FieldNode, label: string): DetailNode {
  const text = isArray ? `${children.length} in all` : value === undefined ? "" : detailedText(field, value);
  const inner = children.map((child, index) => detailOf(child, isArray ? `[${index}]` : child.field.name));
  return { label, text, offset, size, children: inner };
}

export function detailsOf({
  type,
  bytes,
  start,
  end,
}: Pick<Message, "type" | "bytes" | "start" | "end">): DetailNode[] {
  const { nodes, claimed } = buildTree(type, bytes, start, end);
  const details = nodes.map((node) => detailOf(node, node.field.name));
  const size = end - start - claimed;
  if (size > 0)
    details.push({
      label: "(in no field)",
      text: hexText(bytes.subarray(start + claimed, end)),
      offset: claimed,
      size,
      children: [],
    });
  return details;
}

/** A line for each header around a message, the outermost first. Their bytes are not the message's. */
export function carrierDetailsOf({ carrier }: Pick<Message, "carrier">): DetailNode[] {
  if (!carrier) return [];
  const children = detailsOf(carrier).filter(({ size }) => size > 0);
  const label = `${carrier.type.protocol.name} ${carrier.type.name}`;
  return [...carrierDetailsOf({ carrier: carrier.outer }), { label, text: "", offset: 0, size: 0, children }];
}

export function writeTree(out: ByteWriter, nodes: readonly DetailNode[], indent: number = INDENT.length): void {
  for (const { label, text, children } of nodes) {
    for (let n = 0; n < indent; n++) out.byte(32);
    out.text(label);
    out.byte(58);
    if (text) out.byte(32);
    out.text(text);
    out.byte(10);
    writeTree(out, children, indent + 2);
  }
}

export function writeHexDump(out: ByteWriter, bytes: Uint8Array, start: number, end: number): void {
  for (let row = start; row < end; row += BYTES_PER_ROW) {
    const stop = Math.min(end, row + BYTES_PER_ROW);
    out.text(`${INDENT}${(row - start).toString(16).padStart(4, "0")} `);
    for (let at = row; at < row + BYTES_PER_ROW; at++) {
      out.byte(32);
      if (at < stop) out.hex(bytes, at, at + 1);
      else out.text("  ");
    }
    out.byte(32);
    out.byte(32);
    for (let at = row; at < stop; at++) out.byte(bytes[at] >= 32 && bytes[at] < 127 ? bytes[at] : 46);
    out.byte(10);
  }
}
