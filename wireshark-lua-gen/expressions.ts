// The schema's expressions as Lua. They use the variables that `steps.ts` describes.
import {
  type Arithmetic,
  type Comparison,
  type Expression,
  type Kind,
  operandsOf,
  replaced,
} from "../src/schema/expression.js";
import { memoize } from "../src/schema/memoize.js";
import type { Field } from "../src/schema/model.js";
import type { IntegerType } from "../src/schema/steps.js";
import { toLua } from "./lua-value.js";

type Binary = Extract<Expression, { left: Expression }>;

/** The runtime's functions for the operators that Lua lacks, or defines otherwise. */
const FUNCTIONS: Partial<Record<Arithmetic, string>> = {
  "/": "divide",
  "%": "remainder",
  "&": "band",
  "|": "bor",
  "^": "bxor",
  "<<": "shift_left",
  ">>": "shift_right",
};
/** Lua refuses code that is nested 200 deep, and the blocks around an expression count too. */
const MAX_DEPTH = 16;
const FAST_SIZES = [1, 2, 4];

/** Lua 5.2 has no integers of 64 bits, so both kinds are Wireshark's UInt64, in two's complement. */
const isWide = (kind: Kind): kind is "int64" | "uint64" => kind === "int64" || kind === "uint64";

/** A field's number in `F` and in `v`. Under its negative, `v` holds the length of a list. */
export const keyOf = ({ id }: Field): number => id + 1;
export const entryOf = (field: Field): string => `F[${keyOf(field)}]`;
export const variableOf = (field: Field): string => `v[${keyOf(field)}]`;
export const countOf = (field: Field): string => `v[${-keyOf(field)}]`;

export function bitsCode(
  position: string,
  count: number,
  isSigned: boolean,
  isLittle: boolean,
  asWide: boolean,
): string {
  return `read.${asWide ? "wide_bits" : "bits"}(data, ${position}, ${count}, ${isLittle}${isSigned ? ", true" : ""})`;
}

export function integerCode(at: string, { size, isSigned, isLittle }: IntegerType, asWide: boolean): string {
  if (!FAST_SIZES.includes(size)) return bitsCode(`(${at}) * 8`, 8 * size, isSigned, isLittle, asWide);
  return `read.${isSigned ? "i" : "u"}${8 * size}${isLittle && size > 1 ? "le" : ""}(data, ${at})`;
}

function constantCode(value: number | bigint | boolean | string | Uint8Array, kind: Kind): string {
  if (isWide(kind)) {
    const bits = BigInt.asUintN(64, BigInt(value as bigint));
    return `UInt64.new(${bits & 0xffffffffn}, ${bits >> 32n})`;
  }
  if (typeof value !== "number" && typeof value !== "bigint") return toLua(value);
  const number = Number(value);
  if (!Number.isFinite(number)) return `(${Math.sign(number) || 0} / 0)`;
  const digits = kind === "float" && /^-?\d+$/.test(String(number)) ? `${number}.0` : String(number);
  return number < 0 ? `(${digits})` : digits;
}

function absentValue(kind: Kind): string {
  if (kind === "text" || kind === "bytes") return '""';
  return isWide(kind) ? "wide.ZERO" : constantCode(0, kind);
}

function lengthCode(field: Field): string {
  if (field.isList) return `(${countOf(field)} or 0)`;
  return field.shape === "text" ? `text.length(${variableOf(field)} or "")` : `#(${variableOf(field)} or "")`;
}

function peekCode({ at, type, isChecked, kind }: Extract<Expression, { op: "peek" }>): string {
  const offset = converted(at, "integer");
  const value = integerCode(offset === "0" ? "start" : `start + ${offset}`, type, isWide(kind));
  return isChecked
    ? value
    : `(number.within(${offset}, stop - start - ${type.size}) and ${value} or ${absentValue(kind)})`;
}

/** The expression's value as another kind. */
export function converted(expression: Expression, kind: Kind): string {
  const code = expressionCode(expression);
  const from = expression.kind;
  if (from === kind || (isWide(from) && isWide(kind))) return code;
  if (kind === "condition") return `(${code} ~= ${absentValue(from)})`;
  const plain = from === "condition" ? `(${code} and 1 or 0)` : isWide(from) ? `${from}.to_number(${code})` : code;
  if (isWide(kind)) return `wide.from_number(${plain})`;
  return kind === "float" ? `(${plain} + 0.0)` : plain;
}

function arithmeticCode({ left, right, kind, range }: Binary, op: Arithmetic): string {
  const operands = [expressionCode(left), expressionCode(right)];
  const name = kind === "float" ? op === "%" && "float_remainder" : FUNCTIONS[op];
  if (!name) return `(${operands.join(` ${op} `)})`;
  const call = `${isWide(kind) ? kind : "number"}.${name}(${operands.join(", ")})`;
  // Wireshark's bit functions give a signed number.
  return kind === "integer" && "&|^".includes(op) && range[0] >= 0n ? `(${call} % 4294967296)` : call;
}

function comparisonCode({ left, right }: Binary, op: Comparison): string {
  const operator = op === "!=" ? "~=" : op;
  if (!isWide(left.kind) && !isWide(right.kind))
    return `(${expressionCode(left)} ${operator} ${expressionCode(right)})`;
  const sides = [left, right].map((side) => `${expressionCode(side)}, ${side.kind === "int64"}`);
  return `(wide.compare(${sides.join(", ")}) ${operator} 0)`;
}

/** The expression, with the name of a local variable that holds its value already. */
export const named = (expression: Expression, local: string): Expression => Object.assign({ local }, expression);

const depthOf: (expression: Expression) => number = memoize((expression) =>
  "local" in expression ? 0 : 1 + Math.max(0, ...operandsOf(expression).map(depthOf)),
);

/** Works out the deepest parts first, each in a statement of its own. No expression has an effect, so that is safe. */
function inStages(whole: Expression): string {
  const stages: string[] = [];
  let rest = whole;
  while (depthOf(rest) > MAX_DEPTH) {
    rest = replaced(rest, (node) => {
      if (depthOf(node) !== MAX_DEPTH) return undefined;
      const local = `stage[${stages.length + 1}]`;
      stages.push(`${local} = ${expressionCode(node)};`);
      return named(node, local);
    });
  }
  return `(function() local stage = {} ${stages.join(" ")} return ${expressionCode(rest)} end)()`;
}

export function expressionCode(expression: Expression): string {
  if ("local" in expression) return expression.local as string;
  if (depthOf(expression) > MAX_DEPTH) return inStages(expression);
  const { kind } = expression;
  switch (expression.op) {
    case "constant":
      return constantCode(expression.value, kind);
    case "field":
      return `(${variableOf(expression.field)} or ${absentValue(kind)})`;
    case "length":
      return lengthCode(expression.field);
    case "packetSize":
      return "(stop - start)";
    case "here":
      return "(at - start)";
    case "rest":
      return "(limit - at)";
    case "index":
      return "index";
    case "sender":
      return "context.sender(m)";
    case "peek":
      return peekCode(expression);
    case "remembered": {
      const key = expression.key ? `, ${converted(expression.key, "integer")}` : "";
      return `context.remembered(m, ${toLua(expression.name)}${key})`;
    }
    case "carrier":
      return `context.carried(m, ${toLua(expression.path)})`;
    case "!":
      return `(not ${converted(expression.operand, "condition")})`;
    case "cast":
      return converted(expression.operand, kind);
    case "bitCount":
      return `wide.bit_count(${converted(expression.operand, "uint64")})`;
    case "&&":
    case "||": {
      const operands = [expression.left, expression.right].map((operand) => converted(operand, "condition"));
      return `(${operands.join(expression.op === "&&" ? " and " : " or ")})`;
    }
    case "startsWith":
      return `text.starts_with(${expressionCode(expression.left)}, ${expressionCode(expression.right)})`;
    case "?": {
      const [condition, left, right] = [expression.condition, expression.left, expression.right].map(expressionCode);
      return kind === "condition"
        ? `number.choose(${condition}, ${left}, ${right})`
        : `(${condition} and ${left} or ${right})`;
    }
    case "==":
    case "!=":
    case "<":
    case "<=":
    case ">":
    case ">=":
      return comparisonCode(expression, expression.op);
    default:
      return arithmeticCode(expression, expression.op);
  }
}
