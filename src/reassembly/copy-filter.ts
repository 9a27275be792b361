import type { Packet } from "../net/packet.js";
import { hashOf } from "./hash.js";

/** How many packets of a direction are remembered, and for how long. */
const REMEMBERED = 512;
const WINDOW_SECONDS = 5;
const MAX_PASSED = 32;
const MAX_VANTAGES = 256;
/** The same IP packet at the same place within this time was captured twice. */
const SAME_FRAME_SECONDS = 0.0005;

/** The UDP ends of a tunnel packet. */
export interface Hop {
  readonly src: { readonly text: string };
  readonly dst: { readonly text: string };
}

/** A place at which packets are seen: one hop, on one tap. */
interface Vantage {
  readonly hop: Hop | undefined;
  readonly tap: number;
  /** The first remembered packet that has been neither seen nor passed over here. */
  cursor: number;
  /** Packets that later ones overtook, or that were lost on the way here. */
  readonly passed: number[];
  lastHash: number;
  lastFrame: number;
  lastIpId: number;
  lastSeconds: number;
}

/**
 * Tells a datagram seen again, after a relay or on another tap, from one that was sent again. A packet can be seen once
 * at each vantage. So the same bytes going into a relay and coming out are one packet, but going in twice they are two.
 */
export class CopyFilter {
  /** Rings, indexed by packet number. */
  private readonly hashes: number[] = [];
  private readonly times: number[] = [];
  private readonly origins: Vantage[] = [];
  private count = 0;
  private readonly vantages: Vantage[] = [];

  /** The packet's bytes from `from` to `end` are those that do not change on the way. */
  isCopy(packet: Packet, from: number, end: number, hop: Hop | undefined): boolean {
    const { time, frame } = packet.frame;
    const seconds = time === null ? 0 : time.epoch;
    const hash = hashOf(packet.view, from, end);
    const vantage = this.vantageOf(hop, packet.tap);
    const isSameFrame =
      hash === vantage.lastHash &&
      packet.ipId === vantage.lastIpId &&
      packet.ipId !== 0 &&
      frame !== vantage.lastFrame &&
      Math.abs(seconds - vantage.lastSeconds) < SAME_FRAME_SECONDS;
    vantage.lastHash = hash;
    vantage.lastFrame = frame;
    vantage.lastIpId = packet.ipId;
    vantage.lastSeconds = seconds;
    if (isSameFrame) return true;

    let number = Math.max(vantage.cursor, this.count - REMEMBERED);
    while (number < this.count && !this.matches(number, vantage)) number++;
    if (number === this.count && this.takePassed(vantage)) return true;
    for (let skipped = Math.max(vantage.cursor, number - MAX_PASSED); skipped < number; skipped++) {
      if (vantage.passed.push(skipped) > MAX_PASSED) vantage.passed.shift();
    }
    vantage.cursor = number + 1;
    if (number < this.count) return true;

    const slot = this.count++ % REMEMBERED;
    this.hashes[slot] = hash;
    this.times[slot] = seconds;
    this.origins[slot] = vantage;
    return false;
  }

  /** Whether it is too late for a copy of any packet that it has seen. */
  isOutdatedAt(seconds: number): boolean {
    return this.vantages.every(({ lastSeconds }) => seconds - lastSeconds >= WINDOW_SECONDS);
  }

  private takePassed(vantage: Vantage): boolean {
    const { passed } = vantage;
    for (let index = 0; index < passed.length; index++) {
      if (passed[index] < this.count - REMEMBERED || !this.matches(passed[index], vantage)) continue;
      passed.splice(index, 1);
      return true;
    }
    return false;
  }

  /** Whether the vantage's last packet can be the remembered one. */
  private matches(number: number, { hop, lastHash, lastSeconds }: Vantage): boolean {
    const slot = number % REMEMBERED;
    if (this.hashes[slot] !== lastHash) return false;
    const delay = lastSeconds - this.times[slot];
    const origin = this.origins[slot].hop;
    // A packet does not enter a relay after it has left it.
    const isUpstream = hop && origin && hop.dst.text === origin.src.text && hop.src.text !== origin.dst.text;
    return Math.abs(delay) < WINDOW_SECONDS && !(isUpstream && delay > 0);
  }

  private vantageOf(hop: Hop | undefined, tap: number): Vantage {
    const { vantages } = this;
    for (let n = 0; n < vantages.length; n++)
      if (vantages[n].hop === hop && vantages[n].tap === tap) return vantages[n];
    const vantage = {
      hop,
      tap,
      cursor: 0,
      passed: [],
      lastHash: 0,
      lastFrame: 0,
      lastIpId: 0,
      lastSeconds: Number.NaN,
    };
    if (vantages.push(vantage) > MAX_VANTAGES) vantages.shift();
    return vantage;
  }
}
