// The schema's expressions as Lua functions.
import { bytesNeeded, fieldsIn } from "../src/schema/expression.js";
import { type Expression, type Field, shiftOf } from "../src/schema/model.js";
import { Code, isIdentifier, toLua } from "./lua-value.js";

/** Lua allows a function 200. */
const MAX_LOCALS = 50;
const OPERATORS: Partial<Record<Expression["op"], string>> = { "&&": "and", "||": "or", "!=": "~=" };

export function bitsOf(mask: number): { shift: number; bits: number } {
  return { shift: shiftOf(mask), bits: 32 - Math.clz32(mask) - shiftOf(mask) };
}

export function isLittle({ littleEndian, width = 0, type }: Field): boolean {
  return littleEndian && width > 1 && /^[uif]\d/.test(type);
}

function source(expression: Expression, read: (field: Field) => string, parent?: Expression["op"]): string {
  const { op } = expression;
  if (op === "number") return String(Number(expression.value));
  if (op === "packetSize") return "size";
  if (op === "field") return read(expression.field);
  if (op === "!") return `not ${source(expression.operand, read, op)}`;
  const [left, right] = [source(expression.left, read, op), source(expression.right, read, op === "-" ? "*" : op)];
  if (op === "/") return `math.floor(${left} / ${right})`;
  const text = `${left} ${OPERATORS[op] ?? op} ${right}`;
  const isLogic = (each: Expression["op"]): boolean => each === "&&" || each === "||";
  const bindsTighter = parent === undefined || (isLogic(parent) && (op === parent || !isLogic(op)));
  return bindsTighter ? text : `(${text})`;
}

function fixedRead(field: Field): string {
  const value = `read.${field.type}${isLittle(field) ? "le" : ""}(data, at + ${field.offset})`;
  return field.mask === undefined ? value : `read.bits(${value}, ${Object.values(bitsOf(field.mask)).join(", ")})`;
}

function luaFunction(parameters: readonly string[], result: string): Code {
  const used = parameters.slice(0, parameters.findLastIndex((name) => new RegExp(`\\b${name}\\b`).test(result)) + 1);
  const names = used.map((name) => (new RegExp(`\\b${name}\\b`).test(result) ? name : "_"));
  const head = `function(${names.join(", ")})`;
  return new Code(
    result.length < 60 && !result.includes("\n") ? `${head} return ${result} end` : `${head}\n  return ${result}\nend`,
  );
}

/** `function(data, at)`: a number from fields at fixed places. */
export function fixedValue(expression: Expression): Code {
  return luaFunction(["data", "at"], source(expression, fixedRead));
}

/** `function(data, at, size)`: whether there are enough bytes for all the conditions, and they hold. */
export function allHold(conditions: readonly Expression[], minimumSize = 0): Code {
  const size = Math.max(minimumSize, bytesNeeded(conditions));
  const reads = conditions.flatMap(fieldsIn).map(fixedRead);
  // A read costs more than all the comparisons, so none is made twice.
  const shared = [...new Set(reads.filter((read, n) => reads.indexOf(read) < n))].slice(0, MAX_LOCALS);
  const localOf = (field: Field): number => shared.indexOf(fixedRead(field)) + 1;
  const tests = conditions.map((condition) =>
    source(condition, (field) => (localOf(field) ? `v${localOf(field)}` : fixedRead(field)), "&&"),
  );
  // The tests before the first shared read can fail without paying for it.
  const first = conditions.findIndex((condition) => fieldsIn(condition).some(localOf));
  if (first < 0) return luaFunction(["data", "at", "size"], [`size >= ${size}`, ...tests].join("\n    and "));
  const fails = first === 0 ? `size < ${size}` : `not (size >= ${size} and ${tests.slice(0, first).join(" and ")})`;
  const lines = [
    `if ${fails} then return false end`,
    ...shared.map((read, n) => `local v${n + 1} = ${read}`),
    `return ${tests.slice(first).join("\n    and ")}`,
  ];
  return new Code(`function(data, at, size)\n  ${lines.join("\n  ")}\nend`);
}

/** `function(data, at, size)`: whether one of the lists of conditions holds. */
export function anyHolds(choices: readonly (readonly Expression[])[]): Code {
  const tests = choices.map(
    (all) => `(size >= ${bytesNeeded(all)} and ${all.map((each) => source(each, fixedRead, "&&")).join(" and ")})`,
  );
  return luaFunction(["data", "at", "size"], tests.join("\n    or ") || "false");
}

/** `function(values)`: a value from the fields read so far. One that is absent counts as 0. */
export function fromValues(expression: Expression): Code {
  const read = ({ path }: Field): string => `(values${isIdentifier(path) ? `.${path}` : `[${toLua(path)}]`} or 0)`;
  return luaFunction(["values"], source(expression, read));
}
