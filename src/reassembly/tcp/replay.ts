import type { Packet } from "../../net/packet.js";
import { wireLengthOf } from "../../net/payload.js";
import type { StreamMemory } from "../stream-buffer.js";
import { PIECE_OVERHEAD } from "./held-pieces.js";
import { LAG_JITTER } from "./segment-log.js";

const MAX_BYTES = 256 * 1024;
/** New segments that repeat old data under old acknowledgements, and are too many for a network's reordering. */
const SURE_REPEATS = 3;

/** How a segment stands to the connection that has its numbers. */
export interface Sighting {
  /** It is a SYN, or takes back an acknowledgement. */
  readonly goesBack: boolean;
  /** It is no copy of a packet that was seen before. */
  readonly isNew: boolean;
  /** It has data for a place that is filled already. */
  readonly repeatsData: boolean;
  /** That data is not the same. */
  readonly differs: boolean;
  readonly fillsHole: boolean;
  /** It comes too long after the bytes behind that hole to be merely out of order. */
  readonly isOverdue: boolean;
  /** It has data past all that the connection has sent. */
  readonly goesFurther: boolean;
}

/**
 * Segments that go over a connection's numbers again. They are a late tap's copies, or a new connection: an emulator
 * that restarts picks the same ports and sequence numbers. They are kept until it shows which.
 */
export class Replay {
  packets: { readonly side: number; readonly packet: Packet }[] = [];
  /** How late the latest copy among them was. */
  lag: number | undefined = undefined;
  private cost = 0;
  private goingBack = 0;
  private newGoingBack = 0;
  private newRepeats = 0;
  private differences = 0;

  constructor(
    private readonly memory: StreamMemory,
    private readonly followsSilence: boolean,
    /** The place of its first segment in the log. */
    readonly serial: number,
  ) {}

  add(side: number, packet: Packet, sighting: Sighting): void {
    const { goesBack, isNew, repeatsData, differs, fillsHole, isOverdue, goesFurther } = sighting;
    // A lone segment that differs proves no restart, so it does not count twice.
    if (goesBack && (!differs || this.differences > 0)) this.goingBack++;
    if (goesBack && isNew) this.newGoingBack++;
    if (goesBack && isNew && repeatsData) this.newRepeats++;
    if (differs) this.differences++;
    const startsAfresh = (this.newRepeats > 0 && this.followsSilence) || (isOverdue && this.newGoingBack > 1);
    // Nothing can be compared with it, and a hole that the wrong connection fills would make a false file.
    if (fillsHole && (this.isLate || startsAfresh)) this.differences++;
    // New data could complete the old connection's file in the same way.
    if (goesFurther && this.isSuspicious) this.differences++;
    if (this.cost > MAX_BYTES) this.release();
    const cost = packet.end - packet.start + 2 * PIECE_OVERHEAD;
    this.packets.push({ side, packet: packet.detach() });
    this.cost += cost;
    this.memory.used += cost;
  }

  get goesBack(): boolean {
    return this.goingBack + this.newGoingBack > 0;
  }

  /** It has copies that are not merely out of place in the file: a tap not yet known, or a sender that starts afresh. */
  get isLate(): boolean {
    return this.goesBack && (this.lag ?? 0) > LAG_JITTER;
  }

  /** Among its late copies is a packet that no tap had shown, so they are more likely a restart. */
  get isSuspicious(): boolean {
    return this.isLate && this.newRepeats > 0;
  }

  get differs(): boolean {
    return this.differences > 0;
  }

  /**
   * Whether the latest segment may be the old connection's resend, among a tap's copies. It is none if it carries on
   * from the segments before it with the very next IP identification, because the first sending would have had that.
   */
  get mayEndInResend(): boolean {
    if (this.newRepeats > 0) return false;
    const side = this.packets.at(-1)?.side;
    const [last, ...earlier] = this.packets.flatMap((each) => (each.side === side ? [each.packet] : [])).reverse();
    if (earlier.length === 0 || last.ipId !== ((earlier[0].ipId + 1) & 0xffff)) return true;
    return earlier.some((packet) => ((packet.sequence + wireLengthOf(packet) - last.sequence) | 0) > 0);
  }

  get isRestart(): boolean {
    if (this.differences > 0 && this.goingBack > 0) return true;
    return this.newRepeats >= SURE_REPEATS || (this.followsSilence && this.newRepeats > 0 && this.newGoingBack > 1);
  }

  /** Forgets the segments, but not what they showed. */
  release(): void {
    this.memory.used -= this.cost;
    this.cost = 0;
    this.packets = [];
  }
}
