import { type Packet, TCP, UDP } from "./packet.js";

/** `unknown`: the packet has no checksum, was not captured whole, or was captured before its card filled one in. */
export type Checksum = "sound" | "failed" | "unknown";

const [TCP_CHECKSUM_AT, UDP_CHECKSUM_AT] = [16, 6];
const MAX_LENGTH = 0xffff;

type Summable = Pick<Packet, "view" | "addressSize" | "sourceAt" | "transportAt" | "end" | "missing">;

/** Verifies a TCP or UDP checksum (RFC 1071). */
export function checksumOf(packet: Summable, protocol: number): Checksum {
  const { view, sourceAt, transportAt, end } = packet;
  const length = end - transportAt;
  const at = transportAt + (protocol === TCP ? TCP_CHECKSUM_AT : UDP_CHECKSUM_AT);
  if ((protocol !== TCP && protocol !== UDP) || packet.missing > 0 || at + 2 > end || length > MAX_LENGTH)
    return "unknown";
  const stored = view.getUint16(at);
  if (stored === 0) return "unknown";
  const addresses = fold(sum(view, sourceAt, sourceAt + 2 * packet.addressSize) + protocol);
  const pseudoHeader = fold(addresses + length);
  // What an operating system leaves for the card to finish.
  if (stored === pseudoHeader || stored === addresses) return "unknown";
  return fold(pseudoHeader + fold(sum(view, transportAt, end))) === 0xffff ? "sound" : "failed";
}

function sum(view: DataView, start: number, end: number): number {
  let total = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at);
    total = (total + (word >>> 16) + (word & 0xffff)) | 0;
  }
  for (; at < end; at++) total = (total + (view.getUint8(at) << ((at - start) & 1 ? 0 : 8))) | 0;
  return total;
}

function fold(total: number): number {
  const once = (total >>> 16) + (total & 0xffff);
  return (once >>> 16) + (once & 0xffff);
}

const SLOT_BITS = 12;
/** Failures in a row after which a sender's checksums count as meaningless. */
const MAX_FAILURES = 8;

/** Tells a damaged datagram from one whose sender's checksums are always wrong in the capture. */
export class UdpSenders {
  /** A sender takes over the slot that its hash points to. */
  private readonly hashes = new Int32Array(1 << SLOT_BITS);
  private readonly failuresLeft = new Uint8Array(1 << SLOT_BITS);

  /** Whether the receiver must have dropped this datagram. */
  isDamaged(packet: Packet): boolean {
    const checksum = checksumOf(packet, UDP);
    if (checksum === "unknown") return false;
    const address = packet.view.getInt32(packet.sourceAt + packet.addressSize - 4);
    const ports = (packet.sourcePort << 16) | packet.destinationPort;
    const hash = Math.imul(Math.imul(address ^ packet.tap, 0x85ebca6b) ^ ports, 0x9e3779b1);
    const slot = hash >>> (32 - SLOT_BITS);
    if (checksum === "sound") {
      this.hashes[slot] = hash;
      this.failuresLeft[slot] = MAX_FAILURES;
      return false;
    }
    if (this.hashes[slot] !== hash || this.failuresLeft[slot] === 0) return false;
    this.failuresLeft[slot]--;
    return true;
  }
}
