import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type FrameTaker, readInTimeOrder } from "../capture/merge.js";
import type { CaptureFile } from "../capture/open-file.js";
import { isLive, readChunks } from "./chunks.js";
import type { NamedSource } from "./feed.js";
import { readPath } from "./file.js";

async function* copied(chunks: AsyncIterable<Uint8Array>, path: string): AsyncGenerator<Uint8Array> {
  const copy = openSync(path, "w");
  try {
    for await (const chunk of chunks) {
      writeFileSync(copy, chunk);
      yield chunk;
    }
  } finally {
    closeSync(copy);
  }
}

/** Reads a capture again, with the same frame numbers. A live one is kept in a private temporary folder for that. */
export class SecondReading {
  private readonly files: CaptureFile[] = [];
  private folder: string | undefined = undefined;

  /** Takes each source of the first reading, and returns what to read in its place. */
  keep(named: NamedSource): NamedSource {
    const { name, source } = named;
    if (source instanceof Uint8Array || !isLive(source)) {
      this.files.push({ name, open: () => readChunks(source, { lendsBytes: true }) });
      return named;
    }
    const path = this.newPath();
    this.files.push({ name, open: () => readChunks(path, { lendsBytes: true }), isLive: true });
    return { ...named, source: copied(typeof source === "string" ? readPath(source) : source, path) };
  }

  /** Yields after every chunk. The faults of the files have been reported by the first reading. */
  readonly read = (taker: FrameTaker): AsyncIterable<unknown> => readInTimeOrder(this.files, taker);

  private newPath(): string {
    if (this.folder === undefined) {
      const folder = mkdtempSync(join(tmpdir(), "podwire-"));
      process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
      this.folder = folder;
    }
    return join(this.folder, String(this.files.length));
  }
}
