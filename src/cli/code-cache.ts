// V8 checks only the length of the source that a cache was made from, and crashes on a cache that is damaged. So a cache
// file holds a line with its commands, the whole source, and the code twice. Comparing those takes a tenth of the time
// that Node needs to load a hash function.
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";

export interface CodeCache {
  /** The commands whose functions it holds. */
  readonly commands: readonly string[];
  readonly code: Buffer;
}

/** Undefined unless the file is whole, and was made from this very source. */
export function loadCodeCache(path: string, source: Buffer): CodeCache | undefined {
  let file: Buffer;
  try {
    file = readFileSync(path);
  } catch {
    return undefined;
  }
  const sourceStart = file.indexOf("\n") + 1;
  const copies = file.subarray(sourceStart + source.length);
  const code = copies.subarray(0, copies.length >> 1);
  const isSound = source.equals(file.subarray(sourceStart, sourceStart + source.length)) && code.length > 0;
  if (!isSound || !code.equals(copies.subarray(code.length))) return undefined;
  return { commands: file.toString("latin1", 0, sourceStart - 1).split(" "), code };
}

export function saveCodeCache(path: string, source: Buffer, { commands, code }: CodeCache): void {
  const draft = `${path}.${process.pid}.cache`;
  try {
    try {
      writeFileSync(draft, Buffer.concat([Buffer.from(`${commands.join(" ")}\n`), source, code, code]));
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // The folder may belong to an administrator, or the disk may be full. The command works without a cache.
  }
}
