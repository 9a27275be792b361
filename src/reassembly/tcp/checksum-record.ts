import type { Checksum } from "../../net/checksum.js";
import { type Packet, SYN } from "../../net/packet.js";

/** A larger payload may be several segments that a network card joined or has yet to cut, which spoils the checksum. */
export const FULL_SEGMENT = 1460;
const FAILURES_FROM_THE_START = 2;
const MIN_HARMLESS_FAILURES = 3;
/** No line damages the headers of more than one segment in this many. */
const SOUND_PER_HARMLESS = 4;

/**
 * Learns whether one direction's checksums mean anything. A sender whose network card fills them in ("offloading")
 * has wrong ones in a capture made on its own machine.
 */
export class ChecksumRecord {
  isOffloaded = false;
  private sound = 0;
  private failed = 0;
  private harmless = 0;

  see(checksum: Checksum, packet: Packet): void {
    if (checksum === "sound") this.sound++;
    if (checksum !== "failed") return;
    if (++this.failed >= FAILURES_FROM_THE_START && this.sound === 0) this.isOffloaded = true;
    if (packet.end === packet.start) this.seeHarmlessFailure();
  }

  /** A segment failed its checksum, although it has no payload or the same one as a sound copy. */
  seeHarmlessFailure(): void {
    if (++this.harmless >= MIN_HARMLESS_FAILURES && this.harmless * SOUND_PER_HARMLESS > this.sound)
      this.isOffloaded = true;
  }

  /** Whether failures have to be taken for damage. */
  get isTrusted(): boolean {
    return this.sound > 0 && !this.isOffloaded;
  }

  /** Whether the receiver must have dropped a segment that fails its checksum. */
  condemns(packet: Packet): boolean {
    return this.isTrusted && !(packet.flags & SYN) && packet.end - packet.start <= FULL_SEGMENT;
  }
}
