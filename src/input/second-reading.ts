import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CaptureError } from "../capture/errors.js";
import { readChunks } from "./chunks.js";

/** Keeps a live capture in a private temporary folder, so that it can be read a second time. */
export class Spool {
  readonly paths: string[] = [];
  private readonly folder = mkdtempSync(join(tmpdir(), "podwire-"));
  private file: number | undefined = undefined;

  constructor() {
    process.once("exit", () => rmSync(this.folder, { recursive: true, force: true }));
  }

  /** Takes null at the end of each file. */
  readonly write = (chunk: Uint8Array | null): void => {
    if (chunk) {
      if (this.file === undefined) this.paths.push(join(this.folder, String(this.paths.length)));
      this.file ??= openSync(this.paths[this.paths.length - 1], "w");
      writeFileSync(this.file, chunk);
    } else if (this.file !== undefined) {
      closeSync(this.file);
      this.file = undefined;
    }
  };
}

/** Reads files whose faults have been reported already. Yields null at the end of each. */
export async function* readAgain(paths: readonly string[]): AsyncGenerator<Uint8Array | null> {
  for (const path of paths) {
    try {
      yield* readChunks(path, { mayOverwrite: () => true });
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
    }
    yield null;
  }
}
