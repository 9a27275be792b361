// The one way in which a command writes a file that the user has named.
import {
  accessSync,
  closeSync,
  constants,
  fsyncSync,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from "node:fs";
import { devNull } from "node:os";
import { dirname, join, resolve } from "node:path";
import { writeAll } from "../output/folder.js";
import { type FileKind, kindByName, refusalToReplace } from "./kept-files.js";
import { isNullDevice, isStream } from "./paths.js";
import { attempt, UsageError } from "./status.js";

const MAX_LINKS = 40;
const WINDOWS_DEVICE = /(^|[\\/])(con|prn|aux|com\d|lpt\d):?$/i;

/** Where a chain of symbolic links ends, whether or not a file is there. */
function followLinks(path: string): string {
  let target = path;
  for (let n = 0; n < MAX_LINKS && lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink(); n++)
    target = resolve(realpathSync(dirname(target)), readlinkSync(target));
  return target;
}

/** Temporary files that `finish` has not renamed yet. They are removed if the process ends first. */
const drafts = new Set<OutputFile>();
process.once("exit", () => {
  for (const draft of drafts) draft.discard();
});

/**
 * Never replaces a capture, an egg or a schema, and replaces other text only once `finish` is called. The constructor
 * throws a UsageError if the file may not or cannot be written, so make it before any long work. Nothing is created
 * until the first write.
 */
export class OutputFile {
  /** The file behind any links. Undefined for a device or a pipe, which is written as it is. */
  private readonly target: string | undefined;
  private opened: { readonly fd: number; readonly path: string } | undefined = undefined;

  /** With `grows`, a new file can be read while it is written, and keeps what it has if the command fails. */
  constructor(
    readonly path: string,
    private readonly kind: FileKind = "text",
    private readonly grows = false,
  ) {
    if (path === "") throw new UsageError("the name of the file to write is empty");
    if (process.platform === "win32" && WINDOWS_DEVICE.test(path))
      throw new UsageError(`${path} is a name that Windows keeps for a device; choose another`);
    this.target = this.attempt(() => (isStream(path) ? undefined : followLinks(path)));
    this.check();
  }

  /** The first write has been made. */
  get isOpen(): boolean {
    return this.opened !== undefined;
  }

  /** An older file stays under the name until `finish`. */
  get isReplacing(): boolean {
    return this.target !== undefined && this.opened?.path !== this.target && this.oldFile() !== undefined;
  }

  write(bytes: Uint8Array): void {
    this.attempt(() => writeAll(this.open().fd, bytes));
  }

  /** Closes the file, and gives it its name. */
  finish(): void {
    const { target, isReplacing } = this;
    this.attempt(() => {
      const { fd, path } = this.open();
      const isDraft = target !== undefined && path !== target;
      // Another program may have put a file there in the meantime.
      if (isDraft) this.check();
      // Or else a power cut could leave neither the old content nor the new.
      if (isReplacing) fsyncSync(fd);
      this.opened = undefined;
      drafts.delete(this);
      closeSync(fd);
      if (isDraft) renameOrRemove(path, target);
    });
  }

  /** Leaves things as they were before the first write. */
  discard(): void {
    const { opened } = this;
    if (!opened) return;
    this.opened = undefined;
    drafts.delete(this);
    closeSync(opened.fd);
    if (this.target !== undefined) rmSync(opened.path, { force: true });
  }

  private oldFile(): Stats | undefined {
    return this.target === undefined ? undefined : statSync(this.target, { throwIfNoEntry: false });
  }

  private check(): void {
    const { path, target, kind } = this;
    if (target === undefined) return;
    this.attempt(() => {
      const old = this.oldFile();
      if (old?.isDirectory()) throw new UsageError(`cannot write ${path}: it is a folder; name a file`);
      const refusal = old?.size ? refusalToReplace([path, target], kind) : undefined;
      if (refusal) throw new UsageError(`${path} ${refusal}, and will not be overwritten; choose another name`);
      const named = [path, target]
        .map(kindByName)
        .find((each) => each !== kind && (each === "capture" || each === "egg"));
      if (named) {
        const [name, command] = named === "capture" ? ["a capture", "cut"] : ["an egg or a map", "extract"];
        throw new UsageError(`${path} is named like ${name}, which podwire ${command} writes; choose another name`);
      }
      if (old) accessSync(target, constants.W_OK);
      accessSync(dirname(target), constants.W_OK);
    });
  }

  private open(): { readonly fd: number; readonly path: string } {
    if (this.opened) return this.opened;
    const { target } = this;
    if (target === undefined) {
      const path = isNullDevice(this.path) ? devNull : this.path;
      this.opened = { fd: openSync(path, process.platform === "win32" ? "r+" : "a"), path };
      return this.opened;
    }
    const old = this.oldFile();
    const isInPlace = this.grows && !old;
    const path = isInPlace ? target : join(dirname(target), `.podwire-${Math.random().toString(36).slice(2)}.tmp`);
    this.opened = { fd: openSync(path, "wx", old?.mode), path };
    if (!isInPlace) drafts.add(this);
    return this.opened;
  }

  private attempt<Result>(operation: () => Result): Result {
    return attempt(`write ${this.path}`, operation);
  }
}

function renameOrRemove(draft: string, target: string): void {
  try {
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Writes a whole file by the rules of OutputFile. It is no fault if the same content is already there. */
export function saveFile(path: string, content: Uint8Array | string, kind: FileKind = "text"): void {
  const bytes = Buffer.from(content);
  const old = attempt(`write ${path}`, () => (isStream(path) ? undefined : statSync(path, { throwIfNoEntry: false })));
  if (old?.isFile() && old.size === bytes.length && bytes.equals(attempt(`read ${path}`, () => readFileSync(path))))
    return;
  const file = new OutputFile(path, kind);
  file.write(bytes);
  file.finish();
}
