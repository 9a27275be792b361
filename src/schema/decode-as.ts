import { SchemaFileError } from "./errors.js";
import type { ProtocolSchema } from "./types.js";

const DECODE_AS = /^(?:(tcp|udp)\.port|(ipx)\.socket)\s*==?\s*(0x[\da-f]+|\d+)\s*[, ]\s*(\w+)$/i;

/** Applies one `-d` rule. Throws a SchemaFileError. */
export function withDecodeAs(schemas: readonly ProtocolSchema[], rule: string): readonly ProtocolSchema[] {
  const [, ip, ipx, digits, name] = DECODE_AS.exec(rule.trim()) ?? [];
  const port = Number(digits);
  if (!name || port > 0xffff)
    throw new SchemaFileError(`-d ${rule}: write tcp.port==N,PROTOCOL, udp.port==N,PROTOCOL or ipx.socket==N,PROTOCOL`);
  const transport = (ip ?? ipx).toLowerCase() as "tcp" | "udp" | "ipx";
  const choices = schemas.filter(({ on }) => on[transport]).map((schema) => schema.name);
  if (!choices.includes(name))
    throw new SchemaFileError(`-d ${rule}: the protocols on ${transport.toUpperCase()} are ${choices.join(", ")}`);
  return schemas.map((schema) => {
    const others = schema.on[transport]?.filter((each) => each !== port);
    return others
      ? { ...schema, on: { ...schema.on, [transport]: schema.name === name ? [...others, port] : others } }
      : schema;
  });
}
