import { checkName, SchemaError, type SchemaPath } from "../errors.js";
import type { MessageType, TransferType } from "../model.js";
import type { TransferSchema } from "../transfer-types.js";
import { unknownField } from "./scope.js";

export function lowerTransfer(schema: TransferSchema, chunk: MessageType, path: SchemaPath): TransferType {
  checkName(schema.name, [...path, "name"]);
  for (const key of ["offset", "length", "total", "data"] as const) {
    const name = schema[key];
    if (typeof name === "number") continue;
    const field = chunk.fields.find((each) => each.name === name);
    if (!field) throw unknownField(name, chunk.fields, [...path, key]);
    const shape = key === "data" ? "bytes" : "integer";
    if (field.shape !== shape || field.isList)
      throw new SchemaError([...path, key], `${name} must be of type ${shape}`);
  }
  return { name: schema.name, chunk, schema };
}
