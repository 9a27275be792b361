import type { Checksum } from "../../net/checksum.js";
import { type Packet, SYN } from "../../net/packet.js";

/** A larger payload may be several segments that a network card joined or has yet to cut, which spoils the checksum. */
export const FULL_SEGMENT = 1460;
/** Failures before any sound checksum that show offloading. Two do, if one of the segments has no payload. */
const FAILURES_FROM_THE_START = 6;
/** A line may damage a header alone now and then, but not this often, and not in every other segment. */
const [BARE_FAILURES, HARMLESS_FAILURES] = [3, 8];

/**
 * Learns whether one direction's checksums mean anything. A sender whose network card fills them in ("offloading")
 * has wrong ones in a capture made on its own machine.
 */
export class ChecksumRecord {
  isOffloaded = false;
  private sound = 0;
  private failed = 0;
  private bare = 0;
  private harmless = 0;

  see(checksum: Checksum, packet: Packet): void {
    if (checksum === "sound") this.sound++;
    if (checksum !== "failed") return;
    if (packet.end === packet.start) this.bare++;
    const isFromTheStart = ++this.failed >= (this.bare > 0 ? 2 : FAILURES_FROM_THE_START) && this.sound === 0;
    this.isOffloaded ||= isFromTheStart || (this.bare >= BARE_FAILURES && 2 * this.failed > this.sound);
  }

  /** A segment failed its checksum, although it has the same payload as a sound copy, as from a second tap. */
  seeHarmlessFailure(): void {
    this.isOffloaded ||= ++this.harmless >= HARMLESS_FAILURES && 2 * this.harmless > this.sound;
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
