// Lowers what all messages of a protocol share: the header, the trailer, and where a message ends.
import { SchemaError, type SchemaPath } from "../errors.js";
import type { Envelope, Framing } from "../model.js";
import { fieldsSetBy } from "../steps.js";
import type { MessagesSchema } from "../types.js";
import { Cursor } from "./cursor.js";
import { lowerFields } from "./fields.js";
import { fixedSize, START } from "./layout.js";
import { terminatorBytes } from "./literals.js";
import { Lowered } from "./lowered.js";
import { arithmetic, asInteger, constant, fieldValue, HERE } from "./operations.js";
import type { Owner } from "./owner.js";
import { at } from "./parse-expression.js";
import { probeOf } from "./probes.js";
import { Scope } from "./scope.js";

export interface LoweredEnvelope extends Envelope {
  /** A cursor that has the header's steps, and stands at the start of a body. */
  beginBody(): Cursor;
}

function lowerLength(
  { scope, steps }: Lowered,
  length: NonNullable<MessagesSchema["length"]>,
  path: SchemaPath,
): Framing {
  const field = scope.single(length.field, [...path, "field"]);
  if (field.shape !== "integer" && field.shape !== "bigint")
    throw new SchemaError([...path, "field"], `${field.path} is no integer; name the header's length field`);
  const upToField = steps.slice(0, steps.findIndex((step) => fieldsSetBy([step]).includes(field)) + 1);
  const fieldEnd = field.offset !== undefined && field.width ? constant(field.offset + field.width) : HERE;
  const counted = arithmetic(
    "+",
    arithmetic("*", fieldValue(field), constant(length.unit ?? 1)),
    constant(length.add ?? 0),
  );
  const whole = asInteger(length.after ? arithmetic("+", counted, fieldEnd) : counted);
  return { kind: "length", field, length: probeOf(whole, upToField) };
}

function lowerFraming(header: Lowered, own: MessagesSchema, path: SchemaPath): Framing {
  const { length, terminator, framing } = own;
  const [, second] = (["length", "terminator", "framing"] as const).filter((key) => own[key] !== undefined);
  if (second) throw new SchemaError([...path, second], "write only one of length, terminator and framing");
  if (length) return lowerLength(header, length, [...path, "length"]);
  if (terminator !== undefined)
    return { kind: "terminator", terminator: at([...path, "terminator"], () => terminatorBytes(terminator)) };
  const { schema } = header.scope.owner;
  if (framing || own !== schema) return { kind: "layout" };
  if (!schema.on.tcp) return { kind: "whole" };
  throw new SchemaError(
    ["on", "tcp"],
    "a protocol on TCP needs length: { field: <a header field>, add: <bytes it leaves out> }, a terminator, or framing: layout",
  );
}

export function lowerEnvelope(owner: Owner, own: MessagesSchema, path: SchemaPath): LoweredEnvelope {
  const { bitOrder, signatures } = owner.schema;
  const scope = new Scope(owner);
  const isLowFirst = bitOrder ? bitOrder === "lowFirst" : owner.isLittle;
  const header = new Cursor({ scope, isLowFirst, isAlways: true, within: [], tally: { fields: 0 } }, START);
  lowerFields(header, own.header ?? [], [...path, "header"]);

  const trailer = header.nested({ scope: scope.fork(), isAlways: false }, { bits: undefined, phase: 0 });
  lowerFields(trailer, own.trailer ?? [], [...path, "trailer"]);
  trailer.align();
  const size = fixedSize(trailer.steps);
  if (size === undefined) throw new SchemaError([...path, "trailer"], "a trailer's fields must have fixed sizes");

  const lowered = new Lowered(scope, header.steps);
  const fixedEnds = header.steps.map((_, index) => fixedSize(header.steps.slice(0, index + 1)) ?? 0);
  return {
    header: scope.fields,
    headerSize: Math.max(0, ...fixedEnds),
    framing: lowerFraming(lowered, own, path),
    trailer: { fields: trailer.setting.scope.fields.slice(scope.fields.length), steps: trailer.steps, size },
    where: lowered.conditions(own.where, [...path, "where"]),
    typical: lowered.conditions(own.typical, [...path, "typical"]),
    signatures: own === owner.schema ? lowered.conditions(signatures, ["signatures"]) : [],
    beginBody(): Cursor {
      const body = header.nested({ scope: scope.fork(), tally: { ...header.setting.tally } });
      body.setting.scope.taken = new Set(trailer.setting.scope.taken);
      body.steps.push(...header.steps);
      return body;
    },
  };
}
