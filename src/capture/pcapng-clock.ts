import { Timestamp } from "./frame.js";

const END_OF_YEAR_9999 = 253_402_300_799;

/** Turns an interface's 64-bit tick counts into times. */
export class PcapngClock {
  private readonly exactTicksPerSecond: bigint;
  private readonly ticksPerSecond: number;
  private readonly nanosPerTick: number;

  /** Takes the values of the options if_tsresol and if_tsoffset. */
  constructor(
    resolution: number,
    private readonly offsetSeconds: number,
  ) {
    this.exactTicksPerSecond = (resolution & 0x80 ? 2n : 10n) ** BigInt(resolution & 0x7f);
    this.ticksPerSecond = Number(this.exactTicksPerSecond);
    this.nanosPerTick = 1e9 / this.ticksPerSecond;
  }

  /** Null outside the years 1970 to 9999. */
  timeOf(high: number, low: number): Timestamp | null {
    const { ticksPerSecond } = this;
    if (ticksPerSecond > 1e9) return this.subNanosecondTimeOf(high, low);
    // The rounded quotient is off by one at most, so the remainder fits 32 bits, where arithmetic is exact.
    let seconds = Math.floor((high * 2 ** 32 + low) / ticksPerSecond);
    if (seconds > END_OF_YEAR_9999) return null;
    let ticks = (low - Math.imul(seconds, ticksPerSecond)) | 0;
    if (ticks < 0) {
      seconds--;
      ticks += ticksPerSecond;
    } else if (ticks >= ticksPerSecond) {
      seconds++;
      ticks -= ticksPerSecond;
    }
    return this.withOffset(seconds, (ticks * this.nanosPerTick) | 0);
  }

  private subNanosecondTimeOf(high: number, low: number): Timestamp | null {
    const nanos = (((BigInt(high) << 32n) | BigInt(low)) * 1_000_000_000n) / this.exactTicksPerSecond;
    return this.withOffset(Number(nanos / 1_000_000_000n), Number(nanos % 1_000_000_000n) | 0);
  }

  private withOffset(seconds: number, nanos: number): Timestamp | null {
    const total = seconds + this.offsetSeconds;
    return total >= 0 && total <= END_OF_YEAR_9999 ? new Timestamp(total, nanos) : null;
  }
}
