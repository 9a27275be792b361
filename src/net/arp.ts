import { formatIpv4, formatMac } from "./address.js";
import { ETHER_TYPE_IPV4 } from "./link.js";
import type { Packet, PacketHandler } from "./packet.js";
import { shortHeader } from "./payload.js";

const ARP_LENGTH = 28;
const REQUEST = 1;
const REPLY = 2;

export function decodeArp(packet: Packet, handler: PacketHandler): void {
  const { frame, bytes, view, start } = packet;
  if (packet.end - start < ARP_LENGTH) {
    handler.other(shortHeader(packet, "ARP"), frame);
    return;
  }
  const mapsIpv4ToMac =
    view.getUint16(start + 2) === ETHER_TYPE_IPV4 && bytes[start + 4] === 6 && bytes[start + 5] === 4;
  const operation = view.getUint16(start + 6);
  if (!mapsIpv4ToMac || (operation !== REQUEST && operation !== REPLY)) {
    handler.other("unusual ARP", frame);
    return;
  }
  handler.arp({
    frame,
    operation: operation === REQUEST ? "request" : "reply",
    senderMac: formatMac(bytes, start + 8),
    sender: formatIpv4(bytes, start + 14),
    target: formatIpv4(bytes, start + 24),
  });
}
