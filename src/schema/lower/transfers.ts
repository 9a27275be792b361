import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import type { MessageType, Protocol, TransferType } from "../model.js";
import type { Probe } from "../steps.js";
import type { TransferSchema } from "../transfer-types.js";
import type { Lowered } from "./lowered.js";
import { findMessage } from "./references.js";
import { unknownField } from "./scope.js";

/** The `offset` of each transfer that a message is a chunk of. */
export function lowerChunkOffsets(message: Lowered, name: string): Map<TransferSchema, Probe> {
  const offsets = new Map<TransferSchema, Probe>();
  for (const [index, transfer] of (message.scope.owner.schema.transfers ?? []).entries()) {
    if (transfer.message === name || transfer.variant === name)
      offsets.set(transfer, message.integer(transfer.offset, ["transfers", index, "offset"]));
  }
  return offsets;
}

export function lowerTransfer(protocol: Protocol, schema: TransferSchema, path: SchemaPath): TransferType {
  checkName(schema.name, [...path, "name"]);
  const chunkNamed = (name: string, key: string): MessageType => {
    const type = findMessage(protocol, name, [...path, key]);
    checkFields(type, schema, path);
    return type;
  };
  const chunk = chunkNamed(schema.message, "message");
  if (schema.variant === undefined) return { name: schema.name, chunk, variant: undefined, schema };
  if (schema.offsetUnit === undefined || schema.variant === schema.message)
    throw new SchemaError(
      [...path, "variant"],
      "a variant is a second message, for numbered chunks; offset must be their number, and offsetUnit their usual size",
    );
  return { name: schema.name, chunk, variant: chunkNamed(schema.variant, "variant"), schema };
}

function checkFields({ fields }: MessageType, schema: TransferSchema, path: SchemaPath): void {
  for (const key of ["length", "total", "data"] as const) {
    const name = schema[key];
    if (typeof name === "number") continue;
    const field = fields.find((each) => each.name === name);
    if (!field) throw unknownField(name, fields, [...path, key]);
    const shape = key === "data" ? "bytes" : "integer";
    if (field.shape !== shape || field.isList)
      throw new SchemaError([...path, key], `${name} must be of type ${shape}`);
  }
}
