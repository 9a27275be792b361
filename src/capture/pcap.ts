import { damaged, unreadable } from "./errors.js";
import { type Format, type FrameSink, MAX_PACKET_LENGTH } from "./format.js";
import { Timestamp } from "./frame.js";

const FILE_HEADER_LENGTH = 24;
const FCS_IS_DECLARED = 1 << 26;

export interface PcapVariant {
  readonly ticksPerSecond: number;
  readonly recordHeaderLength: number;
}

/** By magic number: microsecond, nanosecond, and the "modified" format of old Linux tcpdumps. */
export const PCAP_VARIANTS: ReadonlyMap<number, PcapVariant> = new Map([
  [0xa1b2c3d4, { ticksPerSecond: 1e6, recordHeaderLength: 16 }],
  [0xa1b23c4d, { ticksPerSecond: 1e9, recordHeaderLength: 16 }],
  [0xa1b2cd34, { ticksPerSecond: 1e6, recordHeaderLength: 24 }],
]);

export class PcapFormat implements Format {
  needed = FILE_HEADER_LENGTH;
  private linkType: number | undefined = undefined;
  private fcsLength = 0;

  constructor(
    private readonly sink: FrameSink,
    private readonly variant: PcapVariant,
    private readonly littleEndian: boolean,
  ) {}

  read(bytes: Uint8Array, view: DataView, at: number, base: number): number {
    const end = bytes.length;
    if (this.linkType === undefined) {
      if (end - at < FILE_HEADER_LENGTH) return at;
      this.linkType = this.readLinkType(view, at);
      at += FILE_HEADER_LENGTH;
    }
    const { sink, littleEndian, linkType, fcsLength } = this;
    const { ticksPerSecond, recordHeaderLength } = this.variant;
    const nanosPerTick = (1e9 / ticksPerSecond) | 0;
    while (end - at >= recordHeaderLength) {
      const capturedLength = view.getUint32(at + 8, littleEndian);
      if (capturedLength > MAX_PACKET_LENGTH) throw damaged(base + at, `a packet claims ${capturedLength} bytes`);
      const start = at + recordHeaderLength;
      if (start + capturedLength > end) {
        this.needed = recordHeaderLength + capturedLength;
        return at;
      }
      let seconds = view.getUint32(at, littleEndian);
      let ticks = view.getUint32(at + 4, littleEndian);
      const wireLength = view.getUint32(at + 12, littleEndian);
      // A crash can leave a file's tail as zeros, which would read as a run of empty packets.
      if ((capturedLength | wireLength | seconds | ticks) === 0) throw damaged(base + at, "zeros in place of a packet");
      if (ticks >= ticksPerSecond) {
        seconds += Math.floor(ticks / ticksPerSecond);
        ticks %= ticksPerSecond;
      }
      const fcsStart = Math.max(0, wireLength - fcsLength);
      sink.onFrame({
        kind: "frame",
        frame: ++sink.lastNumber,
        time: new Timestamp(seconds, ticks * nanosPerTick),
        capturedLength: fcsLength ? Math.min(capturedLength, fcsStart) : capturedLength,
        wireLength: fcsLength ? fcsStart : wireLength,
        linkType,
        interfaceId: 0,
        bytes,
        view,
        start,
      });
      at = start + capturedLength;
    }
    this.needed = recordHeaderLength;
    return at;
  }

  private readLinkType(view: DataView, at: number): number {
    const version = view.getUint16(at + 4, this.littleEndian);
    if (version !== 2) throw unreadable(`pcap version ${version} is not supported`);
    const word = view.getUint32(at + 20, this.littleEndian);
    // The top four bits give the length of the frame check sequence, in 16-bit words.
    if (word & FCS_IS_DECLARED) this.fcsLength = 2 * (word >>> 28);
    return word & 0xffff;
  }
}
