import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A byte-order mark, as Windows editors write one, overrules `encoding`. */
export function decodeTextFile(bytes: Uint8Array, encoding: "macintosh" | "utf-8"): string {
  return legacyHookDecode(bytes, encoding);
}
