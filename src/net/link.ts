import type { Frame } from "../capture/frame.js";
import { unreadLinkName, unreadPppName } from "./link-names.js";
import type { Packet } from "./packet.js";
import { damagedHeader, setWireLength, shortHeader, wireLengthOf } from "./payload.js";

export const ETHER_TYPE_IPV4 = 0x0800;
export const ETHER_TYPE_ARP = 0x0806;
export const ETHER_TYPE_IPX = 0x8137;
export const ETHER_TYPE_IPV6 = 0x86dd;
const ETHER_TYPE_VLAN = 0x8100;
const ETHER_TYPE_OUTER_VLAN = 0x88a8;
const ETHER_TYPE_OLD_OUTER_VLAN = 0x9100;
const ETHER_TYPE_PPPOE_SESSION = 0x8864;
const MAX_802_3_LENGTH = 1500;

const LINK_NULL = 0;
const LINK_ETHERNET = 1;
const LINK_PPP = 9;
const LINK_OLD_RAW = 12;
const LINK_OPENBSD_RAW = 14;
const LINK_PPP_SERIAL = 50;
const LINK_PPPOE = 51;
const LINK_RAW = 101;
const LINK_LOOP = 108;
const LINK_COOKED = 113;
/** Meant for private use, and taken by macOS for PKTAP. */
const LINK_APPLE_PKTAP = 149;
const LINK_PPP_WITH_DIRECTION = 204;
const LINK_IPV4 = 228;
const LINK_IPV6 = 229;
const LINK_PKTAP = 258;
const LINK_COOKED_V2 = 276;

const COOKED_RAW_802_3 = 1;
const COOKED_802_2 = 4;

const SAP_IP = 0x06;
const SAP_SNAP = 0xaa;
const SAP_IPX = 0xe0;
const LLC_UNNUMBERED_INFORMATION = 3;
const OUI_BRIDGE_TUNNEL = 0xf8;
const IPX_NO_CHECKSUM = 0xffff;

const PPP_ADDRESS_AND_CONTROL = 0xff03;
const PPP_IPV4 = 0x21;
const PPP_IPX = 0x2b;
const PPP_IPV6 = 0x57;
const FIRST_PPP_CONTROL_PROTOCOL = 0x8000;

const PKTAP_MIN_LENGTH = 108;
const PKTAP_PACKET = 1;

const FAMILY_IPV4 = 2;
/** IPX on the BSDs, IPv6 on Windows. */
const FAMILY_IPX_OR_IPV6 = 23;
const FAMILIES_IPV6: readonly number[] = [10, 24, 28, 30];

/** The EtherType of the payload, or a name for a frame that has none. */
export type LinkPayload = number | string;

/** Steps over the link headers, and sets `tap` and, for IPX, `framing`. */
export function readLink(packet: Packet): LinkPayload {
  const { linkType, interfaceId } = packet.frame;
  packet.tap = interfaceId;
  packet.framing = undefined;
  return linkType === LINK_PKTAP || linkType === LINK_APPLE_PKTAP
    ? readPktap(packet)
    : readLinkOfType(packet, linkType);
}

function readLinkOfType(packet: Packet, linkType: number): LinkPayload {
  switch (linkType) {
    case LINK_ETHERNET:
      return readEthernet(packet);
    case LINK_NULL:
    case LINK_LOOP:
      return readLoopback(packet);
    case LINK_COOKED:
      return readCooked(packet);
    case LINK_COOKED_V2:
      return readCookedV2(packet);
    case LINK_RAW:
    case LINK_OLD_RAW:
    case LINK_OPENBSD_RAW:
    case LINK_IPV4:
    case LINK_IPV6:
      return startsAsIpv6(packet) ? ETHER_TYPE_IPV6 : ETHER_TYPE_IPV4;
    case LINK_PPP:
    case LINK_PPP_SERIAL:
      return readPpp(packet);
    case LINK_PPP_WITH_DIRECTION:
      if (packet.start < packet.end) packet.start++;
      return readPpp(packet);
    case LINK_PPPOE:
      return readPppoe(packet);
    default:
      return unreadLinkName(linkType);
  }
}

/** Where the frame's Ethernet addresses start, if it has any. */
export function ethernetHeaderAt({ linkType, view, start, capturedLength }: Frame): number | undefined {
  const isPktap = (linkType === LINK_PKTAP || linkType === LINK_APPLE_PKTAP) && capturedLength >= PKTAP_MIN_LENGTH;
  const [skipped, type] = isPktap ? [view.getUint32(start, true), view.getUint32(start + 8, true)] : [0, linkType];
  return type === LINK_ETHERNET && skipped + 14 <= capturedLength ? start + skipped : undefined;
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash, 0x9e3779b1);
  return product ^ (product >>> 15) ^ word;
}

function startsAsIpv6({ bytes, start, end }: Packet): boolean {
  return start < end && bytes[start] >> 4 === 6;
}

function readEthernet(packet: Packet): LinkPayload {
  const { view, start } = packet;
  if (packet.end - start < 14) return shortHeader(packet, "Ethernet");
  packet.tap = mix(mix(mix(packet.tap, view.getInt32(start)), view.getInt32(start + 4)), view.getInt32(start + 8));
  packet.start += 14;
  return followType(packet, view.getUint16(start + 12));
}

function followType(packet: Packet, type: number): LinkPayload {
  while (type === ETHER_TYPE_VLAN || type === ETHER_TYPE_OUTER_VLAN || type === ETHER_TYPE_OLD_OUTER_VLAN) {
    if (packet.end - packet.start < 4) return shortHeader(packet, "VLAN");
    packet.tap = mix(packet.tap, packet.view.getUint16(packet.start) & 0xfff);
    type = packet.view.getUint16(packet.start + 2);
    packet.start += 4;
  }
  if (type <= MAX_802_3_LENGTH) return read8023(packet, type);
  if (type === ETHER_TYPE_IPX) packet.framing = "Ethernet II";
  return type === ETHER_TYPE_PPPOE_SESSION ? readPppoe(packet) : type;
}

/** The headers are read before `length` applies, so that a packet with too short a length is still known and reported. */
function read8023(packet: Packet, length: number): LinkPayload {
  const end = packet.start + length;
  const payload = read8023Payload(packet);
  const payloadLength = Math.max(0, end - packet.start);
  if (payloadLength < wireLengthOf(packet)) setWireLength(packet, payloadLength);
  return payload;
}

/** Novell's raw framing, or 802.2 with or without SNAP. */
function read8023Payload(packet: Packet): LinkPayload {
  const { bytes, view, start, end } = packet;
  if (end - start < 3) return shortHeader(packet, "802.2");
  if (view.getUint16(start) === IPX_NO_CHECKSUM) {
    packet.framing = "raw 802.3";
    return ETHER_TYPE_IPX;
  }
  const sap = bytes[start];
  packet.framing = sap === SAP_SNAP ? "SNAP" : "802.2";
  packet.start += 3;
  if (bytes[start + 2] === LLC_UNNUMBERED_INFORMATION) {
    if (sap === SAP_IPX) return ETHER_TYPE_IPX;
    if (sap === SAP_IP) return ETHER_TYPE_IPV4;
    if (sap === SAP_SNAP) return readSnap(packet);
  }
  return `802.2 SAP 0x${sap.toString(16).padStart(2, "0")}`;
}

function readSnap(packet: Packet): LinkPayload {
  const { view, start } = packet;
  if (packet.end - start < 5) return shortHeader(packet, "SNAP");
  const organisation = view.getUint32(start) >>> 8;
  packet.start += 5;
  return organisation === 0 || organisation === OUI_BRIDGE_TUNNEL ? view.getUint16(start + 3) : "vendor SNAP";
}

function readPppoe(packet: Packet): LinkPayload {
  if (packet.end - packet.start < 6) return shortHeader(packet, "PPPoE");
  const [code, length] = [packet.bytes[packet.start + 1], packet.view.getUint16(packet.start + 4)];
  if (code !== 0) return "PPPoE discovery";
  packet.start += 6;
  if (length < wireLengthOf(packet)) setWireLength(packet, length);
  return readPpp(packet);
}

/** The two ends may agree to leave out the address and control bytes, and a protocol's leading zero (RFC 1661). */
function readPpp(packet: Packet): LinkPayload {
  const { bytes, view, end } = packet;
  if (end - packet.start >= 2 && view.getUint16(packet.start) === PPP_ADDRESS_AND_CONTROL) packet.start += 2;
  if (end - packet.start < 2) return shortHeader(packet, "PPP");
  const isShortened = (bytes[packet.start] & 1) === 1;
  const protocol = isShortened ? bytes[packet.start] : view.getUint16(packet.start);
  packet.start += isShortened ? 1 : 2;
  if (protocol === PPP_IPV4) return ETHER_TYPE_IPV4;
  if (protocol === PPP_IPV6) return ETHER_TYPE_IPV6;
  if (protocol === PPP_IPX) return ETHER_TYPE_IPX;
  if (protocol >= FIRST_PPP_CONTROL_PROTOCOL) return "PPP control";
  return unreadPppName(protocol) ?? `PPP protocol 0x${protocol.toString(16).padStart(4, "0")}`;
}

/** macOS puts this header, which names the interface and its link type, before each frame of `-i pktap` or `-i any`. */
function readPktap(packet: Packet): LinkPayload {
  const { view, start, end, frame } = packet;
  const length = end - start >= PKTAP_MIN_LENGTH ? view.getUint32(start, true) : 0;
  if (length < PKTAP_MIN_LENGTH || length > end - start || view.getUint32(start + 4, true) !== PKTAP_PACKET) {
    if (frame.linkType === LINK_APPLE_PKTAP) return unreadLinkName(frame.linkType);
    return length === 0 ? shortHeader(packet, "PKTAP") : damagedHeader("PKTAP");
  }
  // The start of the interface's name, and the flags that give the direction.
  for (let at = start + 12; at < start + 24; at += 4) packet.tap = mix(packet.tap, view.getInt32(at));
  packet.tap = mix(packet.tap, packet.bytes[start + 36] & 3);
  packet.start += length;
  return readLinkOfType(packet, view.getUint32(start + 8, true));
}

function readLoopback(packet: Packet): LinkPayload {
  if (packet.end - packet.start < 4) return shortHeader(packet, "loopback");
  // The byte order is that of the capturing machine, and families are small numbers.
  const family = Math.min(packet.view.getUint32(packet.start), packet.view.getUint32(packet.start, true));
  packet.start += 4;
  if (family === FAMILY_IPV4) return ETHER_TYPE_IPV4;
  if (family === FAMILY_IPX_OR_IPV6) return startsAsIpv6(packet) ? ETHER_TYPE_IPV6 : ETHER_TYPE_IPX;
  return FAMILIES_IPV6.includes(family) ? ETHER_TYPE_IPV6 : `address family ${family}`;
}

function readCooked(packet: Packet): LinkPayload {
  const { view, start } = packet;
  if (packet.end - start < 16) return shortHeader(packet, "Linux cooked");
  const directionAndDevice = view.getInt32(start);
  packet.tap = mixMac(mix(packet.tap, directionAndDevice), view, start + 6, view.getUint16(start + 4));
  packet.start += 16;
  return followCookedType(packet, view.getUint16(start + 14));
}

function readCookedV2(packet: Packet): LinkPayload {
  const { bytes, view, start } = packet;
  if (packet.end - start < 20) return shortHeader(packet, "Linux cooked");
  const interfaceIndex = view.getInt32(start + 4);
  const direction = bytes[start + 10];
  packet.tap = mixMac(mix(mix(packet.tap, interfaceIndex), direction), view, start + 12, bytes[start + 11]);
  packet.start += 20;
  return followCookedType(packet, view.getUint16(start));
}

/** A cooked header's address field holds leftovers past the address's length. */
function mixMac(hash: number, view: DataView, at: number, length: number): number {
  return length < 6 ? hash : mix(mix(hash, view.getInt32(at)), view.getUint16(at + 4));
}

function followCookedType(packet: Packet, type: number): LinkPayload {
  if (type === COOKED_RAW_802_3 || type === COOKED_802_2) return read8023Payload(packet);
  return type > MAX_802_3_LENGTH ? followType(packet, type) : `Linux protocol ${type}`;
}
