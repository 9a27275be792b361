import { ACK, FIN, PSH, SYN } from "../../src/net/packet.js";
import type { Random } from "../fuzz/mutate.js";
import { CONSOLE, POD } from "./l4.js";
import { concat, ipFrame, TCP, tcp, withChecksum } from "./packets.js";

// A console, a pod and a tap between them. The pod's TCP is simulated, so a test knows what it really received.

const HOSTS = ["200.0.0.1", "200.0.0.113"];
const WINDOW = 8192;
const SEGMENTS_IN_FLIGHT = 4;

export interface Sighting {
  bytes: Uint8Array;
  seconds: number;
}

/** Each rate is in segments per hundred. */
export interface Faults {
  lostBeforeTap: number;
  lostAfterTap: number;
  damaged: number;
  /** The tap misses a segment that goes through. */
  missed: number;
  /** The sender gives other bytes than before, with a true checksum. */
  forged: number;
  /** The window closes, and the sender probes it with a garbage byte. */
  closedWindow: number;
  /** A FIN or data, far outside the window. */
  stray: number;
  pause: number;
  /** The console's checksums are wrong in the capture. */
  isOffloaded: boolean;
  /** The capture has only the console's packets. */
  isOneSided: boolean;
}

export class Network {
  readonly sightings: Sighting[] = [];
  seconds = 1000;
  ipIds = [1, 1];

  constructor(
    readonly random: Random,
    readonly faults: Faults,
  ) {}

  happens(rate: number): boolean {
    return this.random(100) < rate;
  }
}

/** One connection. Offsets count the console's bytes from 0. */
export class Session {
  /** What the pod's TCP has passed on, and for each of those bytes whether the tap saw the copy that it took. */
  readonly received: number[] = [];
  readonly captured: boolean[] = [];
  /** All that the console has meant to send. */
  stream: Uint8Array = new Uint8Array(0);
  isTapped = true;
  private readonly early = new Map<number, [byte: number, wasCaptured: boolean]>();
  private acknowledged = 0;
  private podSent = 0;

  constructor(
    private readonly network: Network,
    private readonly firstSequences: number[],
    private readonly podPort: number,
  ) {}

  open(): void {
    this.transmit(CONSOLE, { offset: -1, flags: SYN });
    this.transmit(POD, { offset: -1, flags: SYN | ACK });
    this.transmit(CONSOLE, { offset: 0 });
  }

  /** Sends until the pod has acknowledged all, or only so many rounds of segments. */
  send(bytes: Uint8Array, rounds = Number.POSITIVE_INFINITY): void {
    const { network } = this;
    const { faults, random } = network;
    this.stream = concat(this.stream, bytes);
    for (let round = 0; round < rounds && this.acknowledged < this.stream.length; round++) {
      if (network.happens(faults.closedWindow)) this.closeWindow();
      if (network.happens(faults.stray)) this.sendStray();
      const size = [200 + random(1260), 536, 1040, 1460][random(4)];
      let end = this.acknowledged;
      for (let count = 1 + random(SEGMENTS_IN_FLIGHT); count > 0 && end < this.stream.length; count--) {
        const payload = this.stream.slice(end, end + size);
        this.sendSegment(end, payload);
        end += payload.length;
      }
      if (this.acknowledged < end) network.seconds += network.happens(faults.pause) ? 200 : 0.3;
    }
  }

  answer(payload: Uint8Array): void {
    this.transmit(POD, { offset: this.podSent, payload });
    this.podSent += payload.length;
    this.transmit(CONSOLE, { offset: this.stream.length });
  }

  close(): void {
    const offset = this.stream.length;
    this.transmit(CONSOLE, { offset, flags: FIN | ACK });
    this.transmit(POD, { offset: this.podSent++, flags: FIN | ACK, acknowledges: offset + 1 });
    this.transmit(CONSOLE, { offset: offset + 1 });
  }

  private sendSegment(offset: number, payload: Uint8Array): void {
    const { network } = this;
    const { faults, random } = network;
    if (network.happens(faults.lostBeforeTap)) return;
    if (network.happens(faults.forged)) {
      // Only letters change, so that the stream still parses.
      const at = payload.findIndex((byte, n) => byte === 0x72 && payload[n + 1] === 0x6f && payload[n + 2] === 0x77);
      if (at >= 0) payload[at] = 0x41 + random(26);
    }
    const isSeen = this.isTapped && !network.happens(faults.missed);
    const isDamaged = network.happens(faults.damaged);
    this.transmit(CONSOLE, { offset, payload, isSeen, isDamaged });
    if (isDamaged || network.happens(faults.lostAfterTap)) return;
    for (const [n, byte] of payload.entries()) {
      if (offset + n >= this.received.length && !this.early.has(offset + n)) this.early.set(offset + n, [byte, isSeen]);
    }
    for (let next = this.early.get(this.received.length); next; next = this.early.get(this.received.length)) {
      this.early.delete(this.received.length);
      this.received.push(next[0]);
      this.captured.push(next[1]);
    }
    if (network.happens(faults.lostBeforeTap)) return;
    this.transmit(POD, { offset: this.podSent, isSeen: this.isTapped && !network.happens(faults.missed) });
    if (!network.happens(faults.lostAfterTap)) this.acknowledged = this.received.length;
  }

  private closeWindow(): void {
    const offset = this.received.length;
    this.acknowledged = offset;
    this.transmit(POD, { offset: this.podSent, window: 0 });
    for (let probes = 1 + this.network.random(3); probes > 0; probes--) {
      this.network.seconds += 5;
      const flags = this.network.faults.isOneSided || this.network.random(2) ? ACK : ACK | PSH;
      this.transmit(CONSOLE, { offset, payload: Uint8Array.of(0xf0 + probes), flags });
      this.transmit(POD, { offset: this.podSent, window: 0 });
    }
    this.transmit(POD, { offset: this.podSent });
  }

  private sendStray(): void {
    const offset = this.stream.length + 100_000 + this.network.random(500_000);
    if (this.network.random(2)) this.transmit(CONSOLE, { offset, flags: FIN | ACK });
    else this.transmit(CONSOLE, { offset, payload: new Uint8Array(100).fill(0xee) });
  }

  private transmit(
    side: number,
    {
      offset,
      payload = new Uint8Array(0) as Uint8Array,
      flags = payload.length ? ACK | PSH : ACK,
      window = WINDOW,
      acknowledges = side === POD ? this.received.length : this.podSent,
      isSeen = this.isTapped,
      isDamaged = false,
    }: { offset: number; payload?: Uint8Array } & Partial<
      Record<"flags" | "window" | "acknowledges", number> & Record<"isSeen" | "isDamaged", boolean>
    >,
  ): void {
    const { network, firstSequences } = this;
    const ports = [1501, this.podPort];
    const ip = { source: HOSTS[side], destination: HOSTS[1 - side], ipId: network.ipIds[side]++ };
    const header = {
      sourcePort: ports[side],
      destinationPort: ports[1 - side],
      sequence: firstSequences[side] + 1 + offset,
      acknowledgement: flags & ACK ? firstSequences[1 - side] + 1 + acknowledges : 0,
    };
    const segment = withChecksum(TCP, tcp({ ...header, flags, window, payload }), ip);
    if (side === CONSOLE && network.faults.isOffloaded) segment.set([0x90, 0x21], 16);
    // Anywhere but in the ports, the header's length and the checksum itself.
    const damageAt = network.random(4)
      ? 20 + network.random(payload.length)
      : [4, 5, 6, 7, 9, 11, 13][network.random(7)];
    if (isDamaged) segment[damageAt] ^= damageAt === 13 ? 1 << [0, 2, 4][network.random(3)] : 1 << network.random(8);
    network.seconds += 0.002;
    if (isSeen && !(side === POD && network.faults.isOneSided))
      network.sightings.push({ bytes: ipFrame(TCP, segment, ip), seconds: network.seconds });
  }
}
