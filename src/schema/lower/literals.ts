// Values as they are written in a schema.

import { addressNumber } from "../addresses.js";
import type { Expression } from "../expression.js";
import type { Field, Value } from "../model.js";
import { type Charset, encodeText } from "../text.js";
import type { TerminatorSchema } from "../types.js";
import { constant, ExpressionError, isWhole, ofKind } from "./operations.js";

const WHOLE_NUMBER = /^(-?)(0x[\da-f]+|\d+)$/i;

function hexBytes(text: string): Uint8Array {
  const digits = text.replace(/[\s:]/g, "");
  if (!/^([\da-f]{2})*$/i.test(digits))
    throw new ExpressionError(`${JSON.stringify(text)} is not bytes; write them in hex, such as "ff 00"`);
  return Uint8Array.from(digits.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

function wholeNumber(literal: number | string, field: Field | undefined): Expression {
  if (typeof literal === "number") return constant(literal);
  const names = Object.entries(field?.enum ?? {});
  const named = names.find(([, name]) => name === literal);
  const [, minus, digits] = WHOLE_NUMBER.exec(named?.[0] ?? literal) ?? [];
  if (digits) return constant(minus ? -BigInt(digits) : BigInt(digits));
  const address = field?.shape === "address" ? addressNumber(literal) : Number.NaN;
  if (!Number.isNaN(address)) return constant(address);
  const wanted = field?.shape === "address" ? "an address" : ["a number", ...names.map(([, name]) => name)].join(", ");
  throw new ExpressionError(`${JSON.stringify(literal)} does not fit here; write ${wanted}`);
}

/** A literal in the terms of what it is compared with. */
export function literalFor(other: Expression, literal: number | string): Expression {
  if (other.kind === "text") return ofKind("text", { op: "constant", value: String(literal) });
  if (other.kind === "bytes") {
    if (typeof literal === "number") throw new ExpressionError('write bytes in hex and in quotes, such as "ff 00"');
    return ofKind("bytes", { op: "constant", value: hexBytes(literal) });
  }
  return wholeNumber(literal, other.op === "field" ? other.field : undefined);
}

/** A literal that a field can hold, as an expression and as the value that the encoder takes. */
export function fittingLiteral(field: Field, own: Expression, literal: number | string): [Expression, Value] {
  const expression = literalFor(own, literal);
  const [low, high] = field.range;
  if (isWhole(own) && (expression.range[0] < low || expression.range[0] > high))
    throw new ExpressionError(
      `${field.path} is ${field.schema.type ?? "computed"}; write a value from ${low} to ${high}`,
    );
  return [expression, field.shape === "address" ? literal : (expression as { value: Value }).value];
}

export function textBytes(text: string, charset: Charset): Uint8Array {
  try {
    return encodeText(text, charset);
  } catch (error) {
    throw new ExpressionError((error as Error).message);
  }
}

/** A number stands for one `unit`: a character, or an element of a list. */
export function terminatorBytes(
  terminator: TerminatorSchema,
  charset: Charset = "latin1",
  { size, isLittle }: { readonly size: number; readonly isLittle: boolean } = { size: 1, isLittle: true },
): Uint8Array {
  if (typeof terminator === "string") return textBytes(terminator, charset);
  if (typeof terminator !== "number") return Uint8Array.from(terminator);
  if (terminator >= 256 ** size || terminator < -(256 ** size) / 2)
    throw new ExpressionError(`${terminator} does not fit ${size * 8} bits; write a list of bytes, such as [13, 10]`);
  const bytes = Uint8Array.from({ length: size }, (_, n) => Number((BigInt(terminator) >> BigInt(8 * n)) & 0xffn));
  return isLittle ? bytes : bytes.reverse();
}
