import { ACK } from "../../src/net/packet.js";

// Builders of packets, layer by layer. Checksums are left 0, unless `withChecksum` fills one in.

export const TCP = 6;
export const UDP = 17;
export const ETHER_TYPE = { ipv4: 0x0800, arp: 0x0806, ipx: 0x8137, ipv6: 0x86dd } as const;

type Bytes = ArrayLike<number>;

export function concat(...parts: Bytes[]): Uint8Array {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

export function integer(value: number | bigint, size: number, littleEndian = false): number[] {
  const bytes = Array.from({ length: size }, (_, n) => Number((BigInt(value) >> BigInt(8 * n)) & 0xffn));
  return littleEndian ? bytes : bytes.reverse();
}

export const u16 = (value: number, littleEndian = false): number[] => integer(value, 2, littleEndian);
export const u32 = (value: number, littleEndian = false): number[] => integer(value, 4, littleEndian);

/** Bytes in which a misplaced run shows. */
export function pattern(length: number, seed = 0): Uint8Array {
  return Uint8Array.from({ length }, (_, n) => (n + seed) % 251);
}

export function macAddress(text: string): number[] {
  return text.split(":").map((byte) => Number.parseInt(byte, 16));
}

function ipAddress(text: string): number[] {
  if (!text.includes(":")) return text.split(".").map(Number);
  const [head, tail = []] = text
    .split("::")
    .map((half) => (half ? half.split(":").flatMap((group) => u16(Number.parseInt(group, 16))) : []));
  return [...head, ...new Array<number>(16 - head.length - tail.length).fill(0), ...tail];
}

export interface EthernetOptions {
  sourceMac?: string;
  destinationMac?: string;
  /** Outermost first. */
  vlans?: number[];
  /** 60 gives the padding of a real network. */
  padTo?: number;
}

/** `type` is an EtherType, or an 802.3 length. */
export function ethernet(type: number, payload: Bytes, options: EthernetOptions = {}): Uint8Array {
  const { sourceMac = "02:00:00:00:00:01", destinationMac = "02:00:00:00:00:02", vlans = [], padTo = 0 } = options;
  const tags = vlans.flatMap((id, n) => [...u16(n < vlans.length - 1 ? 0x88a8 : 0x8100), ...u16(id)]);
  const frame = concat(macAddress(destinationMac), macAddress(sourceMac), tags, u16(type), payload);
  return concat(frame, new Uint8Array(Math.max(0, padTo - frame.length)));
}

export interface IpOptions {
  source?: string;
  destination?: string;
  ipId?: number;
  /** `offset` is in bytes. */
  fragment?: { offset: number; more: boolean };
  /** In place of the true value of the length field. */
  ipLength?: number;
  /** IPv4 only; a multiple of 4 bytes. */
  ipOptions?: Bytes;
}

export function ipv4(protocol: number, payload: Bytes, options: IpOptions = {}): Uint8Array {
  const { source = "200.0.0.1", destination = "200.0.0.113", ipId = 0, fragment, ipOptions = [] } = options;
  const headerLength = 20 + ipOptions.length;
  return concat(
    [0x40 | (headerLength / 4), 0],
    u16(options.ipLength ?? headerLength + payload.length),
    u16(ipId),
    u16(fragment ? (fragment.more ? 0x2000 : 0) | (fragment.offset / 8) : 0x4000),
    [64, protocol, 0, 0],
    ipAddress(source),
    ipAddress(destination),
    ipOptions,
    payload,
  );
}

export function ipv6(protocol: number, payload: Bytes, options: IpOptions = {}): Uint8Array {
  const { source = "2001:db8::1", destination = "2001:db8::2", ipId = 0, fragment } = options;
  const extension = fragment ? concat([protocol, 0], u16(fragment.offset | Number(fragment.more)), u32(ipId)) : [];
  return concat(
    [0x60, 0, 0, 0],
    u16(options.ipLength ?? extension.length + payload.length),
    [fragment ? 44 : protocol, 64],
    ipAddress(source),
    ipAddress(destination),
    extension,
    payload,
  );
}

export interface UdpOptions {
  sourcePort?: number;
  destinationPort?: number;
  payload?: Bytes;
}

export function udp({ sourcePort = 40000, destinationPort = 213, payload = [] }: UdpOptions = {}): Uint8Array {
  return concat(u16(sourcePort), u16(destinationPort), u16(8 + payload.length), u16(0), payload);
}

export interface TcpOptions extends UdpOptions {
  sequence?: number;
  acknowledgement?: number;
  flags?: number;
  window?: number;
  /** A multiple of 4 bytes. */
  tcpOptions?: Bytes;
}

export function tcp(options: TcpOptions = {}): Uint8Array {
  const { sourcePort = 40000, destinationPort = 1501, sequence = 0, acknowledgement = 0, flags = ACK } = options;
  const { tcpOptions = [], payload = [], window = 0xffff } = options;
  return concat(
    u16(sourcePort),
    u16(destinationPort),
    u32(sequence),
    u32(acknowledgement),
    [(5 + tcpOptions.length / 4) << 4, flags, ...u16(window), 0, 0, 0, 0],
    tcpOptions,
    payload,
  );
}

/** A TCP segment or UDP datagram with its true checksum. */
export function withChecksum(protocol: number, transport: Uint8Array, options: IpOptions = {}): Uint8Array {
  const isIpv6 = (options.source ?? options.destination)?.includes(":");
  const addresses = isIpv6 ? ipv6(0, [], options).subarray(8, 40) : ipv4(0, [], options).subarray(12, 20);
  const summed = concat(addresses, [0, protocol], u16(transport.length), transport);
  const sum = summed.reduce((total, byte, n) => total + (n % 2 ? byte : 256 * byte), 0);
  const result = transport.slice();
  result.set(u16(0xffff - (sum % 0xffff)), protocol === TCP ? 16 : 6);
  return result;
}

/** Ethernet with IPv4, or with IPv6 if an address is one. */
export function ipFrame(protocol: number, payload: Bytes, options: EthernetOptions & IpOptions = {}): Uint8Array {
  return (options.source ?? options.destination)?.includes(":")
    ? ethernet(ETHER_TYPE.ipv6, ipv6(protocol, payload, options), options)
    : ethernet(ETHER_TYPE.ipv4, ipv4(protocol, payload, options), options);
}

export function tcpFrame(options: EthernetOptions & IpOptions & TcpOptions = {}): Uint8Array {
  return ipFrame(TCP, tcp(options), options);
}

export function udpFrame(options: EthernetOptions & IpOptions & UdpOptions = {}): Uint8Array {
  return ipFrame(UDP, udp(options), options);
}

export function arpFrame(
  operation: "request" | "reply",
  senderMac: string,
  sender: string,
  target: string,
): Uint8Array {
  const header = concat(u16(1), u16(ETHER_TYPE.ipv4), [6, 4], u16(operation === "request" ? 1 : 2));
  const arp = concat(header, macAddress(senderMac), ipAddress(sender), new Uint8Array(6), ipAddress(target));
  return ethernet(ETHER_TYPE.arp, arp, { sourceMac: senderMac, destinationMac: "ff:ff:ff:ff:ff:ff" });
}
