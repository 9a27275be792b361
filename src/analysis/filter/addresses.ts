import { hostBytes } from "../../net/address.js";

const MAX_REMEMBERED = 1024;
const NODE = /^[\da-f]{2}([:.-]?[\da-f]{2}){5}$/i;

const remembered = new Map<string, Uint8Array>();

/** Pairs of hex digits, whatever lies between them. */
export function hexPairs(text: string): Uint8Array {
  return Uint8Array.from(text.match(/[\da-f]{2}/gi) ?? [], (pair) => Number.parseInt(pair, 16));
}

/** The 4, 16 or 6 bytes of an IPv4, IPv6 or Ethernet address. */
export function parseAddressBytes(text: string): Uint8Array | undefined {
  if (/^\d+(\.\d+){3}$/.test(text)) {
    const parts = text.split(".").map(Number);
    return parts.every((part) => part < 256) ? Uint8Array.from(parts) : undefined;
  }
  if (NODE.test(text)) return hexPairs(text);
  return URL.canParse(`http://[${text}]`) ? hostBytes(text) : undefined;
}

/** For a field's value. A capture's few addresses come again and again, so they are parsed once. */
export function cachedAddressBytes(address: string): Uint8Array {
  let bytes = remembered.get(address);
  if (!bytes) {
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    bytes = parseAddressBytes(address) ?? new Uint8Array(0);
    remembered.set(address, bytes);
  }
  return bytes;
}

/** Orders two addresses by their first `bits`. Addresses of different families give NaN. */
export function compareAddresses(a: Uint8Array, b: Uint8Array, bits: number = 8 * a.length): number {
  if (a.length !== b.length) return Number.NaN;
  for (let at = 0; 8 * at < bits; at++) {
    const ignored = Math.max(0, 8 * (at + 1) - bits);
    const difference = (a[at] >> ignored) - (b[at] >> ignored);
    if (difference !== 0) return difference;
  }
  return 0;
}
