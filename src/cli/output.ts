import { closeSync, existsSync, fstatSync, openSync, readSync, statSync, writeSync } from "node:fs";
import { HEAD_SIZE, isCapture } from "../capture/is-capture.js";
import { ByteWriter } from "../output/byte-writer.js";
import { withFile } from "../output/folder.js";
import { noPaint, type Paint } from "../output/paint.js";
import { attempt, ClosedPipe, UsageError } from "./status.js";

const STDOUT = 1;
const KEPT_FILE = /\.(egg|map|partial|ya?ml|ini)$/i;
const STREAMS = ["stdin", "stdout", "stderr"] as const;

export const colorOption = {
  color: {
    choices: ["auto", "always", "never"],
    default: "auto",
    describe: "Colour; auto follows the terminal and NO_COLOR",
  },
} as const;

export type ColorChoice = (typeof colorOption.color.choices)[number];

export const outputOption = {
  output: { alias: "o", type: "string", requiresArg: true, describe: "Write to this file, as UTF-8" },
} as const;

export const reportOptions = {
  format: { choices: ["text", "json"], default: "text", describe: "json is one object per line" },
  ...outputOption,
  ...colorOption,
} as const;

export function isTerminal(fd: 0 | 1 | 2): boolean {
  // Asking the stream first would make a pipe non-blocking.
  return fstatSync(fd).isCharacterDevice() && process[STREAMS[fd]].isTTY === true;
}

/** Blocks until all is written, so that a slow reader holds podwire back instead of filling its memory. */
function writeBlocking(fd: number, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(fd, bytes, at);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EPIPE" || code === "EOF" || code === "ECONNRESET") throw new ClosedPipe();
      if (code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function holdsCapture(path: string): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const head = new Uint8Array(HEAD_SIZE);
  return isCapture(
    head.subarray(
      0,
      withFile(path, "r", (fd) => readSync(fd, head)),
    ),
  );
}

/** Captures, eggs, schemas and rosters cannot be made again, so a slip on the command line must not cost one. */
function refuseToOverwrite(path: string): void {
  const isKept = KEPT_FILE.test(path) && existsSync(path);
  if (!isKept && !attempt(`write ${path}`, () => holdsCapture(path))) return;
  throw new UsageError(
    `${path} ${isKept ? "exists" : "is a capture"}, and will not be overwritten; choose another name`,
  );
}

/** Standard output, or the file of `-o`. The file is not touched until there is something to put in it. */
export class Output {
  readonly writer: ByteWriter;
  readonly isTerminal: boolean;
  private fd: number | undefined = undefined;
  private isGone = false;

  /** With `outlivesReader`, a closed pipe only ends the writing. */
  constructor(
    private readonly path?: string,
    private readonly outlivesReader = false,
  ) {
    if (path === "-") this.path = undefined;
    if (this.path !== undefined) refuseToOverwrite(this.path);
    this.isTerminal = this.path === undefined && isTerminal(STDOUT);
    this.writer = new ByteWriter((bytes) => this.write(bytes));
  }

  async paint(color: ColorChoice): Promise<Paint> {
    const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
    const isForced = Boolean(FORCE_COLOR) && FORCE_COLOR !== "0" && this.path === undefined;
    const isWanted =
      color === "auto" ? !NO_COLOR && (isForced || (this.isTerminal && TERM !== "dumb")) : color === "always";
    return isWanted ? (await import("./colors.js")).paint : noPaint;
  }

  /** Writes the last text, and closes. */
  finish(text = ""): void {
    this.writer.text(text);
    this.writer.flush();
    if (this.path !== undefined && (this.fd !== undefined || process.exitCode !== 2)) closeSync(this.open());
  }

  private open(): number {
    const { path } = this;
    this.fd ??= path === undefined ? STDOUT : attempt(`write ${path}`, () => openSync(path, "w"));
    return this.fd;
  }

  private write(bytes: Uint8Array): void {
    if (this.isGone) return;
    try {
      // A Windows console shows UTF-8 only if it comes through the stream.
      if (this.isTerminal) process.stdout.write(Buffer.from(bytes));
      else attempt(`write ${this.path ?? "to standard output"}`, () => writeBlocking(this.open(), bytes));
    } catch (error) {
      this.isGone = true;
      if (!(error instanceof ClosedPipe && this.outlivesReader)) throw error;
    }
  }
}
