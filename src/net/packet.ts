import type { Frame } from "../capture/frame.js";

/** IP protocol numbers. */
export const TCP = 6;
export const UDP = 17;

export const FIN = 0x01;
export const SYN = 0x02;
export const RST = 0x04;
export const PSH = 0x08;
export const ACK = 0x10;

/**
 * What the link, IP and transport headers of one frame say. One object is reused for every frame, so a handler copies
 * what it keeps.
 */
export class Packet {
  frame!: Frame;
  /** The frame's bytes, or a reassembled IP datagram. Every offset below points into it. */
  bytes!: Uint8Array;
  view!: DataView;
  /** The frames that a reassembled datagram came in. It means nothing while `bytes` is the frame's. */
  fragmentFrames: readonly number[] = [];
  /** The captured payload, without link padding. */
  start = 0;
  end = 0;
  /** Payload bytes after `end` that were on the wire but not captured. */
  missing = 0;
  /** Differs between places where one packet can be captured: interface, link addresses, VLAN, cooked direction. */
  tap = 0;
  /** How IPX straight on an Ethernet is framed. It means nothing for other packets. */
  framing: "Ethernet II" | "802.2" | "SNAP" | "raw 802.3" | undefined = undefined;
  /** 4 or 16; 0 for IPX straight on the link. */
  addressSize = 0;
  sourceAt = 0;
  destinationAt = 0;
  /** The IPv4 identification; 0 where there is none. */
  ipId = 0;
  /** Where the TCP or UDP header starts. */
  transportAt = 0;
  sourcePort = 0;
  destinationPort = 0;
  /** TCP only. Sequence numbers are signed 32-bit, so `(a - b) | 0` is their distance across a wrap. */
  sequence = 0;
  acknowledgement = 0;
  flags = 0;
  /** As on the wire, not scaled. */
  window = 0;

  /** The same IP packet in memory of its own. Of its frame, only the number and the time stay valid. */
  detach(): Packet {
    const bytes = new Uint8Array(this.bytes.subarray(this.sourceAt, this.end));
    const copy = Object.assign(new Packet(), this, { bytes, view: new DataView(bytes.buffer) });
    copy.frame = { ...this.frame, bytes, view: copy.view, start: 0 };
    for (const key of ["sourceAt", "destinationAt", "transportAt", "start", "end"] as const) copy[key] -= this.sourceAt;
    return copy;
  }
}

export interface Arp {
  readonly frame: Frame;
  readonly operation: "request" | "reply";
  readonly senderMac: string;
  readonly sender: string;
  readonly target: string;
}

export interface PacketHandler {
  tcp(packet: Packet): void;
  udp(packet: Packet): void;
  /** IPX straight on the link; the payload is the IPX packet and may end in padding. */
  ipx(packet: Packet): void;
  /** Is offered a payload of any other EtherType. If it returns true, `other` is not called. */
  takes?(etherType: number, packet: Packet): boolean;
  arp(arp: Arp): void;
  /** Anything else, named for a person: "ICMP", "EtherType 0x88cc", "802.11", "damaged IPv4 header". */
  other(what: string, frame: Frame): void;
}
