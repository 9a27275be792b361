import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { CaptureError, unreadable } from "../capture/errors.js";

type Child = ChildProcessByStdio<null, Readable, Readable>;

/** How long dumpcap gets to write its last packets and its statistics. */
const GRACE_MS = 2000;
const MAX_REMARKS = 64 * 1024;
const ROUTINE_LINES = /^(Capturing on|File:|Packets).*$/gm;
const DROPS = /^Packets received\/dropped on interface .*: \d+\/(\d+)/gm;

/** Wireshark's installers for Windows and macOS do not put it on the PATH. */
function candidates(): string[] {
  if (process.platform === "win32")
    return ["dumpcap", join(process.env.ProgramFiles ?? "C:\\Program Files", "Wireshark", "dumpcap.exe")];
  return process.platform === "darwin"
    ? ["dumpcap", "/Applications/Wireshark.app/Contents/MacOS/dumpcap"]
    : ["dumpcap"];
}

async function start(words: readonly string[]): Promise<Child> {
  for (const program of candidates()) {
    const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe"] });
    try {
      await once(child, "spawn");
      return child;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== "ENOENT") throw unreadable(`cannot run dumpcap (${code}); on Linux, join the group wireshark`);
    }
  }
  throw unreadable("dumpcap was not found; it comes with Wireshark. Install that, or put dumpcap on the PATH");
}

function stop(child: Child): void {
  // Windows has no gentle way to stop a program, but there it shares our console and has had the Ctrl-C too.
  if (process.platform !== "win32") child.kill();
  const giveUp = (): void => {
    child.kill("SIGKILL");
    child.stdout.push(null);
    child.stderr.destroy();
  };
  const timer = setTimeout(giveUp, GRACE_MS).unref();
  child.once("close", () => clearTimeout(timer));
}

/** A live capture by Wireshark's dumpcap, until the signal. */
export class Dumpcap {
  /** What it said beyond its routine lines, unless that has been thrown as an error. */
  remarks = "";
  /** By its closing statistics. */
  dropped = 0;
  private readonly words: readonly string[];

  constructor(
    interfaces: readonly string[],
    filter: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.words = ["-q", "-w", "-", ...(filter ? ["-f", filter] : []), ...interfaces.flatMap((name) => ["-i", name])];
  }

  /** If dumpcap fails, it throws a CaptureError after the bytes that came before. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    const child = await start(this.words);
    let said = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      said = (said + text).slice(-MAX_REMARKS);
    });
    const closed = once(child, "close");
    const kill = (): boolean => child.kill();
    process.once("exit", kill);
    if (this.signal.aborted) stop(child);
    else this.signal.addEventListener("abort", () => stop(child));
    let size = 0;
    try {
      for await (const chunk of child.stdout) {
        size += chunk.length;
        yield chunk;
      }
      const [status, killedBy] = await closed;
      this.dropped = [...said.matchAll(DROPS)].reduce((sum, [, count]) => sum + Number(count), 0);
      const remarks = said
        .replace(ROUTINE_LINES, "")
        .replace(/^dumpcap: /gm, "")
        .replace(/\s+/g, " ")
        .trim();
      if (this.signal.aborted) this.remarks = remarks;
      // Its status is 0 even after an error in the middle of a capture.
      else if (status !== 0 || remarks || size === 0)
        throw failure(remarks || (killedBy ?? `exit status ${status}`), size);
    } finally {
      kill();
    }
  }
}

function failure(cause: string, size: number): CaptureError {
  if (size === 0) return unreadable(`dumpcap stopped: ${cause} (dumpcap -D lists the interfaces)`);
  return new CaptureError("stopped", size, `dumpcap stopped before the end: ${cause}`);
}
