// Checks the names by which one part of a schema refers to another.
import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import { findPath, type MessageType, type Protocol } from "../model.js";
import type { AddressingSchema } from "../types.js";
import { isBuiltInType } from "./field-types.js";
import { unknownField } from "./scope.js";

export function findMessage({ types }: Protocol, name: string, path: SchemaPath): MessageType {
  const type = types.find((each) => each.name === name);
  if (type) return type;
  const names = types.flatMap((each) => (each.isUnknown ? [] : each.name)).join(", ");
  throw new SchemaError(path, `no message ${JSON.stringify(name)}; write one of ${names}`);
}

function checkMessages(protocol: Protocol, level: Protocol, path: SchemaPath, names: Set<string>): void {
  for (const [index, type] of level.messages.entries()) {
    const place = [...path, ...(type.isUnknown ? ["unknown"] : ["messages", index])];
    for (const { name } of type.fragments ? [type, type.fragments.whole] : [type]) {
      // The packets and the items of a protocol may both leave their unknown message its usual name.
      if (names.has(name) && !(type.isUnknown && level !== protocol && name === "Unknown"))
        throw new SchemaError([...place, "name"], `there is already a message ${name}; rename one`);
      names.add(name);
    }
    if (type.schema.response) findMessage(protocol, type.schema.response, [...place, "response"]);
  }
  for (const name of level.own.unknown?.identity ?? []) {
    if (!findPath(level.header, name)) throw unknownField(name, level.header, [...path, "unknown", "identity"]);
  }
}

function checkAddressing({ header }: Protocol, addressing: AddressingSchema): void {
  const widths = (["source", "destination"] as const).map((end) => {
    const field = findPath(header, addressing[end])?.at(-1);
    if (!field) throw unknownField(addressing[end], header, ["addressing", end]);
    for (const key of ["network", "node", "socket"] as const) {
      const name = addressing[key];
      const member = field.fields.find((each) => each.name === name);
      if (name !== undefined && member?.place?.kind !== "integer")
        throw new SchemaError(
          ["addressing", key],
          `${field.name} needs an integer or address ${name} at a fixed place`,
        );
    }
    return field.width;
  });
  if (widths[0] !== widths[1] || ![4, 8, 12, 16].includes(widths[0] ?? 0))
    throw new SchemaError(["addressing"], "source and destination must both be structs of 4, 8, 12 or 16 bytes");
}

/** This lowers all of the protocol, so it finds every other mistake too. */
export function checkReferences(protocol: Protocol): void {
  const { schema, items, roles } = protocol;
  const { connection, sequence, addressing } = schema;
  for (const name of Object.keys(schema.types ?? {})) {
    checkName(name, ["types", name]);
    if (isBuiltInType(name)) throw new SchemaError(["types", name], `${name} is a built-in type; choose another name`);
  }
  for (const role of roles) checkName(role, ["roles"]);
  if (roles[0] === roles[1]) throw new SchemaError(["roles"], "give the two roles different names");
  const names = new Set<string>();
  checkMessages(protocol, protocol, [], names);
  if (items) checkMessages(protocol, items, ["items"], names);
  if (addressing) checkAddressing(protocol, addressing);
  const references: [SchemaPath, string | readonly string[] | undefined][] = [
    ...(["request", "accept", "confirm", "close", "outside"] as const).map((key): (typeof references)[number] => [
      ["connection", key],
      connection?.[key],
    ]),
    [["sequence", "messages"], sequence?.messages],
    [["sequence", "ack", "message"], sequence?.ack?.message],
    [["addressing", "toRelay"], addressing?.toRelay],
  ];
  for (const [path, named = []] of references) for (const name of [named].flat()) findMessage(protocol, name, path);
  if (sequence && !protocol.types.some((type) => type.sequence))
    throw new SchemaError(
      ["sequence", "number"],
      `no message has a field ${sequence.number}; name one that numbers them`,
    );
  void protocol.transfers;
}
