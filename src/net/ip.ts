import type { FragmentReassembler } from "./ip-fragments.js";
import type { Packet } from "./packet.js";
import { damagedHeader, setWireLength, shortHeader, skipHeader, wireLengthOf } from "./payload.js";

const IPV4_HEADER_LENGTH = 20;
const IPV4_MORE_FRAGMENTS = 0x2000;
const IPV4_FRAGMENT_OFFSET = 0x1fff;

const IPV6_HEADER_LENGTH = 40;
const IPV6_MORE_FRAGMENTS = 0x0001;
const IPV6_FRAGMENT_OFFSET = 0xfff8;
const MIN_EXTENSION_LENGTH = 8;
const HOP_BY_HOP = 0;
const ROUTING = 43;
const FRAGMENT = 44;
const AUTHENTICATION = 51;
const DESTINATION_OPTIONS = 60;

/** The protocol number of the payload, or a name for a packet that has none to offer. */
export type IpPayload = number | string;

export function readIpv4(packet: Packet, fragments: FragmentReassembler): IpPayload {
  const { bytes, view, start } = packet;
  if (packet.end - start < IPV4_HEADER_LENGTH) return shortHeader(packet, "IPv4");
  const headerLength = (bytes[start] & 0x0f) * 4;
  // With segmentation offload the network card fills in the length, after the capture.
  const length = view.getUint16(start + 2) || wireLengthOf(packet);
  if (bytes[start] >> 4 !== 4 || headerLength < IPV4_HEADER_LENGTH || length < headerLength) {
    return damagedHeader("IPv4");
  }
  setAddresses(packet, start + 12, 4);
  packet.ipId = view.getUint16(start + 4);
  setWireLength(packet, length);
  skipHeader(packet, headerLength);

  const protocol = bytes[start + 9];
  const fragmentation = view.getUint16(start + 6);
  const offset = (fragmentation & IPV4_FRAGMENT_OFFSET) * 8;
  const isLast = (fragmentation & IPV4_MORE_FRAGMENTS) === 0;
  if (offset === 0 && isLast) return protocol;
  return reassemble(packet, fragments, packet.ipId, protocol, offset, isLast) ?? "IPv4 fragment";
}

export function readIpv6(packet: Packet, fragments: FragmentReassembler): IpPayload {
  const { bytes, view, start } = packet;
  if (packet.end - start < IPV6_HEADER_LENGTH) return shortHeader(packet, "IPv6");
  if (bytes[start] >> 4 !== 6) return damagedHeader("IPv6");
  setAddresses(packet, start + 8, 16);
  packet.ipId = 0;
  packet.start += IPV6_HEADER_LENGTH;
  // Offloaded segments and jumbograms have length 0.
  setWireLength(packet, view.getUint16(start + 4) || wireLengthOf(packet));

  let next: IpPayload = bytes[start + 6];
  while (isExtension(next)) next = readExtension(packet, fragments, next);
  return next;
}

function isExtension(type: IpPayload): boolean {
  return (
    type === HOP_BY_HOP ||
    type === ROUTING ||
    type === FRAGMENT ||
    type === AUTHENTICATION ||
    type === DESTINATION_OPTIONS
  );
}

function readExtension(packet: Packet, fragments: FragmentReassembler, type: IpPayload): IpPayload {
  const { bytes, view, start } = packet;
  if (packet.end - start < MIN_EXTENSION_LENGTH) return shortHeader(packet, "IPv6 extension");
  const next = bytes[start];
  if (type === FRAGMENT) {
    packet.start += MIN_EXTENSION_LENGTH;
    const fragmentation = view.getUint16(start + 2);
    const offset = fragmentation & IPV6_FRAGMENT_OFFSET;
    const isLast = (fragmentation & IPV6_MORE_FRAGMENTS) === 0;
    if (offset === 0 && isLast) return next;
    return reassemble(packet, fragments, view.getUint32(start + 4), next, offset, isLast) ?? "IPv6 fragment";
  }
  const length = MIN_EXTENSION_LENGTH + bytes[start + 1] * (type === AUTHENTICATION ? 4 : 8);
  if (length > wireLengthOf(packet)) return damagedHeader("IPv6 extension");
  skipHeader(packet, length);
  return next;
}

function setAddresses(packet: Packet, at: number, size: number): void {
  packet.addressSize = size;
  packet.sourceAt = at;
  packet.destinationAt = at + size;
}

/** If this fragment completes a datagram, points the packet at that, and returns its protocol. */
function reassemble(
  packet: Packet,
  fragments: FragmentReassembler,
  id: number,
  protocol: number,
  offset: number,
  isLast: boolean,
): number | undefined {
  const addresses = packet.bytes.subarray(packet.sourceAt, packet.destinationAt + packet.addressSize);
  const data = packet.bytes.subarray(packet.start, packet.end);
  const length = wireLengthOf(packet);
  const datagram = fragments.add({ addresses, id, protocol, offset, length, data, isLast }, packet.frame);
  if (!datagram) return undefined;
  packet.bytes = datagram.bytes;
  packet.view = new DataView(datagram.bytes.buffer);
  setAddresses(packet, 0, packet.addressSize);
  packet.start = addresses.length;
  packet.end = datagram.bytes.length;
  packet.missing = datagram.missing;
  packet.fragmentFrames = datagram.frames;
  return datagram.protocol;
}
