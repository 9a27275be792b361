import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** UTF-8, unless a byte-order mark says UTF-16, as in the files that PowerShell writes. */
export function decodeTextFile(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}
