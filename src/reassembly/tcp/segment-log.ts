import type { Packet } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import type { Clock } from "../clock.js";

const SIZE = 1 << 15;
/** How late a second tap's copy may be. Without an IP identification, a sender's own repeat looks the same. */
const [MAX_LAG, MAX_LAG_WITHOUT_ID] = [60, 5];

/** Seconds by which a tap's lag may vary. */
export const LAG_JITTER = 0.1;

function maxLagOf({ ipId }: Packet): number {
  return ipId === 0 ? MAX_LAG_WITHOUT_ID : MAX_LAG;
}

/** The latest earlier sighting of a packet. */
export interface Original {
  /** Its place among all segments. */
  readonly serial: number;
  readonly secondsAgo: number;
  /** The place of the sighting before that one, if it was looked up. Otherwise -1. */
  readonly serialBefore: number;
}

/** Remembers the headers of the latest segments, to tell a second sighting of a packet from a new packet like it. */
export class SegmentLog {
  /** How many segments have been added. */
  count = 0;
  private readonly hashes = new Int32Array(SIZE);
  private readonly millis = new Int32Array(SIZE);
  /** For each segment that was looked up, the place of its original. Entries from an earlier round stay. */
  private readonly originals = new Float64Array(SIZE).fill(-1);
  private next = 0;
  private latestLag = 0;

  constructor(private readonly clock: Clock) {}

  add(packet: Packet): void {
    this.hashes[this.next] = hashOf(packet);
    this.millis[this.next] = millisOf(packet);
    this.next = (this.next + 1) & (SIZE - 1);
    this.count++;
  }

  /** This searches the log, so it is only for unusual segments. */
  originalOf(packet: Packet): Original | undefined {
    const hash = hashOf(packet);
    let at = this.next > 0 ? this.hashes.lastIndexOf(hash, this.next - 1) : -1;
    if (at < 0 && this.count >= SIZE) at = this.hashes.lastIndexOf(hash);
    if (at < 0) return undefined;
    const secondsAgo = this.secondsFrom(at, packet);
    // Linux gives its answer to a SYN no identification, so the lag that other packets have shown counts too.
    if (secondsAgo > maxLagOf(packet) && Math.abs(secondsAgo - this.latestLag) > LAG_JITTER) return undefined;
    if (packet.ipId !== 0) {
      this.latestLag = secondsAgo;
      this.clock.lag = Math.max(this.clock.lag, secondsAgo);
    }
    const serial = this.serialAt(at);
    const serialBefore = serial - this.originals[at] < SIZE ? this.originals[at] : -1;
    this.originals[this.next] = serial;
    return { serial, secondsAgo, serialBefore };
  }

  isCopy(packet: Packet): boolean {
    return this.originalOf(packet) !== undefined;
  }

  /** Whether a packet like this one is in the log, before the place `serial`. */
  wasSeenBefore(packet: Packet, serial: number): boolean {
    const hash = hashOf(packet);
    for (let at = this.hashes.indexOf(hash); at >= 0; at = this.hashes.indexOf(hash, at + 1))
      if (this.serialAt(at) < serial) return true;
    return false;
  }

  /** Whether the log reaches back far enough for a segment that is not in it to be new. */
  coversLagOf(packet: Packet): boolean {
    return this.count < SIZE || this.secondsFrom(this.next, packet) > MAX_LAG_WITHOUT_ID;
  }

  private serialAt(at: number): number {
    return this.count - 1 - ((this.next - 1 - at) & (SIZE - 1));
  }

  private secondsFrom(at: number, packet: Packet): number {
    return Math.abs((millisOf(packet) - this.millis[at]) | 0) / 1000;
  }
}

/** It wraps every 49 days. */
function millisOf({ frame: { time } }: Packet): number {
  return time === null ? 0 : (Math.imul(time.seconds, 1000) + ((time.nanos / 1e6) | 0)) | 0;
}

/** Leaves out what a router or a network card changes between two taps. */
function hashOf(packet: Packet): number {
  let hash = Math.imul(packet.sequence ^ ((packet.sourcePort << 16) | packet.destinationPort), 0x9e3779b1);
  hash = Math.imul((hash ^ (hash >>> 15)) + packet.acknowledgement, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15) ^ ((packet.ipId << 16) | packet.window), 0xc2b2ae35);
  return hash ^ (wireLengthOf(packet) << 8) ^ packet.flags;
}
