/** Adds a number to a hash. */
export function mix(hash: number, word: number): number {
  return Math.imul((hash << 13) | (hash >>> 19), 0x9e3779b1) ^ word;
}

/** A quick hash, to notice the same bytes again. It runs in two lanes, so that the multiplications overlap. */
export function hashOf(view: DataView, from: number, end: number): number {
  let even = end - from;
  let odd = 0;
  if (end - from < 8) {
    for (let at = from; at < end; at++) even = mix(even, view.getUint8(at));
    return even;
  }
  for (let at = from; at + 8 < end; at += 8) {
    even = mix(even, view.getInt32(at, true));
    odd = mix(odd, view.getInt32(at + 4, true));
  }
  // The last two words may overlap the others.
  return mix(mix(mix(mix(even, view.getInt32(end - 8, true)), 0), odd), 0) ^ view.getInt32(end - 4, true);
}

export function hashOfBytes(bytes: Uint8Array): number {
  return hashOf(new DataView(bytes.buffer, bytes.byteOffset, bytes.length), 0, bytes.length);
}
