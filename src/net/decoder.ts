import type { Frame } from "../capture/frame.js";
import { decodeArp } from "./arp.js";
import { UdpSenders } from "./checksum.js";
import { type IpPayload, readIpv4, readIpv6 } from "./ip.js";
import { FragmentReassembler } from "./ip-fragments.js";
import { ETHER_TYPE_ARP, ETHER_TYPE_IPV4, ETHER_TYPE_IPV6, ETHER_TYPE_IPX, readLink } from "./link.js";
import { Packet, type PacketHandler } from "./packet.js";
import { decodeTransport } from "./transport.js";

/** Makes exactly one call to its handler for every frame, whatever the bytes. */
export class PacketDecoder {
  readonly packet = new Packet();
  private readonly fragments = new FragmentReassembler();
  private readonly udpSenders = new UdpSenders();

  constructor(private readonly handler: PacketHandler) {}

  decode(frame: Frame): void {
    const { packet, handler } = this;
    packet.frame = frame;
    if (packet.bytes !== frame.bytes) {
      packet.bytes = frame.bytes;
      packet.view = frame.view;
    }
    packet.start = frame.start;
    packet.end = frame.start + frame.capturedLength;
    packet.missing = Math.max(0, frame.wireLength - frame.capturedLength);

    const type = readLink(packet);
    if (typeof type === "string") handler.other(type, frame);
    else if (type === ETHER_TYPE_IPV4) this.deliverIp(readIpv4(packet, this.fragments));
    else if (type === ETHER_TYPE_IPV6) this.deliverIp(readIpv6(packet, this.fragments));
    else if (type === ETHER_TYPE_IPX) handler.ipx(this.withoutIp());
    else if (type === ETHER_TYPE_ARP) decodeArp(packet, handler);
    else if (!handler.takes?.(type, this.withoutIp()))
      handler.other(`EtherType 0x${type.toString(16).padStart(4, "0")}`, frame);
  }

  private deliverIp(protocol: IpPayload): void {
    if (typeof protocol === "string") this.handler.other(protocol, this.packet.frame);
    else decodeTransport(this.packet, protocol, this.udpSenders, this.handler);
  }

  private withoutIp(): Packet {
    const { packet } = this;
    packet.addressSize = 0;
    packet.ipId = 0;
    packet.sourcePort = 0;
    packet.destinationPort = 0;
    return packet;
  }
}
