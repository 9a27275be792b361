const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

export const BROADCAST_NODE = "ff:ff:ff:ff:ff:ff";

/** Whether a host, as text, stands for many. An IPv4 address that ends in .255 is taken for a subnet's broadcast. */
export function isBroadcast(host: string): boolean {
  return /^(ff:ff:ff:ff:ff:ff$|ff[0-9a-f]{2}:|2(2[4-9]|3\d)\.)|\.255$/.test(host);
}

export function formatIpv4(bytes: Uint8Array, at: number): string {
  return `${bytes[at]}.${bytes[at + 1]}.${bytes[at + 2]}.${bytes[at + 3]}`;
}

/** The short form of RFC 5952. */
function formatIpv6(bytes: Uint8Array, at: number): string {
  const groups = Array.from({ length: 8 }, (_, n) => ((bytes[at + 2 * n] << 8) | bytes[at + 2 * n + 1]).toString(16));
  return new URL(`http://[${groups.join(":")}]`).hostname.slice(1, -1);
}

export function formatMac(bytes: Uint8Array, at: number): string {
  let text = HEX[bytes[at]];
  for (let n = 1; n < 6; n++) text += `:${HEX[bytes[at + n]]}`;
  return text;
}

/** One end of a conversation. */
export interface Endpoint {
  /** An IP address or an IPX node. */
  readonly host: string;
  /** A port or an IPX socket. */
  readonly port: number;
  /** Both, as output shows them. */
  readonly text: string;
}

export function ipEndpoint(bytes: Uint8Array, at: number, addressSize: number, port: number): Endpoint {
  const host = addressSize === 4 ? formatIpv4(bytes, at) : formatIpv6(bytes, at);
  return { host, port, text: addressSize === 4 ? `${host}:${port}` : `[${host}]:${port}` };
}

/** `host` is an IP address or a host name. */
export function endpointAt({ host, port }: Pick<Endpoint, "host" | "port">): Endpoint {
  return { host, port, text: host.includes(":") ? `[${host}]:${port}` : `${host}:${port}` };
}

/** The 4 or 16 bytes of an IP address. */
export function hostBytes(host: string): Uint8Array {
  if (!host.includes(":")) return Uint8Array.from(host.split("."), Number);
  const [head, tail = []] = new URL(`http://[${host.replace(/%.*/, "")}]`).hostname
    .slice(1, -1)
    .split("::")
    .map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...new Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return Uint8Array.from(groups.map((group) => Number.parseInt(group, 16)).flatMap((word) => [word >> 8, word]));
}
