import { checkName, SchemaError, type SchemaPath } from "./errors.js";
import { parseExpression } from "./expression.js";
import { memoize } from "./generate.js";
import {
  allFields,
  type Expression,
  type Field,
  findPath,
  type MessageType,
  type Protocol,
  rangeOf,
  type SummaryPart,
  type TransferType,
  withBits,
} from "./model.js";
import { FieldResolver, findInteger, fixedSize, unknownField } from "./resolve-fields.js";
import type { LinkSchema, MessageSchema, ProtocolSchema, TransferSchema } from "./types.js";

const FIELDS_IN_DEFAULT_SUMMARY = 8;
const MAX_FIELDS = 1000;
let messageCount = 0;

/** Checks a schema and resolves its names. Throws a SchemaError that says where the mistake is. */
export function resolveProtocol(schema: ProtocolSchema): Protocol {
  checkName(schema.name, ["name"]);
  const resolver = new FieldResolver(schema);
  const header = resolver.after([], schema.header ?? [], ["header"]);
  const messages: MessageType[] = [];
  const transfers: TransferType[] = [];
  const protocol: Protocol = {
    name: schema.name,
    header,
    headerSize: Math.max(0, ...header.map(fixedEnd)),
    length: lengthOf(schema, header),
    where: conditions(schema.where, header, ["where"]),
    typical: conditions(schema.typical, header, ["typical"]),
    signatures: conditions(schema.signatures, header, ["signatures"]),
    record: schema.link && resolveProtocol(recordSchema(schema, schema.link)),
    messages,
    transfers,
    schema,
  };
  const add = (message: MessageSchema, path: SchemaPath): void => {
    const body = resolver.after(header, message.fields ?? [], [...path, "fields"]);
    messages.push(resolveMessage(protocol, message, body, path));
  };
  for (const [index, message] of schema.messages.entries()) add(message, ["messages", index]);
  add(unknownMessage(schema, header), ["unknown"]);

  for (const [index, { response }] of schema.messages.entries()) {
    if (response) findMessage(protocol, response, ["messages", index, "response"]);
  }
  for (const name of schema.unknown?.identity ?? []) fixedInteger(name, header, ["unknown", "identity"]);
  transfers.push(
    ...(schema.transfers ?? []).map((each, index) => resolveTransfer(protocol, each, ["transfers", index])),
  );
  return protocol;
}

function fixedEnd({ offset, width }: Field): number {
  return offset === undefined || width === undefined ? 0 : offset + width;
}

/** Messages are told apart before they are decoded, so only fields at fixed places can do it. */
function fixedInteger(name: string, fields: readonly Field[], path: SchemaPath): Field {
  const field = findInteger(name, [fields], path);
  if (field.offset !== undefined) return field;
  throw new SchemaError(path, `${name} has no fixed place; use a field before the first one of variable size`);
}

function checkFits(field: Field, value: number, path: SchemaPath): void {
  const [lowest, highest] = rangeOf(field);
  if (value < lowest || value > highest)
    throw new SchemaError(path, `${field.path} is ${field.type}; write a value from ${lowest} to ${highest}`);
}

function conditions(texts: readonly string[] | undefined, fields: readonly Field[], path: SchemaPath): Expression[] {
  return (texts ?? []).map((text, index) =>
    parseExpression(text, "condition", [...path, index], (name) => {
      const field = findPath(fields, name)?.at(-1);
      if (!field && name === "packetSize") return { op: name };
      // In a condition, a node address is a number of 48 bits.
      const isNode = field?.type === "mac" && field.offset !== undefined;
      return { op: "field", field: isNode ? field : fixedInteger(name, fields, [...path, index]) };
    }),
  );
}

function lengthOf({ length, on }: ProtocolSchema, header: readonly Field[]): Expression | undefined {
  if (!length && on.tcp) {
    throw new SchemaError(
      ["on", "tcp"],
      "a protocol on TCP needs length: { field: <a header field>, add: <bytes it leaves out> }",
    );
  }
  if (!length) return undefined;
  const field = fixedInteger(length.field, header, ["length", "field"]);
  return { op: "+", left: { op: "field", field }, right: { op: "number", value: length.add ?? 0 } };
}

function recordSchema({ name, endian }: ProtocolSchema, { record }: LinkSchema): ProtocolSchema {
  const { header, channel, reliable, length } = record;
  return {
    name,
    endian,
    on: {},
    header,
    messages: [],
    unknown: { name: "Record", field: "payload", identity: [channel, reliable, length] },
  };
}

function unknownMessage({ unknown }: ProtocolSchema, header: readonly Field[]): MessageSchema {
  const name = unknown?.field ?? "body";
  const shown = [...(unknown?.identity ?? header.map((field) => field.name)), name];
  return {
    name: unknown?.name ?? "Unknown",
    fields: [{ name, type: "bytes", size: "rest" }],
    summary: unknown?.summary ?? listing(shown),
  };
}

function listing(names: readonly string[]): string {
  return names.map((name) => `${name}={${name}}`).join(" ");
}

function resolveMessage(protocol: Protocol, schema: MessageSchema, body: Field[], path: SchemaPath): MessageType {
  checkName(schema.name, [...path, "name"]);
  if (protocol.messages.some(({ name }) => name === schema.name)) {
    throw new SchemaError([...path, "name"], `there is already a message ${schema.name}; rename one`);
  }
  const fields = [...protocol.header, ...body];
  if (allFields(fields).length > MAX_FIELDS)
    throw new SchemaError(path, `a message has at most ${MAX_FIELDS} fields; use an array or bytes`);
  const matches = Object.entries(schema.match ?? {}).map(([name, value]): Expression => {
    const field = fixedInteger(name, fields, [...path, "match", name]);
    checkFits(field, value, [...path, "match", name]);
    return { op: "==", left: { op: "field", field }, right: { op: "number", value } };
  });
  for (const key of ["usual", "guess"] as const) {
    for (const [name, value] of Object.entries(schema[key] ?? {})) {
      checkFits(findInteger(name, [fields], [...path, key, name]), value, [...path, key, name]);
    }
  }
  for (const name of schema.routine ?? []) {
    if (!findPath(fields, name)) throw unknownField(name, fields, [...path, "routine"]);
  }
  const firstNames = withBits(body)
    .slice(0, FIELDS_IN_DEFAULT_SUMMARY)
    .map((field) => field.name);
  return {
    name: schema.name,
    protocol,
    id: messageCount++,
    index: protocol.messages.length,
    isUnknown: protocol.messages.length === protocol.schema.messages.length,
    isInferred: schema.inferred ?? false,
    body,
    fields,
    conditions: [...matches, ...conditions(schema.where, fields, [...path, "where"])],
    typical: conditions(schema.typical, fields, [...path, "typical"]),
    size: fixedSize(fields),
    summary: parseSummary(schema.summary ?? listing(firstNames), fields, [...path, "summary"]),
    schema,
  };
}

function parseSummary(template: string, fields: readonly Field[], path: SchemaPath): SummaryPart[] {
  const parts = template.split(/\{([^{}]*)\}/).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const chain = findPath(fields, piece.trim());
    if (!chain) throw unknownField(piece, fields, path);
    return chain;
  });
  return parts.filter((part) => part !== "");
}

function findMessage(protocol: Protocol, name: string, path: SchemaPath): MessageType {
  const type = protocol.messages.find((each) => each.name === name);
  if (type) return type;
  const names = protocol.schema.messages.map((each) => each.name).join(", ");
  throw new SchemaError(path, `no message ${JSON.stringify(name)}; write one of ${names}`);
}

function resolveTransfer(protocol: Protocol, schema: TransferSchema, path: SchemaPath): TransferType {
  checkName(schema.name, [...path, "name"]);
  const chunk = findMessage(protocol, schema.message, [...path, "message"]);
  for (const key of ["offset", "length", "total", "data"] as const) {
    const name = schema[key];
    if (typeof name === "number") continue;
    const field = withBits(chunk.fields).find((each) => each.name === name);
    if (!field) throw unknownField(name, chunk.fields, [...path, key]);
    if (key !== "data") findInteger(name, [chunk.fields], [...path, key]);
    else if (field.type !== "bytes" || field.count)
      throw new SchemaError([...path, key], `${name} must be of type bytes`);
  }
  return { name: schema.name, chunk, schema };
}

/** The protocol as a sender with the wrong byte order would write it. */
export const swappedProtocol = memoize(({ schema }: Protocol) =>
  resolveProtocol({ ...schema, endian: schema.endian === "big" ? "little" : "big" }),
);

/** Resolves a schema for a reader that shows no more than summaries, and the fields that `filter` mentions. */
export function resolveForSkimming(schema: ProtocolSchema, filter = ""): Protocol {
  const protocol = resolveProtocol(schema);
  for (const { body, summary, schema: message } of protocol.messages) {
    const mentioned = [
      filter,
      ...(message.routine ?? []),
      ...summary.map((part) => (typeof part === "string" ? "" : part[0].name)),
    ];
    for (const field of body)
      field.isSkipped = Boolean(field.count && field.width) && !mentioned.some((text) => text.includes(field.name));
  }
  return protocol;
}
