// The values of `ipv4` and `mac` fields, which are decoded to text.

/** The bytes of an IPv4 or MAC address, or undefined if the text is neither. */
export function addressBytes(text: string): Uint8Array | undefined {
  const radix = /^\d+(\.\d+){3}$/.test(text) ? 10 : /^[\da-f]{2}(:[\da-f]{2}){5}$/i.test(text) ? 16 : undefined;
  const parts = text.split(/[.:]/).map((part) => Number.parseInt(part, radix));
  return radix && parts.every((part) => part < 256) ? Uint8Array.from(parts) : undefined;
}

/** An address as expressions see it; NaN if the text is none. */
export function addressNumber(text: string): number {
  return addressBytes(text)?.reduce((sum, byte) => sum * 256 + byte, 0) ?? Number.NaN;
}
