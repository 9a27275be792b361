import { compileTracer, type Tracer } from "./decoder.js";
import { memoize } from "./generate.js";
import type { Field, Fields, MessageType, Value } from "./model.js";

/** A field with the bytes it came from. Offsets count from the start of the message. */
export interface FieldNode {
  readonly field: Field;
  readonly offset: number;
  size: number;
  /** The children are the elements. */
  readonly isArray: boolean;
  readonly value?: Value;
  readonly children: FieldNode[];
}

export interface FieldTree {
  readonly nodes: FieldNode[];
  /** The bytes from here on belong to no field. */
  readonly claimed: number;
  /** Why decoding stopped early. */
  readonly problem?: string;
}

class TreeBuilder implements Tracer {
  readonly nodes: FieldNode[] = [];
  claimed = 0;
  problem: string | undefined = undefined;
  private readonly parents: FieldNode[] = [];

  constructor(
    private readonly start: number,
    private readonly end: number,
  ) {}

  open(field: Field, at: number, isArray: boolean): void {
    this.parents.push(this.add(field, at, 0, isArray, undefined));
  }

  close(at: number): void {
    const node = this.parents.pop() as FieldNode;
    node.size = at - this.start - node.offset;
  }

  value(field: Field, at: number, size: number, value: Value): void {
    this.add(field, at, size, false, value);
  }

  overrun(field: Field, at: number, size: number, rest: Value): void {
    const left = this.end - at;
    this.problem = `${field.path} at byte ${at - this.start} needs ${size} ${size === 1 ? "byte" : "bytes"}, with ${left} left`;
    if (rest !== undefined && size > 0 && left > 0) this.value(field, at, left, rest);
    while (this.parents.length) this.close(this.start + this.claimed);
  }

  private add(field: Field, at: number, size: number, isArray: boolean, value: Value): FieldNode {
    const node = { field, offset: at - this.start, size, isArray, value, children: [] };
    (this.parents.at(-1)?.children ?? this.nodes).push(node);
    this.claimed = node.offset + size;
    return node;
  }
}

const tracerOf = memoize(compileTracer);

/** Decodes as far as the bytes go, noting where each field lies. */
export function buildTree(type: MessageType, bytes: Uint8Array, start: number, end: number): FieldTree {
  const builder = new TreeBuilder(start, end);
  tracerOf(type)(bytes, start, end, builder);
  return builder;
}

function nodeValue(node: FieldNode): Value {
  if (node.isArray) return node.children.map(nodeValue);
  return node.field.type === "struct" ? fieldsOf(node.children) : node.value;
}

export function fieldsOf(nodes: readonly FieldNode[]): Fields {
  // With no prototype, a field that was not reached is undefined even if it is called "constructor".
  return Object.assign(
    Object.create(null),
    Object.fromEntries(nodes.map((node) => [node.field.name, nodeValue(node)])),
  );
}
