import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import { type Expression, nodesIn } from "../expression.js";
import { type Field, type Fragments, findPath, type MessageType, type Protocol, type Value } from "../model.js";
import { allSteps, expressionsOf, innerSteps, type Probe, type Step } from "../steps.js";
import type { FragmentsSchema, MessageSchema, MessagesSchema } from "../types.js";
import type { Cursor } from "./cursor.js";
import { lowerFields } from "./fields.js";
import { fixedSize } from "./layout.js";
import { fittingLiteral, textBytes } from "./literals.js";
import { Lowered } from "./lowered.js";
import { arithmetic, choice, compare, constant, fieldValue, peek, SENDER } from "./operations.js";
import { at } from "./parse-expression.js";
import { cheapestFirst } from "./probes.js";
import { unknownField } from "./scope.js";
import { isOutsideConnections, lowerHandshake, lowerPayload, lowerRemembers, lowerSequence } from "./stages.js";
import { listing, parseSummary } from "./summary.js";
import { lowerChunkOffsets } from "./transfers.js";

const FIELDS_IN_DEFAULT_SUMMARY = 8;
/** Enough of a text to tell messages apart without reading it. */
const MAX_PEEKED_BYTES = 8;
const BYTE = { kind: "integer", size: 1, isSigned: false, isLittle: false } as const;
let messageCount = 0;

export function unknownMessage({ unknown }: MessagesSchema, header: readonly Field[]): MessageSchema {
  const name = unknown?.field ?? "body";
  const shown = unknown?.identity ?? header.filter(({ whole }) => !whole).map((field) => field.name);
  return {
    name: unknown?.name ?? "Unknown",
    fields: [{ name, type: unknown?.encoding ? "text" : "bytes", size: "rest", encoding: unknown?.encoding }],
    summary: unknown?.summary ?? listing([...shown, name]),
    payload: unknown?.payload && { ...unknown.payload, field: name },
  };
}

/** What the first bytes of text or bytes at a fixed place must be, for the field to have this value. */
function firstBytes(field: Field, value: Value, steps: readonly Step[]): Expression[] {
  const step = allSteps(steps).find((each) => each.op === "span" && each.field === field);
  const { offset } = field;
  if (step?.op !== "span" || offset === undefined || step.type.kind === "decimal") return [];
  const bytes = step.type.kind === "text" ? textBytes(value as string, step.type.charset) : (value as Uint8Array);
  return [...bytes.subarray(0, MAX_PEEKED_BYTES)].map((byte, n) =>
    compare("==", peek(constant(offset + n), BYTE, true), constant(byte)),
  );
}

function lowerValues(message: Lowered, schema: MessageSchema, path: SchemaPath): [Probe[], Record<string, Value>] {
  const defaults: Record<string, Value> = Object.create(null);
  const conditions: Expression[] = [];
  for (const key of ["guess", "usual", "match"] as const) {
    for (const [name, literal] of Object.entries(schema[key] ?? {})) {
      const place = [...path, key, name];
      const field = message.scope.single(name, place);
      at(place, () => {
        const [expression, value] = fittingLiteral(field, fieldValue(field), literal);
        defaults[field.path] = value;
        if (key === "match")
          conditions.push(...firstBytes(field, value, message.steps), compare("==", fieldValue(field), expression));
      });
    }
  }
  return [conditions.map((condition) => message.probe(condition)), defaults];
}

/** A terminator that may be missing is left out where nothing follows it. */
function withoutLastTerminator(steps: readonly Step[]): readonly Step[] {
  const last = steps.at(-1);
  if (last?.op !== "span" || last.extent.kind !== "until" || !last.extent.orEnd) return steps;
  return steps.with(-1, { ...last, extent: { ...last.extent, isOmitted: true } });
}

function checkEndsByItself(steps: readonly Step[], path: SchemaPath): void {
  const needsEnd = (step: Step): boolean => {
    if (step.op === "record" && step.size) return usesEnd(step.size);
    if (step.op === "list" && step.repeat.kind === "fill") return true;
    if (step.op === "span" && step.extent.kind === "until") return step.extent.orEnd;
    return (step.op !== "verify" && expressionsOf(step).some(usesEnd)) || innerSteps(step).some(needsEnd);
  };
  if (steps.some(needsEnd))
    throw new SchemaError(
      path,
      "on TCP with framing: layout, nothing says where rest, packetSize, optional or orEnd end; give the field a size or a terminator",
    );
}

const usesEnd = (expression: Expression): boolean =>
  nodesIn(expression).some(({ op }) => op === "rest" || op === "packetSize");

/** What fragments are joined into: the fields that identify them, and the payload. */
export function wholeMessage({ fragments, payload }: MessageSchema): MessageSchema {
  const { name, id } = fragments as FragmentsSchema;
  const copies = id.map((path) => ({ name: path.replaceAll(".", "_"), value: `carrier.${path}` }));
  return {
    name,
    fields: [...copies, { name: payload?.field, type: "bytes", size: "rest" }],
    doc: "Joined from fragments.",
  };
}

function lowerFragments(message: Lowered, schema: FragmentsSchema, whole: MessageType, path: SchemaPath): Fragments {
  const { count, last } = schema;
  if ((count === undefined) === (last === undefined)) throw new SchemaError(path, "write either count or last");
  const index = message.integer(schema.index, [...path, "index"]);
  const id = schema.id.map((name, n) => {
    const field = message.scope.single(name, [...path, "id", n]);
    if (field.shape !== "integer") throw new SchemaError([...path, "id", n], `${name} must be an integer`);
    return message.probe(fieldValue(field));
  });
  if (count !== undefined) return { id, index, whole, count: message.integer(count, [...path, "count"]) };
  const isLast = message.condition(last as string, [...path, "last"]).result;
  return {
    id,
    index,
    whole,
    count: message.probe(choice(isLast, arithmetic("+", index.result, constant(1)), constant(0))),
  };
}

export interface MessagePlace {
  readonly protocol: Protocol;
  /** Holds the header's steps, and stands at the start of the body. */
  readonly cursor: Cursor;
  readonly path: SchemaPath;
  readonly role?: "unknown" | "whole";
  /** What its fragments are joined into. */
  readonly whole?: MessageType;
}

export function lowerMessage(
  schema: MessageSchema,
  { protocol, cursor, path, role, whole }: MessagePlace,
): MessageType {
  const { name, from, usuallyFrom, payload, fragments } = schema;
  const { header, trailer, framing } = protocol;
  const { scope } = cursor.setting;
  checkName(name, [...path, "name"]);
  lowerFields(cursor, schema.fields ?? [], [...path, "fields"]);
  cursor.align();
  const steps = withoutLastTerminator(cursor.steps);
  const isItem = protocol.own !== protocol.schema;
  if (framing.kind === "layout" && protocol.schema.on.tcp && !isItem && !role) checkEndsByItself(steps, path);
  if (fragments && !payload)
    throw new SchemaError([...path, "fragments"], "add payload: { field: ... }, to say which bytes are joined");

  const isOutside = isOutsideConnections(protocol.schema, schema);
  const message = new Lowered(scope, steps);
  const [matches, defaults] = lowerValues(message, schema, path);
  const senderName = from ?? usuallyFrom;
  const sender =
    senderName === undefined
      ? undefined
      : scope.owner.senderNamed(senderName, [...path, from ? "from" : "usuallyFrom"]);
  const direction = from === undefined ? [] : [message.probe(compare("==", SENDER, constant(sender as number)))];
  const fields = [...scope.fields, ...trailer.fields];
  for (const each of schema.routine ?? [])
    if (!findPath(fields, each)) throw unknownField(each, fields, [...path, "routine"]);

  const body = scope.fields.slice(header.length);
  const firstNames = body.slice(0, FIELDS_IN_DEFAULT_SUMMARY).map((field) => field.name);
  const size = fixedSize(steps);
  const terminatorSize = framing.kind === "terminator" ? framing.terminator.length : 0;
  return {
    name,
    protocol,
    id: messageCount++,
    isUnknown: role === "unknown",
    isInferred: schema.inferred ?? false,
    body,
    fields,
    steps,
    conditions: cheapestFirst([...direction, ...matches, ...message.conditions(schema.where, [...path, "where"])]),
    typical: message.conditions(schema.typical, [...path, "typical"]),
    size: size === undefined ? undefined : size + trailer.size + terminatorSize,
    sender,
    defaults,
    summary: parseSummary(schema.summary ?? listing(firstNames), fields, [...path, "summary"]),
    chunkOffsets: lowerChunkOffsets(message, name),
    remembers: lowerRemembers(message, schema, path),
    payload: payload && lowerPayload(message, payload, terminatorSize ? undefined : trailer.size, [...path, "payload"]),
    fragments: fragments && whole && lowerFragments(message, fragments, whole, [...path, "fragments"]),
    ...{ sequence: undefined, ack: undefined, handshake: undefined, receiverId: undefined, senderId: undefined },
    isOutside,
    ...(role === "whole" || isOutside
      ? {}
      : { ...lowerSequence(message, name), ...lowerHandshake(message, name, isItem) }),
    schema,
  };
}
