// Lowers the keys that the engine acts on: payloads, remembered values, sequence numbers and handshakes.
import { SchemaError, type SchemaPath } from "../errors.js";
import { replaced } from "../expression.js";
import type { MessageType, Numbering, Payload, Remembering } from "../model.js";
import type { Probe, Step, StepOf } from "../steps.js";
import type { MessageSchema, PayloadSchema, ProtocolSchema } from "../types.js";
import type { Lowered } from "./lowered.js";
import { arithmetic, asWhole, constant, HERE, PACKET_SIZE } from "./operations.js";
import { REMEMBERED_NAME } from "./owner.js";
import { parseExpression } from "./parse-expression.js";
import { probeOf } from "./probes.js";
import { ANY_32_BITS, isWithin } from "./ranges.js";

/** The step of a field that is there always, or whenever bytes are left. */
function spanStepOf(step: Step): StepOf<"span"> | undefined {
  const inner = step.op === "choice" && step.branches.length === 1 ? step.branches[0].steps[0] : step;
  if (inner?.op !== "span") return undefined;
  const { optional, when, size } = inner.field.schema;
  return inner === step || (optional && when === undefined && size === "rest") ? inner : undefined;
}

/** `bytesAfter` is what follows the body, if the schema fixes that. */
export function lowerPayload(
  message: Lowered,
  { field: name, keys = [], table, as }: PayloadSchema,
  bytesAfter: number | undefined,
  path: SchemaPath,
): Payload {
  const { scope, steps } = message;
  const field = scope.single(name, [...path, "field"]);
  const index = steps.findIndex((step) => spanStepOf(step)?.field === field);
  const extent = index >= 0 && field.shape === "bytes" ? spanStepOf(steps[index])?.extent : undefined;
  if (extent?.kind !== "size")
    throw new SchemaError(
      [...path, "field"],
      `${name} must be bytes with a size, outside any struct, switch or condition`,
    );
  if (as !== undefined && keys.length > 0) throw new SchemaError([...path, "as"], "write either keys or as");
  if (as === "items" && !scope.owner.schema.items)
    throw new SchemaError([...path, "as"], "this protocol has no items; describe them under items");
  const before = steps.slice(0, index);
  const offset = field.offset ?? (before.length === 0 ? 0 : undefined);
  // At a fixed place, the size needs no steps either.
  const rest =
    offset === undefined || bytesAfter === undefined
      ? undefined
      : arithmetic("-", PACKET_SIZE, constant(offset + bytesAfter));
  const size = replaced(extent.size, (node) => (node.op === "rest" ? rest : undefined));
  return {
    field,
    start: probeOf(offset === undefined ? HERE : constant(offset), before),
    size: probeOf(size, before),
    table: table ?? scope.owner.schema.name,
    keys: keys.map((key, n) => message.integer(key, [...path, "keys", n])),
    as,
  };
}

export function lowerRemembers(message: Lowered, { remember = {} }: MessageSchema, path: SchemaPath): Remembering[] {
  return Object.entries(remember).map(([target, source]) => {
    const place = [...path, "remember", target];
    const [, name, key] = REMEMBERED_NAME.exec(target) ?? [];
    if (!name) throw new SchemaError(place, "write a name, or a name with a key, such as kind[channel]");
    const value = parseExpression(source, message.scope, place, HERE, asWhole);
    const kept = isWithin(value.range, ANY_32_BITS) ? value : arithmetic("&", value, constant(0xffffffff));
    return { name, key: key === undefined ? undefined : message.integer(key, place), value: message.probe(kept) };
  });
}

type Numberings = Pick<MessageType, "sequence" | "ack">;

export function lowerSequence(message: Lowered, name: string): Numberings {
  const { scope } = message;
  const { sequence } = scope.owner.schema;
  if (!sequence) return {};
  const { ack, per } = sequence;
  const numbering = (number: Probe, when: string | undefined, path: SchemaPath): Numbering => ({
    number,
    when: when === undefined ? undefined : message.condition(when, [...path, "when"]),
    per: per === undefined ? undefined : message.integer(per, ["sequence", "per"]),
  });
  const isNumbered = sequence.messages?.includes(name) ?? scope.find(sequence.number) !== undefined;
  const field = isNumbered ? scope.single(sequence.number, ["sequence", "number"]) : undefined;
  if (field && (field.shape !== "integer" || !isWithin(field.range, [0n, 2n ** 32n - 1n])))
    throw new SchemaError(["sequence", "number"], `${field.path} must be an unsigned integer of at most 32 bits`);
  return {
    sequence: field && numbering(message.integer(sequence.number, ["sequence", "number"]), sequence.when, ["sequence"]),
    ack:
      ack?.message === name
        ? numbering(message.integer(ack.next, ["sequence", "ack", "next"]), ack.when, ["sequence", "ack"])
        : undefined,
  };
}

/** Throws if the message is also given a part that only one inside a connection can have. */
export function isOutsideConnections(
  { connection, sequence }: ProtocolSchema,
  { name, fragments }: MessageSchema,
): boolean {
  if (!connection?.outside?.includes(name)) return false;
  const { request, accept, confirm, close } = connection;
  if (fragments || [request, accept, confirm, close, sequence?.messages, sequence?.ack?.message].flat().includes(name))
    throw new SchemaError(
      ["connection", "outside"],
      `${name} is part of a handshake, a sequence or a run of fragments, so it needs a connection; remove it here`,
    );
  return true;
}

type Handshake = Pick<MessageType, "handshake" | "receiverId" | "senderId">;

export function lowerHandshake(message: Lowered, name: string, isItem: boolean): Handshake {
  const { connection } = message.scope.owner.schema;
  if (!connection) return {};
  const { receiverId, senderId, close = [] } = connection;
  const step = (["request", "accept", "confirm"] as const).find((key) => connection[key] === name);
  const hasSenderId = senderId !== undefined && (step === "request" || step === "accept");
  return {
    handshake: step ?? (close.includes(name) ? "close" : undefined),
    receiverId:
      receiverId === undefined || isItem ? undefined : message.integer(receiverId, ["connection", "receiverId"]),
    senderId: hasSenderId ? message.integer(senderId, ["connection", "senderId"]) : undefined,
  };
}
