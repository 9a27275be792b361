// Prints expressions as JavaScript. The message is `b[s .. e]`, steps are at `p` and stop at `end`, and `c` is the context.
import { type Arithmetic, type Expression, fixedValue, isWide } from "../expression.js";
import { isWithin, rangeOfBits } from "../lower/ranges.js";
import type { Field } from "../model.js";
import type { IntegerType } from "../steps.js";

export const variable = (field: Field): string => `v${field.id}`;

const wrapped = ({ kind }: Expression, code: string): string =>
  `BigInt.${kind === "int64" ? "asIntN" : "asUintN"}(64, ${code})`;

export function integerCode({ size, isSigned, isLittle }: IntegerType, at: string): string {
  if (size > 4) {
    const high = integerCode({ kind: "integer", size: size - 4, isSigned, isLittle }, isLittle ? `${at} + 4` : at);
    const low = integerCode(
      { kind: "integer", size: 4, isSigned: false, isLittle },
      isLittle ? at : `${at} + ${size - 4}`,
    );
    return size > 6 ? `(BigInt(${high}) << 32n | BigInt(${low}))` : `(${high} * 0x100000000 + ${low})`;
  }
  const bytes = Array.from({ length: size }, (_, n) => `b[${at} + ${n}] << ${8 * (isLittle ? n : size - 1 - n)}`);
  const spare = 32 - 8 * size;
  return isSigned ? `((${bytes.join(" | ")}) << ${spare} >> ${spare})` : `((${bytes.join(" | ")}) >>> 0)`;
}

/** Keeps the objects that printed code refers to, so that no text of a schema becomes source. */
export class Constants {
  readonly values: unknown[] = [];

  code(value: unknown): string {
    const index = this.values.indexOf(value);
    return `C[${index < 0 ? this.values.push(value) - 1 : index}]`;
  }
}

export class ExpressionCode {
  constructor(
    private readonly carrierPaths: readonly string[],
    private readonly constants: Constants,
  ) {}

  of(expression: Expression): string {
    switch (expression.op) {
      case "constant": {
        const { value } = expression;
        if (typeof value === "bigint") return `(${value}n)`;
        return typeof value === "number" || typeof value === "boolean" ? `(${value})` : this.constants.code(value);
      }
      case "field": {
        const name = variable(expression.field);
        if (expression.field.shape === "address") return `(${name} === undefined ? 0 : addressNumber(${name}))`;
        const absent = { text: '""', bytes: "NO_BYTES", int64: "0n", uint64: "0n" }[expression.kind as string];
        return `(${name} ?? ${absent ?? 0})`;
      }
      case "length": {
        const { field } = expression;
        return field.shape === "text" && !field.isList
          ? `[...${variable(field)} ?? ""].length`
          : `(${variable(field)}?.length ?? 0)`;
      }
      case "packetSize":
        return "(e - s)";
      case "here":
        return "(p - s)";
      case "rest":
        return "(end - p)";
      case "index":
        return "index";
      case "sender":
        return "c.sender";
      case "peek": {
        const { type, isChecked } = expression;
        const at = this.of(expression.at);
        const value = integerCode(type, `s + ${at}`);
        return isChecked ? value : `(${at} >= 0 && ${at} + ${type.size} <= e - s ? ${value} : 0)`;
      }
      case "remembered": {
        const name = this.constants.code(expression.name);
        return `(c.remembered.get(${expression.key ? `keyedName(${name}, ${this.of(expression.key)})` : name}) ?? 0)`;
      }
      case "carrier":
        return `(c.carried[${this.carrierPaths.indexOf(expression.path)}] ?? 0)`;
      case "!":
        return `!${this.of(expression.operand)}`;
      case "cast": {
        const operand = this.of(expression.operand);
        return isWide(expression) ? wrapped(expression, `BigInt(${operand})`) : `Number(${operand})`;
      }
      case "bitCount":
        return `bitCount(${this.of(expression.operand)})`;
      case "?":
        return `(${this.of(expression.condition)} ? ${this.of(expression.left)} : ${this.of(expression.right)})`;
      case "startsWith":
        return `startsWith(${this.of(expression.left)}, ${this.of(expression.right)})`;
      case "==":
      case "!=":
      case "<":
      case "<=":
      case ">":
      case ">=":
      case "&&":
      case "||": {
        const [left, right] = [this.of(expression.left), this.of(expression.right)];
        if (expression.left.kind !== "bytes") return `(${left} ${expression.op} ${right})`;
        return `(sameBytes(${left}, ${right}) ${expression.op} true)`;
      }
      default:
        return this.arithmetic(expression, expression.op, expression.left, expression.right);
    }
  }

  private arithmetic(result: Expression, op: Arithmetic, first: Expression, second: Expression): string {
    const [left, right] = [this.of(first), this.of(second)];
    if (result.kind === "float") return `(${left} ${op} ${right})`;
    if (isWide(result)) {
      if (op === "/" || op === "%")
        return wrapped(result, `${op === "/" ? "floorDivide" : "modulo"}(${left}, ${right})`);
      return wrapped(result, `${left} ${op} ${op === "<<" || op === ">>" ? `shiftCount(BigInt(${right}))` : right}`);
    }
    const count = fixedValue(second);
    const isPlainShift =
      count !== undefined && count >= 0 && count < 32 && isWithin(first.range, rangeOfBits(32, false));
    // Adding 0 turns -0, which no integer is, into 0.
    switch (op) {
      case "+":
      case "-":
        return `(${left} ${op} ${right})`;
      case "*":
        return `(${left} * ${right} + 0)`;
      case "/":
        return `quotient(${left}, ${right})`;
      case "%":
        return `remainder(${left}, ${right})`;
      case "<<":
        return `(${left} * powerOf2(${right}))`;
      case ">>":
        return isPlainShift ? `(${left} >>> ${right})` : `quotient(${left}, powerOf2(${right}))`;
      default:
        return result.range[0] < 0n ? `(${left} ${op} ${right})` : `((${left} ${op} ${right}) >>> 0)`;
    }
  }
}
