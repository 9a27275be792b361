// Builds expressions, giving each node its kind and range. What is constant is worked out at once.
import type { Arithmetic, Comparison, Expression, Kind, Node, Range } from "../expression.js";
import type { Field, Shape } from "../model.js";
import type { IntegerType } from "../steps.js";
import { isWithin, kindFor, NO_RANGE, OFFSETS, rangeOf, rangeOfBits, spanOf } from "./ranges.js";

/** A mistake in an expression. Whoever parses it adds the place. */
export class ExpressionError extends Error {}

export const isWhole = ({ kind }: Expression): boolean => kind === "integer" || kind === "int64" || kind === "uint64";

export function ofKind(kind: Kind, node: Node): Expression {
  return { ...node, kind, range: NO_RANGE };
}

/** A whole number that `range` holds. */
export function ranged(range: Range, node: Node): Expression {
  return { ...node, kind: kindFor(range) as Kind, range };
}

export function constant(value: number | bigint): Expression {
  const range: Range = [BigInt(value), BigInt(value)];
  if (!kindFor(range)) throw new ExpressionError(`${value} does not fit 64 bits`);
  return ranged(range, { op: "constant", value: kindFor(range) === "integer" ? Number(value) : range[0] });
}

export const TRUE = ofKind("condition", { op: "constant", value: true });
export const HERE = ranged(OFFSETS, { op: "here" });
export const REST = ranged(OFFSETS, { op: "rest" });
export const PACKET_SIZE = ranged(OFFSETS, { op: "packetSize" });
export const SENDER = ranged([0n, 1n], { op: "sender" });

export function peek(at: Expression, type: IntegerType, isChecked?: boolean): Expression {
  return ranged(rangeOfBits(8 * type.size, type.isSigned), { op: "peek", at, type, isChecked });
}

export function fieldValue(field: Field): Expression {
  const node = { op: "field", field } as const;
  if (field.shape === "float" || field.shape === "text" || field.shape === "bytes") return ofKind(field.shape, node);
  return ranged(spanOf(0n, ...field.range), node);
}

export function shapeOf({ kind }: Expression): Shape {
  return kind === "int64" || kind === "uint64" ? "bigint" : kind === "condition" ? "integer" : kind;
}

export function asNumber(operand: Expression): Expression {
  if (operand.kind === "condition") return choice(operand, constant(1), constant(0));
  if (operand.kind === "float" || isWhole(operand)) return operand;
  throw new ExpressionError(`${operand.kind} stands where a number belongs; compare it with ==, or use len()`);
}

export function asWhole(operand: Expression): Expression {
  const number = asNumber(operand);
  if (!isWhole(number)) throw new ExpressionError("a fraction stands where a whole number belongs");
  return number;
}

/** For a size or a count. One that is too large for a double is also too large for any message. */
export function asInteger(operand: Expression): Expression {
  const [whole, limit] = [asWhole(operand), constant(2 ** 52)];
  if (whole.kind === "integer") return whole;
  const clamped = extreme("max", extreme("min", whole, limit), constant(-(2 ** 52)));
  return ranged([-(2n ** 52n), 2n ** 52n], { op: "cast", operand: clamped });
}

export function asCondition(operand: Expression): Expression {
  return operand.kind === "condition" ? operand : compare("!=", asNumber(operand), constant(0));
}

function cast(operand: Expression, kind: Kind): Expression {
  return operand.kind === kind ? operand : { op: "cast", operand, kind, range: operand.range };
}

/** The kind in which an operation on whole numbers is done, and the range of what it then gives. */
function widen(exact: Range, operands: readonly Expression[]): [Kind, Range] {
  const all = spanOf(...exact, ...operands.flatMap(({ range }) => range));
  const fitting = kindFor(all);
  if (fitting) return [fitting, exact];
  const isUnsigned = all[0] >= 0n || operands.some(({ range }) => range[1] >= 2n ** 63n);
  return [isUnsigned ? "uint64" : "int64", rangeOfBits(64, !isUnsigned)];
}

function narrowed(node: Node, kind: Kind, range: Range): Expression {
  if (range[0] === range[1]) return constant(range[0]);
  return cast({ ...node, kind, range }, kindFor(range) as Kind);
}

export function arithmetic(op: Arithmetic, first: Expression, second: Expression): Expression {
  const isFractional = "+-*/".includes(op) && (first.kind === "float" || second.kind === "float");
  if (isFractional) {
    const [left, right] = [first, second].map((operand) => cast(asNumber(operand), "float"));
    return ofKind("float", { op, left, right });
  }
  const isShift = op === "<<" || op === ">>";
  const [left, right] = [asWhole(first), isShift ? asInteger(second) : asWhole(second)];
  if (right.op === "constant" && right.value === (op === "*" ? 1 : 0) && !"/%&".includes(op)) return left;
  const exact = rangeOf(op, left.range, right.range);
  if (exact[0] === exact[1] && kindFor(exact)) return constant(exact[0]);
  let [kind, range] = widen(exact, isShift ? [left] : [left, right]);
  // Wrapping an operand changes none of the bits that a mask keeps.
  if (op === "&" && kindFor(exact)) range = exact;
  const fits32Bits = [true, false].some((isSigned) => isWithin(range, rangeOfBits(32, isSigned)));
  if (kind === "integer" && "&|^".includes(op) && !fits32Bits) kind = "int64";
  return narrowed({ op, left: cast(left, kind), right: isShift ? right : cast(right, kind) }, kind, range);
}

export function compare(op: Comparison, left: Expression, right: Expression): Expression {
  if (left.kind !== right.kind || (left.kind !== "text" && left.kind !== "bytes"))
    return ofKind("condition", { op, left: asNumber(left), right: asNumber(right) });
  if (op !== "==" && op !== "!=") throw new ExpressionError(`${left.kind} can be compared only with == and !=`);
  return ofKind("condition", { op, left, right });
}

export function logical(op: "&&" | "||", left: Expression, right: Expression): Expression {
  return ofKind("condition", { op, left: asCondition(left), right: asCondition(right) });
}

export function choice(test: Expression, first: Expression, second: Expression): Expression {
  const condition = asCondition(test);
  if (first.kind === second.kind && !isWhole(first))
    return ofKind(first.kind, { op: "?", condition, left: first, right: second });
  const operands = [asNumber(first), asNumber(second)];
  const [kind, range]: [Kind, Range] = operands.every(isWhole)
    ? widen(spanOf(...operands.flatMap((operand) => operand.range)), operands)
    : ["float", NO_RANGE];
  const [left, right] = operands.map((operand) => cast(operand, kind));
  return { op: "?", condition, left, right, kind, range };
}

export function extreme(name: "min" | "max", left: Expression, right: Expression): Expression {
  return choice(compare(name === "min" ? "<" : ">", left, right), left, right);
}
