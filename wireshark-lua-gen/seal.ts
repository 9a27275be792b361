// A plugin's first line says that podwire wrote it, with a fingerprint of the rest that shows any later edit.

const MARKER = "-- Wireshark plugin written by podwire.";

/** 64-bit FNV-1a. It has only accidents to notice, and must also run in a browser. */
export function fingerprintOf(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (let at = 0; at < text.length; at++)
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(at))) * 0x100000001b3n);
  return hash.toString(16).padStart(16, "0");
}

export function sealed(plugin: string): string {
  return `${MARKER} Fingerprint: ${fingerprintOf(plugin)}\n${plugin}`;
}

/** `unsealed`: from podwire 0.1, which wrote no fingerprint, so that an edit cannot be told. */
export type Origin = "podwire" | "edited" | "unsealed" | "other";

export function originOf(file: string): Origin {
  // Git and editors on Windows change line ends and add a byte order mark, which is no edit.
  const text = file.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  if (!text.startsWith(MARKER)) return "other";
  if (!text.startsWith(`${MARKER} Fingerprint:`)) return "unsealed";
  return sealed(text.slice(text.indexOf("\n") + 1)) === text ? "podwire" : "edited";
}
