// Expressions after parsing and type checking.
import type { Field } from "./model.js";
import type { IntegerType } from "./steps.js";

/**
 * An `integer` is exact in a double. Larger ones are `int64` or `uint64`, and wrap at 64 bits. An address is an
 * integer.
 */
export type Kind = "integer" | "int64" | "uint64" | "float" | "condition" | "text" | "bytes";

/** The lowest and the highest value. */
export type Range = readonly [low: bigint, high: bigint];

/**
 * Both operands have the kind of the result, except that a shift's count is an `integer`, and counts as 0 below 0 and
 * as 64 above that. On whole numbers, `/` rounds down, `%` has the sign of its right side, and both give 0 if that is
 * 0. On an `integer`, the result of `&`, `|` and `^` fits 32 bits, signed or unsigned as its range says.
 */
export const ARITHMETIC = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"] as const;
/** Numbers of different kinds compare by their exact values. Text and bytes have only `==` and `!=`. */
export const COMPARISONS = ["==", "!=", "<", "<=", ">", ">="] as const;

export type Arithmetic = (typeof ARITHMETIC)[number];
export type Comparison = (typeof COMPARISONS)[number];

export type Node =
  /** A number for an `integer` or a `float`, a bigint for 64 bits. */
  | { readonly op: "constant"; readonly value: number | bigint | boolean | string | Uint8Array }
  /** A field that is absent counts as 0, or as empty. */
  | { readonly op: "field"; readonly field: Field }
  /** The elements of a list, the bytes of bytes, or the characters (code points) of text. */
  | { readonly op: "length"; readonly field: Field }
  /**
   * `packetSize` is the size of the whole message, `here` the offset that reading has reached, and `rest` the bytes
   * that steps can still take. `index` counts the elements of the innermost list from 0. `sender` is 0 for the client.
   */
  | { readonly op: "packetSize" | "here" | "rest" | "index" | "sender" }
  /** The integer at an offset of the message; 0 if it is not all there, which `isChecked` rules out. */
  | { readonly op: "peek"; readonly at: Expression; readonly type: IntegerType; readonly isChecked?: boolean }
  /** 0 until a message has set it. */
  | { readonly op: "remembered"; readonly name: string; readonly key?: Expression }
  /** The field of this path in the innermost message around this one that has it, else 0. */
  | { readonly op: "carrier"; readonly path: string }
  /** `cast` changes only the kind, wrapping into 64 bits. `bitCount` counts within 64 bits. */
  | { readonly op: "!" | "cast" | "bitCount"; readonly operand: Expression }
  | {
      readonly op: Arithmetic | Comparison | "&&" | "||" | "startsWith";
      readonly left: Expression;
      readonly right: Expression;
    }
  | { readonly op: "?"; readonly condition: Expression; readonly left: Expression; readonly right: Expression };

/** `range` means something only for whole numbers. */
export type Expression = Node & { readonly kind: Kind; readonly range: Range };

export const isWide = ({ kind }: Expression): boolean => kind === "int64" || kind === "uint64";

const OPERANDS = ["at", "key", "operand", "condition", "left", "right"] as const;
type Operands = Partial<Record<(typeof OPERANDS)[number], Expression>>;

export function operandsOf(expression: Expression): Expression[] {
  return OPERANDS.map((key) => (expression as Operands)[key]).filter((operand) => operand !== undefined);
}

/** The expression and all within it. */
export function nodesIn(expression: Expression): Expression[] {
  const nodes = [expression];
  // The loop also visits what it adds.
  for (const node of nodes) nodes.push(...operandsOf(node));
  return nodes;
}

export function fieldsIn(expression: Expression): Field[] {
  return nodesIn(expression).flatMap((node) => ("field" in node ? [node.field] : []));
}

/** The expression with each node replaced for which `replacement` gives another of the same value. */
export function replaced(
  expression: Expression,
  replacement: (node: Expression) => Expression | undefined,
): Expression {
  const operands = OPERANDS.flatMap((key) => {
    const operand = (expression as Operands)[key];
    return operand ? [[key, replaced(operand, replacement)]] : [];
  });
  return replacement(expression) ?? { ...expression, ...Object.fromEntries(operands) };
}

/** Whether it depends on bytes that reading has not reached, which an encoder has not written yet. */
export function looksAhead(expression: Expression): boolean {
  return nodesIn(expression).some(({ op }) => op === "rest" || op === "packetSize" || op === "peek");
}

/** Whether it depends on more than the message's own bytes. */
export function usesContext(expression: Expression): boolean {
  return nodesIn(expression).some(({ op }) => op === "sender" || op === "remembered" || op === "carrier");
}

/** The value of a whole number that the schema fixes. */
export function fixedValue(expression: Expression | undefined): number | undefined {
  return expression?.op === "constant" && expression.kind === "integer" ? Number(expression.value) : undefined;
}
