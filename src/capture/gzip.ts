export const GZIP_MAGIC_LENGTH = 2;

export function isGzip(bytes: Uint8Array): boolean {
  return bytes.length >= GZIP_MAGIC_LENGTH && bytes[0] === 0x1f && bytes[1] === 0x8b;
}
