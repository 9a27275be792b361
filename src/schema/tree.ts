import type { Context, Field, Fields, MessageType, Value } from "./model.js";
import { type Tracer, tracerOf } from "./reader.js";

/** The bytes of a message, `bytes[start .. end]`, with all that it takes to read them. */
export interface Readable {
  readonly type: MessageType;
  readonly bytes: Uint8Array;
  readonly start: number;
  readonly end: number;
  readonly context: Context;
  /** Bytes at its end that the capture lacks. */
  readonly missing: number;
}

/** A field with the bytes it came from. Offsets count from the start of the message. */
export interface FieldNode {
  readonly field: Field;
  readonly offset: number;
  size: number;
  /** The children are the elements, and any length prefixes of theirs. */
  readonly isList: boolean;
  readonly value?: Value;
  readonly children: FieldNode[];
}

export interface FieldTree {
  readonly nodes: FieldNode[];
  /** The offsets between which the bytes belong to no field. */
  readonly unclaimed: readonly [start: number, end: number];
  /** Why decoding stopped early. */
  readonly problem?: string;
}

class TreeBuilder implements Tracer, FieldTree {
  readonly nodes: FieldNode[] = [];
  unclaimed: FieldTree["unclaimed"];
  problem: string | undefined = undefined;
  private hasBodyEnded = false;
  private reach = 0;
  private readonly parents: FieldNode[] = [];

  constructor(
    private readonly start: number,
    private readonly size: number,
  ) {
    this.unclaimed = [size, size];
  }

  open(field: Field, at: number, isList: boolean): void {
    this.parents.push(this.add(field, at, 0, isList, undefined));
  }

  close(at: number): void {
    const node = this.parents.pop() as FieldNode;
    // Bits can begin in the byte before.
    Object.assign(node, { offset: Math.min(node.offset, node.children[0]?.offset ?? node.offset) });
    node.size = at - this.start - node.offset;
  }

  value(field: Field, at: number, size: number, value: Value): void {
    this.add(field, at, size, false, value);
  }

  partial(field: Field, at: number, size: number, value: Value): void {
    if (value !== undefined && size > 0) this.value(field, at, size, value);
  }

  bodyEnds(at: number, end: number): void {
    this.hasBodyEnded = true;
    if (at < end) this.unclaimed = [at - this.start, end - this.start];
  }

  overrun(field: Field, at: number, size: number, left: number, partial: Value): void {
    if (size > 0) this.partial(field, at, left, partial);
    this.refuse(field.path, at, `needs ${size} ${size === 1 ? "byte" : "bytes"}, with ${left} left`);
  }

  refuse(subject: string, at: number, problem: string): void {
    this.problem = subject
      ? `${subject} at byte ${at - this.start} ${problem}`
      : `${problem}, at byte ${at - this.start}`;
    while (this.parents.length) this.close(this.start + this.reach);
    if (!this.hasBodyEnded) this.unclaimed = [this.reach, this.size];
  }

  private add(field: Field, at: number, size: number, isList: boolean, value: Value): FieldNode {
    const node = { field, offset: at - this.start, size, isList, value, children: [] };
    (this.parents.at(-1)?.children ?? this.nodes).push(node);
    this.reach = node.offset + size;
    return node;
  }
}

/** Decodes as far as the bytes go, noting where each field lies. */
export function buildTree({ type, bytes, start, end, context, missing }: Readable): FieldTree {
  const builder = new TreeBuilder(start, end - start);
  tracerOf(type)(bytes, start, end, context, missing, builder);
  return builder;
}

const isShown = ({ field }: FieldNode): boolean => !field.isHidden;

function nodeValue(node: FieldNode): Value {
  if (node.isList) return node.children.filter(isShown).map(nodeValue);
  return node.field.shape === "record" ? fieldsOf(node.children) : node.value;
}

export function fieldsOf(nodes: readonly FieldNode[]): Fields {
  // With no prototype, a field that was not reached is undefined even if it is called "constructor".
  return Object.assign(
    Object.create(null),
    Object.fromEntries(nodes.filter(isShown).map((node) => [node.field.name, nodeValue(node)])),
  );
}

/** The nodes that hold a single value, in the order in which they were read. */
export function leavesOf(nodes: readonly FieldNode[]): FieldNode[] {
  return nodes.flatMap((node) => (node.isList || node.field.shape === "record" ? leavesOf(node.children) : node));
}
