import { maxKeyOf } from "./carriers.js";
import { SchemaFileError } from "./errors.js";
import type { ProtocolSchema } from "./types.js";

/** As in tshark: `udp.port==5000,game`. The word after the dot says nothing that the table's name does not. */
const DECODE_AS = /^(\w+)\.\w+\s*==?\s*(0x[\da-f]+|\d+)\s*[, ]\s*(\w+)$/i;

/** Applies one `-d` rule. Throws a SchemaFileError. */
export function withDecodeAs(schemas: readonly ProtocolSchema[], rule: string): readonly ProtocolSchema[] {
  const [, written = "", digits, name] = DECODE_AS.exec(rule.trim()) ?? [];
  const [table, key] = [written.toLowerCase(), Number(digits)];
  const choices = schemas.filter(({ on }) => Object.hasOwn(on, table)).map((schema) => schema.name);
  if (choices.length === 0 || key > maxKeyOf(table))
    throw new SchemaFileError(
      `-d ${rule}: write tcp.port==N,PROTOCOL or udp.port==N,PROTOCOL; for another carrier, its name in place of udp`,
    );
  if (!choices.includes(name))
    throw new SchemaFileError(`-d ${rule}: the protocols on ${table.toUpperCase()} are ${choices.join(", ")}`);
  return schemas.map((schema) => {
    const keys = schema.on[table];
    if (!keys || keys.includes(key) === (schema.name === name)) return schema;
    const changed = schema.name === name ? [...keys, key] : keys.filter((each) => each !== key);
    return { ...schema, on: { ...schema.on, [table]: changed } };
  });
}
