import type { Packet } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import type { Clock } from "../clock.js";

const SIZE = 1 << 15;
/** How late a second tap's copy may be. Without an IP identification, a sender's own repeat looks the same. */
const [MAX_LAG, MAX_LAG_WITHOUT_ID] = [60, 5];

export function maxLagOf({ ipId }: Packet): number {
  return ipId === 0 ? MAX_LAG_WITHOUT_ID : MAX_LAG;
}

/** Remembers the headers of the latest segments, to tell a second sighting of a packet from a new packet like it. */
export class SegmentLog {
  private readonly hashes = new Int32Array(SIZE);
  private readonly seconds = new Int32Array(SIZE);
  private next = 0;
  private isFull = false;

  constructor(private readonly clock: Clock) {}

  add(packet: Packet): void {
    this.hashes[this.next] = hashOf(packet);
    this.seconds[this.next] = secondsOf(packet);
    this.next = (this.next + 1) & (SIZE - 1);
    if (this.next === 0) this.isFull = true;
  }

  /** This searches the log, so it is only for unusual segments. */
  isCopy(packet: Packet): boolean {
    const hash = hashOf(packet);
    let at = this.next > 0 ? this.hashes.lastIndexOf(hash, this.next - 1) : -1;
    if (at < 0 && this.isFull) at = this.hashes.lastIndexOf(hash);
    if (at < 0) return false;
    const lag = this.secondsFrom(at, packet);
    if (lag > maxLagOf(packet)) return false;
    if (packet.ipId !== 0) this.clock.lag = Math.max(this.clock.lag, lag);
    return true;
  }

  /** Whether the log reaches back far enough for a segment that is not in it to be new. */
  coversLagOf(packet: Packet): boolean {
    return !this.isFull || this.secondsFrom(this.next, packet) > MAX_LAG_WITHOUT_ID;
  }

  private secondsFrom(at: number, packet: Packet): number {
    return Math.abs((secondsOf(packet) - this.seconds[at]) | 0);
  }
}

function secondsOf({ frame }: Packet): number {
  return frame.time === null ? 0 : frame.time.seconds | 0;
}

/** Leaves out what a router or a network card changes between two taps. */
function hashOf(packet: Packet): number {
  let hash = Math.imul(packet.sequence ^ ((packet.sourcePort << 16) | packet.destinationPort), 0x9e3779b1);
  hash = Math.imul((hash ^ (hash >>> 15)) + packet.acknowledgement, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15) ^ ((packet.ipId << 16) | packet.window), 0xc2b2ae35);
  return hash ^ (wireLengthOf(packet) << 8) ^ packet.flags;
}
