// Tests of an operand: against a literal, a set, a pattern or another operand.
import type { CaptureEvent } from "../../engine/events.js";
import { cachedAddressBytes, compareAddresses } from "./addresses.js";
import { FilterError } from "./errors.js";
import { bytesOf, type Order, orderOf, textOf } from "./literals.js";
import { searchable } from "./operands.js";
import { type PatternEngine, patternTest } from "./patterns.js";
import { secondsOrder, type TimeContext, timeOrder } from "./times.js";
import type { Token } from "./tokens.js";
import { compareBytes, compareScalars, containsBytes, type Kind, listOf, type Operand } from "./values.js";

export type Filter = (event: CaptureEvent) => boolean;
/** Whether one of a field's values must pass a test, or all. A field can have several, as `ip.addr` has. */
export type Quantifier = "any" | "all";
export type Side = Operand | Token;
type Test = (value: never) => boolean;

export interface Relation {
  readonly holds: (order: number) => boolean;
  readonly quantifier: Quantifier;
}

export const RELATIONS: ReadonlyMap<string, Relation> = new Map<string, Relation>([
  ["==", { holds: (order) => order === 0, quantifier: "any" }],
  ["===", { holds: (order) => order === 0, quantifier: "all" }],
  ["!=", { holds: (order) => order !== 0, quantifier: "all" }],
  ["!==", { holds: (order) => order !== 0, quantifier: "any" }],
  ["<", { holds: (order) => order < 0, quantifier: "any" }],
  ["<=", { holds: (order) => order <= 0, quantifier: "any" }],
  [">", { holds: (order) => order > 0, quantifier: "any" }],
  [">=", { holds: (order) => order >= 0, quantifier: "any" }],
]);

const KIND_NAMES: Readonly<Record<Kind, string>> = {
  number: "a number",
  text: "text",
  bytes: "bytes",
  address: "an address",
  time: "a time",
  seconds: "a span of time",
  presence: "a field without a value",
};

export const isOperand = (side: Side): side is Operand => "read" in side;

/** A field that is absent fails every test. */
export function quantified({ read }: Operand, test: Test, quantifier: Quantifier = "any"): Filter {
  return (event) => {
    const values = read(event) as never;
    if (!Array.isArray(values)) return values !== undefined && test(values);
    const list: never[] = values;
    return quantifier === "all" ? list.length > 0 && list.every(test) : list.some(test);
  };
}

function pairwise(
  left: Operand,
  right: Operand,
  test: (a: never, b: never) => boolean,
  quantifier: Quantifier,
): Filter {
  const method = quantifier === "all" ? "every" : "some";
  return (event) => {
    const [lefts, rights] = [listOf(left.read(event)), listOf(right.read(event))] as never[][];
    return lefts.length > 0 && rights.length > 0 && lefts[method]((a) => rights[method]((b) => test(a, b)));
  };
}

function requireSameKind(left: Operand, right: Operand, { text, position }: Token): void {
  if (left.kind === right.kind && left.kind !== "presence") return;
  throw new FilterError(`${text} cannot compare ${KIND_NAMES[left.kind]} with ${KIND_NAMES[right.kind]}`, position);
}

function literalOrder(token: Token, operand: Operand, context: TimeContext): Order {
  if (operand.kind === "presence")
    throw new FilterError("this field has no value; write its name alone to test for it", token.position);
  if (operand.kind === "time") return timeOrder(token, context);
  return operand.kind === "seconds" ? secondsOrder(token, context) : orderOf(token, operand);
}

function comparerOf(kind: Kind): (a: never, b: never) => number {
  if (kind === "address") return (a, b) => compareAddresses(cachedAddressBytes(a), cachedAddressBytes(b));
  return kind === "bytes" ? compareBytes : compareScalars;
}

export function comparison(
  left: Operand,
  operator: Token,
  right: Side,
  { holds, quantifier }: Relation,
  context: TimeContext,
): Filter {
  if (!isOperand(right)) {
    const order = literalOrder(right, left, context);
    return quantified(left, (value) => holds(order(value)), quantifier);
  }
  requireSameKind(left, right, operator);
  const compare = comparerOf(left.kind);
  return pairwise(left, right, (a, b) => holds(compare(a, b)), quantifier);
}

export function membership(operand: Operand, ranges: readonly (readonly [Token, Token])[], context: TimeContext): Test {
  const orders = ranges.map((ends) => ends.map((token) => literalOrder(token, operand, context)));
  return (value) => orders.some(([low, high]) => low(value) >= 0 && high(value) <= 0);
}

function searched(operand: Operand, { text, position }: Token): Operand {
  const source = searchable(operand);
  if (source.kind === "text" || source.kind === "bytes") return source;
  throw new FilterError(`${text} works on text and bytes, not on ${KIND_NAMES[source.kind]}`, position);
}

const containsText = (text: string, wanted: string): boolean => wanted !== "" && text.includes(wanted);

export function containment(left: Operand, operator: Token, right: Side, quantifier: Quantifier = "any"): Filter {
  const source = searched(left, operator);
  const contains: (value: never, wanted: never) => boolean = source.kind === "text" ? containsText : containsBytes;
  if (isOperand(right)) {
    requireSameKind(source, searchable(right), operator);
    return pairwise(source, searchable(right), contains, quantifier);
  }
  const wanted = source.kind === "text" ? textOf(right, source) : bytesOf(right, source);
  return quantified(source, (value) => contains(value, wanted as never), quantifier);
}

export function matching(
  left: Operand,
  operator: Token,
  pattern: Token,
  engine: PatternEngine | undefined,
  quantifier?: Quantifier,
): Filter {
  if (!engine) throw new FilterError("matches is not available here", operator.position);
  return quantified(searched(left, operator), patternTest(pattern, engine), quantifier);
}
