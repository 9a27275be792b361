import jsep from "jsep";
import { SchemaError, type SchemaPath } from "./errors.js";
import { BINARY_OPERATORS, type Expression, type Field } from "./model.js";

const MAX_LENGTH = 1000;
// The parser reads only decimal numbers.
const HEX_NUMBER = /\b0x[0-9a-f]+\b/gi;

type Kind = "number" | "condition";

function kindOf({ op }: Expression): Kind {
  return ["number", "field", "packetSize", "+", "-", "*", "/", "%"].includes(op) ? "number" : "condition";
}

function dottedName(node: jsep.CoreExpression): string | undefined {
  if (node.type === "Identifier") return node.name;
  if (node.type !== "MemberExpression" || node.computed) return undefined;
  const parts = [node.object, node.property].map((part) => dottedName(part as jsep.CoreExpression));
  return parts.includes(undefined) ? undefined : parts.join(".");
}

export function parseExpression(
  text: string,
  kind: Kind,
  path: SchemaPath,
  lookUp: (name: string) => Expression,
): Expression {
  const fail = (problem: string): never => {
    throw new SchemaError(path, `in ${JSON.stringify(text.slice(0, 80))}: ${problem}`);
  };
  const convert = (node: jsep.Expression, wanted: Kind): Expression => {
    const expression = convertNode(node as jsep.CoreExpression);
    if (kindOf(expression) === wanted) return expression;
    return fail(
      wanted === "number" ? "a comparison stands where a number belongs" : "write a comparison, such as x != 0",
    );
  };
  const convertNode = (node: jsep.CoreExpression): Expression => {
    const name = dottedName(node);
    if (name) return lookUp(name);
    if (node.type === "Literal" && Number.isSafeInteger(node.value)) return { op: "number", value: Number(node.value) };
    if (node.type === "UnaryExpression" && node.operator === "!") {
      return { op: "!", operand: convert(node.argument, "condition") };
    }
    if (node.type === "UnaryExpression" && node.operator === "-") {
      return { op: "-", left: { op: "number", value: 0 }, right: convert(node.argument, "number") };
    }
    const op = node.type === "BinaryExpression" && BINARY_OPERATORS.find((each) => each === node.operator);
    if (!op) return fail(`use only whole numbers, fields, brackets, ! and ${BINARY_OPERATORS.join(" ")}`);
    const operands = op === "&&" || op === "||" ? "condition" : "number";
    const [left, right] = [convert(node.left, operands), convert(node.right, operands)];
    if ((op === "/" || op === "%") && !(right.op === "number" && right.value > 0)) {
      fail(`${op} takes a fixed number above 0 on its right`);
    }
    return { op, left, right };
  };

  if (text.length > MAX_LENGTH) fail(`an expression has at most ${MAX_LENGTH} characters`);
  let tree: jsep.Expression;
  try {
    tree = jsep(text.replace(HEX_NUMBER, (hex) => String(Number(hex))));
  } catch (error) {
    return fail((error as Error).message);
  }
  return convert(tree, kind);
}

export function fieldsIn(expression: Expression): Field[] {
  if (expression.op === "number" || expression.op === "packetSize") return [];
  if (expression.op === "field") return [expression.field];
  return expression.op === "!" ? fieldsIn(expression.operand) : [expression.left, expression.right].flatMap(fieldsIn);
}

/** How many bytes of a message it takes to evaluate expressions over fields at fixed places. */
export function bytesNeeded(expressions: readonly Expression[]): number {
  return Math.max(0, ...expressions.flatMap(fieldsIn).map((field) => (field.offset ?? 0) + (field.width ?? 0)));
}

export function toJavaScript(expression: Expression, read: (field: Field) => string): string {
  if (expression.op === "number") return `(${Number(expression.value)})`;
  if (expression.op === "packetSize") return "(e - s)";
  if (expression.op === "field") return read(expression.field);
  if (expression.op === "!") return `!${toJavaScript(expression.operand, read)}`;
  const [left, right] = [toJavaScript(expression.left, read), toJavaScript(expression.right, read)];
  // Division rounds down, and the remainder is never negative.
  if (expression.op === "/") return `Math.floor(${left} / ${right})`;
  if (expression.op === "%") return `((${left} % ${right} + ${right}) % ${right})`;
  return `(${left} ${expression.op} ${right})`;
}
