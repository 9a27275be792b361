// V8 checks only the length of the source that a cache was made from, and crashes on a cache that is damaged. So a cache
// file holds the whole source, and the code twice. Comparing those takes a tenth of the time that Node needs to load a
// hash function.
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";

/** Undefined unless the file is whole, and was made from this very source. */
export function loadCodeCache(path: string, source: Buffer): Buffer | undefined {
  let file: Buffer;
  try {
    file = readFileSync(path);
  } catch {
    return undefined;
  }
  const copies = file.subarray(source.length);
  const code = copies.subarray(0, copies.length >> 1);
  const isOfSource = source.equals(file.subarray(0, source.length));
  return isOfSource && code.length > 0 && code.equals(copies.subarray(code.length)) ? code : undefined;
}

export function saveCodeCache(path: string, source: Buffer, code: Buffer): void {
  const draft = `${path}.${process.pid}.cache`;
  try {
    try {
      writeFileSync(draft, Buffer.concat([source, code, code]));
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // The folder may belong to an administrator, or the disk may be full. The command works without a cache.
  }
}
