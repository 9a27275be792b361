import { readFileSync, statSync } from "node:fs";
import { isCapture } from "../capture/is-capture.js";
import { BUILT_IN_SCHEMAS } from "../dissectors/protocols.js";
import { withoutProtocols } from "../schema/carriers.js";
import { SchemaFileError } from "../schema/errors.js";
import { applySchemaFile } from "../schema/merge.js";
import type { Protocol } from "../schema/model.js";
import { lazyProtocol } from "../schema/resolve.js";
import type { ProtocolSchema } from "../schema/types.js";
import { fileError } from "./file.js";

const MAX_SCHEMA_FILE_SIZE = 1 << 20;

function readSchemaFile(path: string): Uint8Array {
  let bytes: Uint8Array | undefined;
  try {
    if (statSync(path).size <= MAX_SCHEMA_FILE_SIZE) bytes = readFileSync(path);
  } catch (error) {
    throw new SchemaFileError(`${path}: ${(fileError(error) as Error).message}`);
  }
  if (!bytes) throw new SchemaFileError(`${path}: a schema file has at most 1 MB`);
  if (isCapture(bytes)) throw new SchemaFileError(`${path} is a capture, not a schema`);
  return bytes;
}

export async function readSchemaText(path: string): Promise<string> {
  const { decodeTextFile } = await import("./text-file.js");
  return decodeTextFile(readSchemaFile(path));
}

/** The built-in schemas but those named in `without`, with the user's files applied in turn. */
export async function loadSchemas(
  paths: readonly string[],
  without: readonly string[] = [],
): Promise<readonly ProtocolSchema[]> {
  const shipped = withoutProtocols(BUILT_IN_SCHEMAS, without);
  if (paths.length === 0) return shipped;
  const { parseSchemaFile } = await import("../schema/file.js");
  const files = await Promise.all(paths.map(async (path) => parseSchemaFile(await readSchemaText(path), path)));
  return files.reduce(applySchemaFile, shipped);
}

/** The built-in protocols with those of the user's YAML or JSON schema files. Throws a SchemaFileError. */
export async function loadProtocols(...paths: string[]): Promise<readonly Protocol[]> {
  return (await loadSchemas(paths)).map(lazyProtocol);
}
