import {
  closeSync,
  existsSync,
  fstatSync,
  linkSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";

export function writeAll(fd: number, bytes: Uint8Array, position?: number): void {
  for (let at = 0; at < bytes.length; )
    at += writeSync(fd, bytes, at, bytes.length - at, position === undefined ? null : position + at);
}

export function withFile<Result>(path: string, flags: string, use: (fd: number) => Result): Result {
  const fd = openSync(path, flags);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

function haveSameContent(first: string, second: string): boolean {
  const [a, b] = [Buffer.allocUnsafe(1 << 16), Buffer.allocUnsafe(1 << 16)];
  const compare = (fdA: number, fdB: number): boolean => {
    if (!fstatSync(fdB).isFile() || fstatSync(fdA).size !== fstatSync(fdB).size) return false;
    for (let size = readSync(fdA, a); size > 0; size = readSync(fdA, a)) {
      if (!a.subarray(0, size).equals(b.subarray(0, readSync(fdB, b, 0, size, null)))) return false;
    }
    return true;
  };
  try {
    return withFile(first, "r", (fdA) => withFile(second, "r", (fdB) => compare(fdA, fdB)));
  } catch {
    return false;
  }
}

/** Gives a file a name unless the name is taken. */
function moveUnlessTaken(from: string, to: string): boolean {
  try {
    // Unlike a rename, a link never replaces anything.
    linkSync(from, to);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST" || existsSync(to)) return false;
    // FAT and some network drives have no links.
    renameSync(from, to);
    return true;
  }
  unlinkSync(from);
  return true;
}

/** A folder in which a file appears whole or not at all, and nothing is overwritten. */
export class Folder {
  private readonly draftPrefix = `.podwire-${Math.random().toString(36).slice(2)}`;
  private drafts = 0;

  constructor(readonly path: string) {
    mkdirSync(path, { recursive: true });
  }

  /** A path to write to before the file has its name. */
  newDraft(): string {
    return join(this.path, `${this.draftPrefix}-${this.drafts++}.tmp`);
  }

  /** Returns the file's name. One with the same content is left as it is; other content makes this one `stem-2`. */
  publish(draft: string, stem: string, extension: string): string {
    for (let attempt = 1; ; attempt++) {
      const name = `${stem}${attempt > 1 ? `-${attempt}` : ""}.${extension}`;
      const path = join(this.path, name);
      if (moveUnlessTaken(draft, path)) return name;
      if (haveSameContent(draft, path)) {
        unlinkSync(draft);
        return name;
      }
    }
  }

  save(stem: string, extension: string, write: (fd: number) => void): string {
    const draft = this.newDraft();
    try {
      withFile(draft, "wx", write);
      return this.publish(draft, stem, extension);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }
}
