// The field tree and the hex dump under a timeline line.

import type { Message } from "../engine/events.js";
import type { Field } from "../schema/model.js";
import { hexText } from "../schema/text.js";
import { buildTree, type FieldNode, type Readable } from "../schema/tree.js";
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

function detailOf({ field, offset, size, isList, value, children }: FieldNode, label: string): DetailNode {
  let count = 0;
  const inner = children.map((child) =>
    detailOf(child, isList && !child.field.isHidden ? `[${count++}]` : labelOf(child)),
  );
  const text = isList ? `${count} in all` : value === undefined ? "" : detailedText(field, value);
  return { label, text, offset, size, children: inner };
}

const labelOf = ({ field }: FieldNode): string => (field.isHidden ? `(${field.name})` : field.name);

/** `without` is a field to leave out. */
export function detailsOf(message: Readable, without?: Field): DetailNode[] {
  const { nodes, unclaimed } = buildTree(message);
  const details = nodes.filter(({ field }) => field !== without).map((node) => detailOf(node, labelOf(node)));
  const [offset, end] = unclaimed;
  if (offset < end) {
    const text = hexText(message.bytes.subarray(message.start + offset, message.start + end));
    const place = details.findLastIndex((detail) => detail.offset < end) + 1;
    details.splice(place, 0, { label: "(in no field)", text, offset, size: end - offset, children: [] });
  }
  return details;
}

/** A line for each message around this one, the outermost first. Their bytes are not the message's. */
export function carrierDetailsOf({ carrier }: Pick<Message, "carrier">): DetailNode[] {
  if (!carrier) return [];
  const { protocol, name, payload } = carrier.type;
  const children = detailsOf(carrier, payload?.field);
  return [
    ...carrierDetailsOf({ carrier: carrier.outer }),
    { label: `${protocol.name} ${name}`, text: "", offset: 0, size: 0, children },
  ];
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
