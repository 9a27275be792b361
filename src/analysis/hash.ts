// 32-bit FNV-1a. It tells whether two things are the same without keeping a copy of the first.

const OFFSET_BASIS = 0x811c9dc5;
const PRIME = 0x01000193;

export function mixed(hash: number, value: number): number {
  return Math.imul(hash ^ value, PRIME);
}

export function hashOf(bytes: Uint8Array): number {
  let hash = OFFSET_BASIS;
  for (let at = 0; at < bytes.length; at++) hash = mixed(hash, bytes[at]);
  return hash;
}
