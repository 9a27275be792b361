/** Keys and indexes that lead from a protocol's schema to one of its values. */
export type SchemaPath = readonly (string | number)[];

export class SchemaError extends Error {
  constructor(
    readonly path: SchemaPath,
    message: string,
  ) {
    super(message);
    this.name = "SchemaError";
  }
}

/** A mistake in a schema file. The message names the file and the line. */
export class SchemaFileError extends Error {
  override readonly name = "SchemaFileError";

  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

const MAX_NAME_LENGTH = 64;

/** Names reach generated JavaScript, Lua and file names, so nothing but plain identifiers gets past this. */
export function checkName(name: string, path: SchemaPath): void {
  if (!/^[A-Za-z]\w*$/.test(name) || name.length > MAX_NAME_LENGTH) {
    throw new SchemaError(
      path,
      `${JSON.stringify(name)} is not a name; write a letter followed by letters, digits or _, at most ${MAX_NAME_LENGTH} in all`,
    );
  }
}
