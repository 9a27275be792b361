import { fstatSync, writeSync } from "node:fs";
import { ByteWriter } from "../output/byte-writer.js";
import { noPaint, type Paint } from "../output/paint.js";
import type { FileKind } from "./kept-files.js";
import { OutputFile } from "./output-file.js";
import { attempt, ClosedPipe, EXIT, tell } from "./status.js";

const STDOUT = 1;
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
  // fstat comes first, because touching `process.stdout` makes a pipe non-blocking.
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

export interface OutputOptions {
  /** What the file of `-o` holds, if it is not text. */
  readonly kind?: FileKind;
  /** A new file can be read while it is written. */
  readonly grows?: boolean;
}

/** Standard output, or the file of `-o`. */
export class Output {
  readonly writer: ByteWriter;
  readonly isTerminal: boolean;
  /** The command was interrupted, so this output must not take the place of an older file. */
  isCutShort = false;
  private readonly file: OutputFile | undefined;
  private isGone = false;

  /** With `outlivesReader`, a closed pipe only ends the writing. */
  constructor(
    path?: string,
    private readonly outlivesReader = false,
    { kind, grows }: OutputOptions = {},
  ) {
    this.file = path === undefined || path === "-" ? undefined : new OutputFile(path, kind, grows);
    this.isTerminal = !this.file && isTerminal(STDOUT);
    this.writer = new ByteWriter((bytes) => this.write(bytes));
  }

  async paint(color: ColorChoice): Promise<Paint> {
    const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
    const isForced = Boolean(FORCE_COLOR) && FORCE_COLOR !== "0" && !this.file;
    const isWanted =
      color === "auto" ? !NO_COLOR && (isForced || (this.isTerminal && TERM !== "dumb")) : color === "always";
    return isWanted ? (await import("./colors.js")).paint : noPaint;
  }

  /** Writes the last text, and closes. */
  finish(text = ""): void {
    this.writer.text(text);
    this.writer.flush();
    const { file } = this;
    if (!file) return;
    const hasFailed = process.exitCode === EXIT.unusable;
    if ((hasFailed || this.isCutShort) && file.isReplacing) {
      file.discard();
      tell(`${file.path} is left as it was, because the new result is not whole`);
    } else if (file.isOpen || !hasFailed) file.finish();
  }

  /** Writes bytes as they are, past the writer. */
  write(bytes: Uint8Array): void {
    if (this.isGone) return;
    try {
      if (this.file) this.file.write(bytes);
      // A Windows console shows UTF-8 only if it comes through the stream.
      else if (this.isTerminal) process.stdout.write(Buffer.from(bytes));
      else attempt("write to standard output", () => writeBlocking(STDOUT, bytes));
    } catch (error) {
      this.isGone = true;
      if (!(error instanceof ClosedPipe && this.outlivesReader)) throw error;
    }
  }
}
