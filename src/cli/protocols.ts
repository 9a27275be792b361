import { loadSchemas } from "../input/schema-files.js";
import { withDecodeAs } from "../schema/decode-as.js";
import type { Protocol } from "../schema/model.js";
import { lazyProtocol } from "../schema/resolve.js";
import { projectOption } from "./project-file.js";

export const schemaOption = {
  schema: { type: "string", array: true, requiresArg: true, describe: "Add your own YAML or JSON schema; repeatable" },
  without: {
    type: "string",
    array: true,
    requiresArg: true,
    describe: "Turn off a shipped protocol, or all games; repeatable",
  },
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
  readonly without?: readonly string[];
  readonly decodeAs?: readonly string[];
}

/** The protocols, as the command line changes them. */
export async function protocolsOf({
  schema = [],
  decodeAs = [],
  without,
}: ProtocolArguments): Promise<readonly Protocol[]> {
  return decodeAs.reduce(withDecodeAs, await loadSchemas(schema, without)).map(lazyProtocol);
}
