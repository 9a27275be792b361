import jsep from "jsep";
import { SchemaError, type SchemaPath } from "../errors.js";
import { ARITHMETIC, COMPARISONS, type Expression } from "../expression.js";
import type { Field } from "../model.js";
import { literalFor } from "./literals.js";
import {
  arithmetic,
  asCondition,
  asInteger,
  asWhole,
  choice,
  compare,
  constant,
  ExpressionError,
  extreme,
  fieldValue,
  logical,
  ofKind,
  PACKET_SIZE,
  peek,
  REST,
  ranged,
  SENDER,
} from "./operations.js";
import { ANY_32_BITS, OFFSETS } from "./ranges.js";
import type { Scope } from "./scope.js";

const MAX_LENGTH = 1000;
const MAX_NODES = 2000;
/** The parser reads only decimal numbers. Text in quotes is matched so that it is stepped over. */
const TEXT_OR_HEX = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\b0x[0-9a-f]+\b/gi;
const PEEKS: Readonly<Record<string, number>> = { u8: 1, u16: 2, u32: 4 };
const ADVICE =
  "use only whole numbers, fractions, text, fields, operators, and bitCount, min, max, len, startsWith, u8, u16 and u32";

// Between comparisons (7) and shifts (8). In C they are below comparisons, which surprises everybody.
for (const [index, op] of ["|", "^", "&"].entries()) jsep.addBinaryOp(op, 7.25 + index / 4);

type Tree = jsep.CoreExpression;

function dottedName(node: Tree): string | undefined {
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression" || node.computed) return undefined;
  const parts = [node.object, node.property].map((part) => dottedName(part as Tree));
  return parts.includes(undefined) ? undefined : parts.join(".");
}

/** Runs `work`, and gives a mistake in a value or an expression its place in the schema. */
export function at<Result>(path: SchemaPath, work: () => Result, lead = ""): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof ExpressionError ? new SchemaError(path, lead + error.message) : error;
  }
}

/** The size of an expression in which one node can stand at several places, as the operands of `min` do. */
function printedSize(expression: Expression, budget: number): number {
  let size = 1;
  for (const operand of Object.values(expression)) {
    if (size <= budget && operand?.op) size += printedSize(operand, budget - size);
  }
  return size;
}

class Converter {
  constructor(
    private readonly scope: Scope,
    private readonly path: SchemaPath,
    private readonly here: Expression,
  ) {}

  convert(tree: jsep.Expression): Expression {
    const node = tree as Tree;
    const name = dottedName(node);
    if (name) return this.named(name);
    switch (node.type) {
      case "Literal":
        if (typeof node.value === "string") return ofKind("text", { op: "constant", value: node.value });
        if (/^\d+$/.test(node.raw)) return constant(BigInt(node.raw));
        if (Number.isFinite(node.value)) return ofKind("float", { op: "constant", value: node.value as number });
        break;
      case "MemberExpression": {
        const remembered = this.convert(node.object);
        if (remembered.op !== "remembered" || remembered.key || !node.computed) break;
        return { ...remembered, key: asInteger(this.convert(node.property)) };
      }
      case "UnaryExpression": {
        const operand = this.convert(node.argument);
        if (node.operator === "!") return ofKind("condition", { op: "!", operand: asCondition(operand) });
        if (node.operator === "-") return arithmetic("-", constant(0), operand);
        if (node.operator === "~") return arithmetic("-", constant(-1), asWhole(operand));
        break;
      }
      case "BinaryExpression":
        return this.binary(node);
      case "ConditionalExpression":
        return choice(this.convert(node.test), this.convert(node.consequent), this.convert(node.alternate));
      case "CallExpression":
        return this.call(dottedName(node.callee as Tree) ?? "", node.arguments);
    }
    throw new ExpressionError(ADVICE);
  }

  /** A field hides a built-in name, so that new names leave the meaning of a schema as it was. */
  private named(name: string): Expression {
    const { scope } = this;
    if (!scope.find(name)) {
      const [owner, ...members] = name.split(".");
      const member = members.join(".");
      if (owner === "remembered" && member) return ranged(ANY_32_BITS, scope.owner.remembered(member, this.path));
      if (owner === "carrier" && member) return ranged(ANY_32_BITS, scope.owner.carried(member));
      if (name === "index" && scope.isInList) return ranged(OFFSETS, { op: "index" });
      const builtIn = new Map(Object.entries({ packetSize: PACKET_SIZE, rest: REST, here: this.here, sender: SENDER }));
      if (builtIn.has(name)) return builtIn.get(name) as Expression;
    }
    return fieldValue(scope.single(name, this.path));
  }

  /**
   * Converts both sides of a comparison. Quoted text takes its meaning from the other side: an enum name, a role, an
   * address or hex bytes.
   */
  private operands(trees: readonly jsep.Expression[]): Expression[] {
    const both = trees.map((tree) => this.convert(tree));
    return both.map((operand, index) => {
      const other = both[1 - index];
      if (operand.op !== "constant" || typeof operand.value !== "string") return operand;
      return other.op === "sender"
        ? constant(this.scope.owner.senderNamed(operand.value, this.path))
        : literalFor(other, operand.value);
    });
  }

  private binary({ operator, left, right }: jsep.BinaryExpression): Expression {
    const comparison = COMPARISONS.find((op) => op === operator);
    if (comparison) return compare(comparison, ...(this.operands([left, right]) as [Expression, Expression]));
    if (operator === "&&" || operator === "||") return logical(operator, this.convert(left), this.convert(right));
    const op = ARITHMETIC.find((each) => each === operator);
    if (!op) throw new ExpressionError(`there is no operator ${operator}; write one of ${ARITHMETIC.join(" ")} == !=`);
    return arithmetic(op, this.convert(left), this.convert(right));
  }

  private call(name: string, trees: readonly jsep.Expression[]): Expression {
    const [first, second] = trees;
    if (trees.length === 2 && (name === "min" || name === "max"))
      return extreme(name, this.convert(first), this.convert(second));
    if (trees.length === 2 && name === "startsWith") {
      const [left, right] = this.operands(trees);
      if (left.kind !== right.kind || !["text", "bytes"].includes(left.kind))
        throw new ExpressionError('startsWith takes text or bytes, such as startsWith(command, "get")');
      return ofKind("condition", { op: name, left, right });
    }
    if (trees.length !== 1) throw new ExpressionError(ADVICE);
    if (name === "bitCount") return ranged([0n, 64n], { op: name, operand: asWhole(this.convert(first)) });
    if (name === "len") return ranged(OFFSETS, { op: "length", field: this.measured(first) });
    if (!Object.hasOwn(PEEKS, name)) throw new ExpressionError(ADVICE);
    const { isLittle } = this.scope.owner;
    return peek(asInteger(this.convert(first)), { kind: "integer", size: PEEKS[name], isSigned: false, isLittle });
  }

  private measured(tree: jsep.Expression): Field {
    const chain = this.scope.find(dottedName(tree as Tree) ?? "") ?? [];
    const field = chain.at(-1);
    const hasLength = field?.isList || field?.shape === "text" || field?.shape === "bytes";
    if (hasLength && !chain.slice(0, -1).some(({ isList }) => isList)) return field;
    throw new ExpressionError("len takes the name of an earlier list, text or bytes");
  }
}

/** `finish` checks or converts the result's kind. `here` is the value of that name. */
export function parseExpression(
  source: string | number,
  scope: Scope,
  path: SchemaPath,
  here: Expression,
  finish: (expression: Expression) => Expression,
): Expression {
  const text = String(source);
  const parse = (): jsep.Expression => {
    if (text.length > MAX_LENGTH) throw new ExpressionError(`an expression has at most ${MAX_LENGTH} characters`);
    try {
      return jsep(text.replace(TEXT_OR_HEX, (token) => (token[0] === "0" ? String(BigInt(token)) : token)));
    } catch (error) {
      throw new ExpressionError((error as Error).message);
    }
  };
  const convert = (): Expression => {
    const expression = finish(new Converter(scope, path, here).convert(parse()));
    if (printedSize(expression, MAX_NODES) <= MAX_NODES) return expression;
    throw new ExpressionError("this is too deeply nested; give a part of it a computed field of its own");
  };
  return at(path, convert, `in ${JSON.stringify(text.slice(0, 80))}: `);
}
