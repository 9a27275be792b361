import { byteAt, type Row, sizeOf } from "./rows.js";

const isPrintable = (byte: number): boolean => (byte >= 32 && byte < 127) || byte === 9 || byte === 10 || byte === 13;

/** The bytes of text from `offset` on. `width` is that of a character: 1, or 2 for little-endian UTF-16. */
export function textSize(row: Row, offset: number, width = 1): number {
  const end = sizeOf(row) - width;
  let at = offset;
  while (at <= end && isPrintable(byteAt(row, at)) && (width === 1 || byteAt(row, at + 1) === 0)) at += width;
  return at - offset;
}

/** How much likelier each character is in text than among numbers, in bits. */
const CHARACTER_BITS = Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[a-z ]/.test(character)) return 2.4;
  if (/[A-Z0-9]/.test(character)) return 1.9;
  return /[._\-:/\\,]/.test(character) ? 1.2 : -1;
});

/** The evidence that these printable bytes are text. */
export function textEvidence(row: Row, offset: number, size: number, width = 1): number {
  let bits = 0;
  for (let at = offset; at < offset + size; at += width) {
    const code = byteAt(row, at);
    const isRepeat =
      at >= offset + 2 * width && code === byteAt(row, at - width) && code === byteAt(row, at - 2 * width);
    bits += (isRepeat ? 0.5 : CHARACTER_BITS[code]) + (width - 1);
  }
  return bits;
}

export function textOf(row: Row, offset: number, width = 1): string {
  const length = Math.min(textSize(row, offset, width) / width, 256);
  return String.fromCharCode(...Array.from({ length }, (_, n) => byteAt(row, offset + n * width)));
}
