import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

export class DumpcapError extends Error {}

/** Wireshark's installers for Windows and macOS do not put it on the PATH. */
function candidates(): string[] {
  if (process.platform === "win32")
    return ["dumpcap", join(process.env.ProgramFiles ?? "C:\\Program Files", "Wireshark", "dumpcap.exe")];
  return process.platform === "darwin"
    ? ["dumpcap", "/Applications/Wireshark.app/Contents/MacOS/dumpcap"]
    : ["dumpcap"];
}

/** Captures until the signal. Throws a DumpcapError if dumpcap is missing or fails. */
export async function* dumpcap(
  interfaces: readonly string[],
  filter: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const words = ["-q", "-w", "-", ...(filter ? ["-f", filter] : []), ...interfaces.flatMap((name) => ["-i", name])];
  for (const program of candidates()) {
    const child = spawn(program, words, { stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
    const failure: NodeJS.ErrnoException | undefined = await once(child, "spawn").then(
      () => undefined,
      (error) => error,
    );
    if (failure?.code === "ENOENT") continue;
    if (failure) throw new DumpcapError(`cannot run dumpcap (${failure.code}); on Linux, join the group wireshark`);

    let complaints = "";
    child.stderr.on("data", (text) => {
      complaints = (complaints + text).slice(-4000);
    });
    const closed = once(child, "close");
    const stop = (): boolean => child.kill();
    signal.addEventListener("abort", stop);
    process.once("exit", stop);
    try {
      yield* child.stdout;
      const [status] = await closed;
      const cause = complaints
        .replace(/^(Capturing on|File:|Packets).*$/gm, "")
        .replace(/\s+/g, " ")
        .trim()
        .replace(/^dumpcap: /, "");
      if (status !== 0 && !signal.aborted)
        throw new DumpcapError(`dumpcap stopped: ${cause.slice(0, 300)} (dumpcap -D lists the interfaces)`);
      return;
    } finally {
      stop();
    }
  }
  throw new DumpcapError("dumpcap was not found; it comes with Wireshark. Install that, or put dumpcap on the PATH");
}
