import type { UdpSenders } from "./checksum.js";
import { type Packet, type PacketHandler, TCP, UDP } from "./packet.js";
import { damagedHeader, setWireLength, shortHeader, skipHeader, wireLengthOf } from "./payload.js";

const TCP_HEADER_LENGTH = 20;
/** Up to and including the flags; the rest of the header may be sliced off. */
const TCP_NEEDED_LENGTH = 14;
const MAX_WINDOW = 0xffff;
const [END_OF_OPTIONS, NO_OPERATION, WINDOW_SCALE] = [0, 1, 3];
export const MAX_WINDOW_SHIFT = 14;
const UDP_HEADER_LENGTH = 8;

const PROTOCOL_NAMES: ReadonlyMap<number, string> = new Map([
  [1, "ICMP"],
  [2, "IGMP"],
  [47, "GRE"],
  [50, "ESP"],
  [58, "ICMPv6"],
  [132, "SCTP"],
]);

export function decodeTransport(
  packet: Packet,
  protocol: number,
  udpSenders: UdpSenders,
  handler: PacketHandler,
): void {
  let other: string | undefined;
  if (protocol === TCP) other = readTcp(packet);
  else if (protocol === UDP)
    other = readUdp(packet) ?? (udpSenders.isDamaged(packet) ? "damaged UDP datagram" : undefined);
  else other = PROTOCOL_NAMES.get(protocol) ?? `IP protocol ${protocol}`;

  if (other !== undefined) handler.other(other, packet.frame);
  else if (protocol === TCP) handler.tcp(packet);
  else handler.udp(packet);
}

/** Returns what is wrong, if anything. */
function readTcp(packet: Packet): string | undefined {
  const { bytes, view, start } = packet;
  if (packet.end - start < TCP_NEEDED_LENGTH) return shortHeader(packet, "TCP");
  const headerLength = (bytes[start + 12] >> 4) * 4;
  if (headerLength < TCP_HEADER_LENGTH || headerLength > wireLengthOf(packet)) return damagedHeader("TCP");
  readPorts(packet);
  packet.sequence = view.getInt32(start + 4);
  packet.acknowledgement = view.getInt32(start + 8);
  packet.flags = bytes[start + 13];
  packet.window = start + 16 <= packet.end ? view.getUint16(start + 14) : MAX_WINDOW;
  skipHeader(packet, headerLength);
  return undefined;
}

/** The most that the windows of a SYN's sender are shifted by (RFC 7323). */
export function windowShiftOf({ bytes, transportAt, start, missing }: Packet): number {
  if (missing > 0) return MAX_WINDOW_SHIFT;
  for (let at = transportAt + TCP_HEADER_LENGTH; at + 3 <= start && bytes[at] !== END_OF_OPTIONS; ) {
    if (bytes[at] === WINDOW_SCALE) return Math.min(bytes[at + 2], MAX_WINDOW_SHIFT);
    at += bytes[at] === NO_OPERATION ? 1 : Math.max(2, bytes[at + 1]);
  }
  return 0;
}

/** A reset may give its cause as ASCII text, which is no part of any message (RFC 9293, 3.5.3). */
export function dropResetCause(packet: Packet): void {
  const { bytes, start, end } = packet;
  const text = bytes.subarray(start, bytes[end - 1] === 0 ? end - 1 : end);
  if (text.every((byte) => byte >= 9 && byte < 127)) setWireLength(packet, 0);
}

/** Returns what is wrong, if anything. */
function readUdp(packet: Packet): string | undefined {
  if (packet.end - packet.start < UDP_HEADER_LENGTH) return shortHeader(packet, "UDP");
  const available = wireLengthOf(packet);
  const length = packet.view.getUint16(packet.start + 4) || available;
  if (length < UDP_HEADER_LENGTH) return damagedHeader("UDP");
  readPorts(packet);
  if (length < available) setWireLength(packet, length);
  packet.start += UDP_HEADER_LENGTH;
  return undefined;
}

function readPorts(packet: Packet): void {
  packet.transportAt = packet.start;
  packet.sourcePort = packet.view.getUint16(packet.start);
  packet.destinationPort = packet.view.getUint16(packet.start + 2);
}
