import type { Packet } from "./packet.js";

// Each layer narrows a packet's `start`, `end` and `missing` to its own payload.

/** The length of the payload on the wire. */
export function wireLengthOf(packet: Packet): number {
  return packet.end - packet.start + packet.missing;
}

/** Takes a header's word for the length from `start`: anything beyond is padding, anything short of it is missing. */
export function setWireLength(packet: Packet, length: number): void {
  const end = packet.start + length;
  if (end < packet.end) packet.end = end;
  packet.missing = end - packet.end;
}

/** Steps over a header, whose tail may not have been captured. */
export function skipHeader(packet: Packet, length: number): void {
  packet.start += length;
  if (packet.start <= packet.end) return;
  packet.missing -= packet.start - packet.end;
  packet.start = packet.end;
}

/** Names a header that is not all there. */
export function shortHeader(packet: Packet, protocol: string): string {
  return packet.missing > 0 ? `sliced ${protocol} header` : damagedHeader(protocol);
}

export function damagedHeader(protocol: string): string {
  return `damaged ${protocol} header`;
}
