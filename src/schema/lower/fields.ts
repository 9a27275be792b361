// Lowers a list of fields to steps.
import { SchemaError, type SchemaPath } from "../errors.js";
import { type Expression, fixedValue } from "../expression.js";
import type { Field } from "../model.js";
import { type Branch, fieldsSetBy, type Repeat, type SpanType, type Step } from "../steps.js";
import type { Charset } from "../text.js";
import type { ExtentSchema, FieldSchema } from "../types.js";
import type { Cursor } from "./cursor.js";
import { bytesLeftBy, formOf, lowerAmount, lowerSize, lowerTerminator } from "./extents.js";
import { checkKeys, type Expanded, expand } from "./field-types.js";
import { advanced, fixedSize, merged, sizeOf } from "./layout.js";
import { literalFor } from "./literals.js";
import { arithmetic, asCondition, asNumber, compare, constant, logical, REST, shapeOf, TRUE } from "./operations.js";
import { at } from "./parse-expression.js";
import { ANY_32_BITS } from "./ranges.js";
import { type Declare, enumOf, lowerScalar } from "./scalars.js";

const HAS_BYTES_LEFT = compare(">", REST, constant(0));
/** Takes what the members of a struct with a size leave of it. */
const LEFTOVER: FieldSchema = { name: "unclaimed", type: "bytes", size: "rest", optional: true };

export function lowerFields(cursor: Cursor, schemas: readonly FieldSchema[], path: SchemaPath): void {
  for (const [index, schema] of schemas.entries()) {
    cursor.countField([...path, index]);
    if (schema.switch === undefined) lowerField(cursor, schema, [...path, index]);
    else lowerSwitch(cursor, schema, [...path, index]);
  }
}

function lowerSwitch(
  cursor: Cursor,
  { switch: source = "", cases, doc, ...others }: FieldSchema,
  path: SchemaPath,
): void {
  const [stray] = Object.keys(others);
  if (stray) throw new SchemaError([...path, stray], `a switch has no ${stray}; put that in the fields of its cases`);
  if (!cases || Object.keys(cases).length === 0)
    throw new SchemaError(path, "a switch needs cases, such as cases: { 1: [{ name: x, type: u8 }] }");
  const { scope } = cursor.setting;
  const subject = cursor.parse(source, [...path, "switch"], (value) =>
    value.kind === "condition" ? asNumber(value) : value,
  );
  const [before, after] = [scope.taken, new Set(scope.taken)];
  const keys = Object.keys(cases).sort((a, b) => Number(a === "default") - Number(b === "default"));
  const lowered = keys.map((key) => {
    const casePath = [...path, "cases", key];
    const condition = key === "default" ? TRUE : at(casePath, () => compare("==", subject, literalFor(subject, key)));
    const inner = cursor.nested({ isAlways: false });
    scope.taken = new Set(before);
    lowerFields(inner, cases[key], casePath);
    for (const name of scope.taken) after.add(name);
    return { condition, inner };
  });
  scope.taken = after;
  const branches = lowered.map(({ condition, inner }): Branch => ({ condition, steps: inner.steps }));
  cursor.steps.push({
    op: "choice",
    branches,
    problem: cases.default ? undefined : `no case fits the value of ${source}`,
  });
  cursor.position = merged(lowered.map(({ inner }) => inner.position));
}

function lowerField(cursor: Cursor, written: FieldSchema, path: SchemaPath): void {
  const { scope, within } = cursor.setting;
  const expanded = expand(written, path, scope.owner.schema, within);
  checkKeys(expanded, path);
  const { schema, pathOf } = expanded;
  const conditions = [
    ...(schema.when === undefined ? [] : [cursor.parse(schema.when, pathOf("when"), asCondition)]),
    ...(schema.optional ? [HAS_BYTES_LEFT] : []),
  ];
  const own = conditions.length ? cursor.nested({ isAlways: false }) : cursor;
  const declare: Declare = (facts) => scope.declare(schema.name as string, facts, path);
  if (schema.count === undefined) lowerSingle(own, expanded, declare);
  else lowerList(own, schema.count, expanded, declare);
  if (own === cursor) return;
  const condition = conditions.reduce((all, each) => logical("&&", all, each));
  cursor.steps.push({ op: "choice", branches: [{ condition, steps: own.steps }] });
  cursor.position = merged([cursor.position, own.position]);
}

function lowerSingle(cursor: Cursor, expanded: Expanded, declare: Declare): void {
  const { schema, pathOf } = expanded;
  const scalar = cursor.beginScalar(schema);
  if (scalar) lowerScalar(cursor, scalar, expanded, declare);
  else if (schema.type === "struct") lowerRecord(cursor, expanded, declare);
  else if (schema.value === undefined) lowerSpan(cursor, expanded, declare);
  else {
    const value = cursor.parse(schema.value, pathOf("value"), (each) =>
      each.kind === "condition" ? asNumber(each) : each,
    );
    const [shape, { range }] = [shapeOf(value), value];
    const isWhole = shape === "integer" || shape === "bigint";
    if ((schema.enum && !isWhole) || (schema.hex && (!isWhole || range[0] < 0n)))
      throw new SchemaError(
        pathOf("value"),
        "enum is only for a whole number, and hex for one that cannot be negative",
      );
    const field = declare({ shape, range, enum: enumOf(cursor, schema, range, pathOf("enum")), schema });
    cursor.steps.push({ op: "compute", field, value });
  }
}

function charsetOf({ setting }: Cursor, { encoding = "latin1", endian }: FieldSchema): Charset {
  if (encoding !== "utf16") return encoding;
  return (endian ? endian === "little" : setting.scope.owner.isLittle) ? "utf16le" : "utf16be";
}

function lowerSpan(cursor: Cursor, { schema, pathOf }: Expanded, declare: Declare): void {
  const { name = "padding", size = 0, align } = schema;
  const kind = schema.type as SpanType["kind"];
  const charset = charsetOf(cursor, schema);
  let extent = lowerSize(cursor, size, name, pathOf("size"), charset);
  if (align)
    extent = { kind: "size", size: arithmetic("%", arithmetic("-", constant(0), cursor.here), constant(align)) };
  const fixed = extent.kind === "size" ? fixedValue(extent.size) : undefined;
  const width = fixed !== undefined && fixed >= 0 ? fixed : undefined;
  if (kind === "padding" && extent.kind === "until")
    throw new SchemaError(pathOf("size"), "padding has no terminator; write type: bytes");
  if (kind === "padding" && width === 0) return;
  const facts = { shape: kind === "text" ? kind : "bytes", width, offset: cursor.offset, schema } as const;
  const numeric = { shape: "integer", range: ANY_32_BITS } as const;
  const field =
    kind === "padding"
      ? cursor.setting.scope.hidden("padding", facts)
      : declare(
          kind === "decimal"
            ? { ...facts, ...numeric, enum: enumOf(cursor, schema, ANY_32_BITS, pathOf("enum")) }
            : facts,
        );
  const type: SpanType = kind === "text" ? { kind, charset, endsAtNul: typeof size === "number" } : { kind };
  cursor.addBytes({ op: "span", field, type, extent }, width);
}

function takesAllThatIsLeft(step: Step | undefined): boolean {
  if (step?.op === "span") return step.extent.kind === "size" && step.extent.size.op === "rest";
  return step?.op === "list" && step.repeat.kind === "fill" && fixedValue(step.repeat.leaves) === 0;
}

function lowerRecord(cursor: Cursor, { schema, pathOf, within }: Expanded, declare: Declare): void {
  const { name = "", bitOrder, fields = [] } = schema;
  const size = schema.size === undefined ? undefined : lowerAmount(cursor, schema.size, `${name}Size`, pathOf("size"));
  const takesWholeBytes = size !== undefined || bitOrder !== undefined;
  if (takesWholeBytes) cursor.align();
  const { offset, position } = cursor;
  const scope = cursor.setting.scope.inner(name);
  const fixed = fixedValue(size);
  const inner = cursor.nested({
    scope,
    within,
    isLowFirst: bitOrder ? bitOrder === "lowFirst" : cursor.setting.isLowFirst,
    isAlways: cursor.setting.isAlways && (size === undefined || fixed !== undefined),
  });
  lowerFields(inner, fields, pathOf("fields"));
  if (takesWholeBytes) inner.align();
  const ownSize = position.phase === 0 ? fixedSize(inner.steps) : undefined;
  if (fixed !== undefined && sizeOf(inner.steps)[0] > 8 * fixed)
    throw new SchemaError(pathOf("size"), `the fields of ${name} take more than ${fixed} bytes; write a larger size`);
  if (size && (fixed === undefined || fixed !== ownSize) && !takesAllThatIsLeft(inner.steps.at(-1)))
    lowerField(inner, LEFTOVER, pathOf("size"));
  const field = declare({ shape: "record", fields: scope.fields, width: size ? fixed : ownSize, offset, schema });
  const step: Step = { op: "record", field, steps: inner.steps, size };
  if (size) cursor.addBytes(step, fixed);
  else {
    cursor.steps.push(step);
    cursor.position = inner.position;
  }
}

/** Lowers an element so that its steps hold wherever in a byte the elements start. */
function lowerElement(cursor: Cursor, expanded: Expanded, declare: Declare): [Cursor, Field] {
  const { scope } = cursor.setting;
  const attempt = (phase: number | undefined): [Cursor, Field] => {
    const taken = new Set(scope.taken);
    const element = cursor.nested({ scope: scope.ofElement(), isAlways: false }, { bits: undefined, phase });
    let field: Field | undefined;
    lowerSingle(element, expanded, (facts) => {
      field = declare({ ...facts, isList: true });
      return field;
    });
    if (phase === undefined || element.position.phase === phase) return [element, field as Field];
    scope.taken = taken;
    return attempt(undefined);
  };
  return attempt(cursor.position.phase);
}

function lowerList(cursor: Cursor, count: ExtentSchema, expanded: Expanded, declare: Declare): void {
  const { schema, pathOf } = expanded;
  const path = pathOf("count");
  const form = formOf(count, path);
  if (form.orEnd) throw new SchemaError([...path, "orEnd"], "orEnd is only for a size; write count: rest, or last");
  const isCounted = form.until === undefined && form.last === undefined;
  const amount = isCounted ? lowerAmount(cursor, count, `${schema.name}Count`, path) : undefined;
  if (form.until !== undefined) cursor.align();
  const [element, field] = lowerElement(cursor, expanded, declare);
  const { steps } = element;
  const [least, most] = sizeOf(steps);

  let repeat: Repeat;
  if (amount) {
    const leaves = bytesLeftBy(amount);
    repeat = leaves ? { kind: "fill", leaves, bits: Math.min(8, least) } : { kind: "count", count: amount };
  } else if (form.last !== undefined) repeat = { kind: "last", condition: lowerLast(element, field, form.last, path) };
  else {
    if (element.position.phase !== 0)
      throw new SchemaError(path, "until needs elements of whole bytes; write last instead");
    const unit =
      steps[0].op === "scalar" && steps[0].field === field && steps[0].type.kind === "integer"
        ? steps[0].type
        : undefined;
    repeat = { kind: "until", terminator: lowerTerminator(form, path, undefined, unit) };
  }
  const times = repeat.kind === "count" ? fixedValue(repeat.count) : undefined;
  const endsAtTerminator = steps.some((step) => step.op === "span" && step.extent.kind === "until");
  if (
    least === 0 &&
    times === undefined &&
    !(endsAtTerminator && repeat.kind === "fill" && fixedValue(repeat.leaves) === 0)
  )
    throw new SchemaError(path, "each element of a list must take some bytes; give it a field that is always there");
  if (repeat.kind === "fill" && least === 0) repeat = { ...repeat, bits: 8 };

  const cost = fieldsSetBy(steps).filter(({ isHidden }) => !isHidden).length;
  cursor.steps.push({ op: "list", field, steps, repeat, cost });
  const anywhere = merged([{ ...cursor.position, bits: undefined }, element.position]);
  cursor.position =
    times !== undefined && least === most ? advanced(cursor.position, Math.max(0, times) * least) : anywhere;
}

/** The condition sees the element's members by their own names, or a plain element by the list's. */
function lowerLast(element: Cursor, field: Field, source: string, path: SchemaPath): Expression {
  const scope = element.setting.scope.inner(field.name);
  scope.element = field;
  return element.nested({ scope }).parse(source, [...path, "last"], asCondition);
}
