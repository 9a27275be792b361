import { loadSchemas } from "../input/schema-files.js";
import type { Protocol } from "../schema/model.js";
import { resolveForSkimming, resolveProtocol } from "../schema/resolve.js";
import type { ProtocolSchema } from "../schema/types.js";
import { projectOption } from "./project-file.js";
import { UsageError } from "./status.js";

export const schemaOption = {
  schema: { type: "string", array: true, requiresArg: true, describe: "Add your own YAML or JSON schema; repeatable" },
  ...projectOption,
} as const;

export const protocolOptions = {
  ...schemaOption,
  "decode-as": {
    alias: "d",
    type: "string",
    array: true,
    requiresArg: true,
    describe: "Force a protocol onto a port or socket: tcp.port==5000,l4",
  },
} as const;

export interface ProtocolArguments {
  readonly schema?: readonly string[];
  readonly decodeAs?: readonly string[];
}

const DECODE_AS = /^(?:(tcp|udp)\.port|(ipx)\.socket)\s*==?\s*(0x[\da-f]+|\d+)\s*[, ]\s*(\w+)$/i;

function withDecodeAs(schemas: readonly ProtocolSchema[], rule: string): readonly ProtocolSchema[] {
  const [, ip, ipx, digits, name] = DECODE_AS.exec(rule.trim()) ?? [];
  const port = Number(digits);
  if (!name || port > 0xffff)
    throw new UsageError(`-d ${rule}: write tcp.port==N,PROTOCOL, udp.port==N,PROTOCOL or ipx.socket==N,PROTOCOL`);
  const transport = (ip ?? ipx).toLowerCase() as "tcp" | "udp" | "ipx";
  const choices = schemas.filter(({ on }) => on[transport]).map((schema) => schema.name);
  if (!choices.includes(name))
    throw new UsageError(`-d ${rule}: the protocols on ${transport.toUpperCase()} are ${choices.join(", ")}`);
  return schemas.map((schema) => {
    const others = schema.on[transport]?.filter((each) => each !== port);
    return others
      ? { ...schema, on: { ...schema.on, [transport]: schema.name === name ? [...others, port] : others } }
      : schema;
  });
}

/** The protocols, as the command line changes them. With `skimming`, they skip the arrays that only JSON would show. */
export async function protocolsOf(
  { schema = [], decodeAs = [] }: ProtocolArguments,
  skimming?: { readonly filter?: string },
): Promise<readonly Protocol[]> {
  const schemas = decodeAs.reduce(withDecodeAs, await loadSchemas(schema));
  return schemas.map((each) => (skimming ? resolveForSkimming(each, skimming.filter) : resolveProtocol(each)));
}
