export const COMPRESSION_MAGIC_LENGTH = 4;

const LZ4_MAGIC = [0x04, 0x22, 0x4d, 0x18];

/** The two that Wireshark saves. */
export function compressionOf(head: Uint8Array): "gzip" | "LZ4" | undefined {
  if (head[0] === 0x1f && head[1] === 0x8b) return "gzip";
  return LZ4_MAGIC.every((byte, at) => head[at] === byte) ? "LZ4" : undefined;
}
