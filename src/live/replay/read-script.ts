import { open, readFile } from "node:fs/promises";
import { HEAD_SIZE, isCapture } from "../../capture/is-capture.js";
import { builtInProtocols } from "../../dissectors/protocols.js";
import { readCapture } from "../../input/read-capture.js";
import { decodeTextFile } from "../../input/text-file.js";
import type { Protocol } from "../../schema/model.js";
import { CaptureScript } from "./from-capture.js";
import { scriptOfJson } from "./from-json.js";
import { type Script, ScriptError } from "./script.js";

export const MAX_JSON_SIZE = 8 << 20;

export interface ScriptOptions {
  readonly protocols?: readonly Protocol[];
  /** A recorded host, or host and port. The default is the conversation with the most bytes. */
  readonly conversation?: string;
  /** For JSON lines of a protocol that is on both TCP and UDP. */
  readonly udp?: boolean;
  /** Takes a line about a capture that is cut or damaged. What came before the cut is played. */
  readonly onCut?: (text: string) => void;
}

/** A capture stays on disk, since it may be large. Anything else is read whole. */
async function bytesUnlessCapture(path: string): Promise<Uint8Array | undefined> {
  const file = await open(path);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return await readFile(file);
    const { buffer, bytesRead } = await file.read(new Uint8Array(HEAD_SIZE), 0, HEAD_SIZE, 0);
    if (isCapture(buffer.subarray(0, bytesRead))) return undefined;
    if (stats.size <= MAX_JSON_SIZE) return await readFile(file);
    throw new ScriptError(
      `it is no capture, and JSON lines may take at most ${MAX_JSON_SIZE >> 20} MB; decode a part, with -Y`,
    );
  } finally {
    await file.close();
  }
}

/** Reads one conversation from a capture, or from JSON lines. Throws a ScriptError or a CaptureError. */
export async function readScript(source: string | Uint8Array, options: ScriptOptions = {}): Promise<Script> {
  const { protocols = builtInProtocols(), conversation } = options;
  const bytes = typeof source === "string" ? await bytesUnlessCapture(source) : source;
  if (bytes && !isCapture(bytes)) return scriptOfJson(decodeTextFile(bytes), protocols, conversation, options.udp);
  const script = new CaptureScript(protocols, conversation);
  for await (const event of readCapture(bytes ?? source, { protocols, hops: true })) {
    if (event.kind === "finding" && event.code === "capture-cut") options.onCut?.(event.text);
    script.take(event);
  }
  return script.finish();
}
