// Lowers a field's `size` and `count`.
import { SchemaError, type SchemaPath } from "../errors.js";
import type { Expression } from "../expression.js";
import type { Extent, IntegerType } from "../steps.js";
import type { Charset } from "../text.js";
import type { ExtentSchema } from "../types.js";
import type { Cursor } from "./cursor.js";
import { scalarShape } from "./field-types.js";
import { terminatorBytes } from "./literals.js";
import { arithmetic, asInteger, constant, fieldValue, REST } from "./operations.js";
import { at } from "./parse-expression.js";

type Form = Exclude<ExtentSchema, number | string>;

export function formOf(extent: ExtentSchema, path: SchemaPath): Form {
  if (typeof extent !== "object") return {};
  const kinds = [extent.prefix, extent.until, extent.last].filter((each) => each !== undefined);
  const hasStrayKey = (extent.unit && !extent.prefix) || (extent.orEnd && extent.until === undefined);
  if (kinds.length !== 1 || hasStrayKey)
    throw new SchemaError(path, "write one of prefix (perhaps with unit), until (perhaps with orEnd) and last");
  return extent;
}

/** The number that an extent gives. A prefix is read here, into a hidden field called `prefixName`. */
export function lowerAmount(cursor: Cursor, extent: ExtentSchema, prefixName: string, path: SchemaPath): Expression {
  if (typeof extent !== "object") return extent === "rest" ? REST : cursor.parse(extent, path, asInteger);
  const { prefix, unit = 1 } = formOf(extent, path);
  if (!prefix) throw new SchemaError(path, "write a number, an expression, rest or { prefix: u8 } here");
  const schema = { type: prefix };
  const type = cursor.beginScalar(schema);
  if (!type || scalarShape(type) === "float" || scalarShape(type) === "address")
    throw new SchemaError([...path, "prefix"], "write an integer type, such as u8, u16 or varint");
  const field = cursor.setting.scope.hidden(prefixName, cursor.factsOf(type, schema));
  cursor.addScalar(field, type);
  return asInteger(arithmetic("*", fieldValue(field), constant(unit)));
}

export function lowerTerminator(
  { until = 0 }: Form,
  path: SchemaPath,
  charset?: Charset,
  unit?: Pick<IntegerType, "size" | "isLittle">,
): Uint8Array {
  return at([...path, "until"], () => terminatorBytes(until, charset, unit));
}

/** Reads any prefix, and moves on to the whole byte at which the value starts. */
export function lowerSize(
  cursor: Cursor,
  size: ExtentSchema,
  name: string,
  path: SchemaPath,
  charset?: Charset,
): Extent {
  const form = formOf(size, path);
  const unit = { size: charset?.startsWith("utf16") ? 2 : 1, isLittle: charset === "utf16le" };
  const extent: Extent =
    form.until === undefined
      ? { kind: "size", size: lowerAmount(cursor, size, `${name}Size`, path) }
      : {
          kind: "until",
          terminator: lowerTerminator(form, path, charset, unit),
          stride: unit.size,
          orEnd: form.orEnd ?? false,
        };
  cursor.align();
  return extent;
}

/** For `rest` and `rest - 4` as a count: the bytes that the list leaves. */
export function bytesLeftBy(count: Expression): Expression | undefined {
  if (count.op === "rest") return constant(0);
  if (count.op !== "-") return undefined;
  const earlier = bytesLeftBy(count.left);
  return earlier && arithmetic("+", earlier, count.right);
}
