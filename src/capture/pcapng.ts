import { damaged, unreadable } from "./errors.js";
import { type Format, type FrameSink, MAX_INTERFACES, MAX_PACKET_LENGTH } from "./format.js";
import { PcapngClock } from "./pcapng-clock.js";
import {
  BYTE_ORDER_MAGIC,
  ENHANCED_PACKET,
  INTERFACE_DESCRIPTION,
  INTERFACE_STATISTICS,
  OBSOLETE_PACKET,
  OPTION_DROPPED_BEFORE,
  OPTION_DROPPED_BY_INTERFACE,
  OPTION_DROPPED_BY_SYSTEM,
  OPTION_END,
  OPTION_FCS_LENGTH,
  OPTION_FLAGS,
  OPTION_TIME_OFFSET,
  OPTION_TIME_RESOLUTION,
  SECTION_HEADER,
  SIMPLE_PACKET,
} from "./pcapng-codes.js";

/** Not packets, but Wireshark gives them frame numbers: systemd journal, sysdig events, custom blocks. */
const NUMBERED_BLOCKS: ReadonlySet<number> = new Set([9, 0x204, 0x216, 0x221, 0xbad, 0x40000bad]);

const MICROSECONDS = 6;
const UNKNOWN_DROPS = 0xffff;

/** The type, and the length at both ends. */
const EMPTY_BLOCK_LENGTH = 12;
const TRAILER_LENGTH = 4;
/** For blocks that are read. Others are skipped without being held, whatever their length. */
const MAX_BLOCK_LENGTH = MAX_PACKET_LENGTH + 128 * 1024;

interface Interface {
  readonly linkType: number;
  /** 0 for no limit. */
  readonly snapLength: number;
  readonly clock: PcapngClock;
  /** The bytes of frame check sequence that end each packet. */
  readonly fcsLength: number;
  /** Packets and statistics may both count the same drops, so the larger count stands. */
  droppedByPackets: number;
  dropped: number;
}

/** The length of a block's fixed fields; 0 for a type that is skipped. */
function fixedLengthOf(type: number, length: number): number {
  switch (type) {
    case ENHANCED_PACKET:
    case OBSOLETE_PACKET:
      return 32;
    case SIMPLE_PACKET:
      return 16;
    case INTERFACE_DESCRIPTION:
      return 20;
    case INTERFACE_STATISTICS:
      // No frame depends on it, so one of an impossible size need not end the reading.
      return length >= 24 && length <= MAX_BLOCK_LENGTH ? 24 : 0;
    case SECTION_HEADER:
      return 28;
    default:
      return 0;
  }
}

export class PcapngFormat implements Format {
  needed = EMPTY_BLOCK_LENGTH;
  openRecordOffset: number | undefined = undefined;
  private skippedLength = 0;
  private littleEndian = true;
  private interfaces: Interface[] = [];

  constructor(private readonly sink: FrameSink) {}

  read(bytes: Uint8Array, view: DataView, at: number, base: number): number {
    const end = bytes.length;
    for (;;) {
      if (this.openRecordOffset !== undefined) {
        if (end - at < TRAILER_LENGTH) return this.waitFor(TRAILER_LENGTH, at);
        this.checkTrailer(view, at, this.skippedLength, this.openRecordOffset);
        this.openRecordOffset = undefined;
        at += TRAILER_LENGTH;
      }
      if (end - at < EMPTY_BLOCK_LENGTH) return this.waitFor(EMPTY_BLOCK_LENGTH, at);

      const offset = base + at;
      const type = view.getInt32(at, this.littleEndian);
      if (type === SECTION_HEADER) this.readByteOrder(view, at, offset);
      const length = view.getUint32(at + 4, this.littleEndian);
      const fixedLength = fixedLengthOf(type, length);
      const possible = fixedLength ? length >= fixedLength && length <= MAX_BLOCK_LENGTH : length >= EMPTY_BLOCK_LENGTH;
      if (!possible || length & 3) throw damaged(offset, `a block claims ${length} bytes`);

      if (fixedLength === 0) {
        if (NUMBERED_BLOCKS.has(type)) this.sink.lastNumber++;
        this.openRecordOffset = offset;
        this.skippedLength = length;
        at += length - TRAILER_LENGTH;
        continue;
      }
      if (end - at < length) return this.waitFor(length, at);
      this.checkTrailer(view, at + length - TRAILER_LENGTH, length, offset);
      if (type === SECTION_HEADER) this.startSection(view, at, offset);
      else if (type === INTERFACE_DESCRIPTION) this.addInterface(view, at, length, offset);
      else if (type === INTERFACE_STATISTICS) this.readStatistics(view, at, length);
      else this.readPacket(bytes, view, at, type, length - fixedLength, offset);
      at += length;
    }
  }

  private waitFor(needed: number, at: number): number {
    this.needed = needed;
    return at;
  }

  private checkTrailer(view: DataView, at: number, length: number, offset: number): void {
    if (view.getUint32(at, this.littleEndian) !== length) throw damaged(offset, "the two lengths of a block differ");
  }

  private readByteOrder(view: DataView, at: number, offset: number): void {
    this.littleEndian = view.getUint32(at + 8, true) === BYTE_ORDER_MAGIC;
    if (view.getUint32(at + 8, this.littleEndian) !== BYTE_ORDER_MAGIC) {
      throw badSection(offset, "the pcapng section header has no byte-order mark");
    }
  }

  private startSection(view: DataView, at: number, offset: number): void {
    const version = view.getUint16(at + 12, this.littleEndian);
    if (version !== 1) throw badSection(offset, `pcapng version ${version} is not supported`);
    this.interfaces = [];
  }

  /** Where the value of a block's option starts; undefined unless there is one with that code and size. */
  private findOption(view: DataView, from: number, end: number, code: number, size: number): number | undefined {
    for (let at = from; at + 4 + size <= end; ) {
      const [thisCode, thisSize] = [view.getUint16(at, this.littleEndian), view.getUint16(at + 2, this.littleEndian)];
      if (thisCode === OPTION_END) break;
      if (thisCode === code && thisSize === size) return at + 4;
      at += 4 + padded(thisSize);
    }
    return undefined;
  }

  private addInterface(view: DataView, at: number, length: number, offset: number): void {
    if (this.interfaces.length === MAX_INTERFACES) throw damaged(offset, `more than ${MAX_INTERFACES} interfaces`);
    const { littleEndian } = this;
    const end = at + length - TRAILER_LENGTH;
    let resolution = MICROSECONDS;
    let offsetSeconds = 0;
    let fcsLength = 0;
    for (let option = at + 16; option < end; ) {
      const code = view.getUint16(option, littleEndian);
      const size = view.getUint16(option + 2, littleEndian);
      const value = option + 4;
      if (code === OPTION_END) break;
      if (value + size > end) throw damaged(offset, "an option is longer than its block");
      if (code === OPTION_TIME_RESOLUTION && size === 1) resolution = view.getUint8(value);
      if (code === OPTION_TIME_OFFSET && size === 8) offsetSeconds = Number(view.getBigInt64(value, littleEndian));
      if (code === OPTION_FCS_LENGTH && size === 1) fcsLength = view.getUint8(value);
      option = value + padded(size);
    }
    this.interfaces.push({
      linkType: view.getUint16(at + 8, littleEndian),
      snapLength: view.getUint32(at + 12, littleEndian),
      clock: new PcapngClock(resolution, offsetSeconds),
      // The specification says bits, but its example and some writers give bytes.
      fcsLength: fcsLength < 8 ? fcsLength : fcsLength >> 3,
      droppedByPackets: 0,
      dropped: 0,
    });
  }

  /** `room` is what the block has left for the packet's bytes. */
  private readPacket(bytes: Uint8Array, view: DataView, at: number, type: number, room: number, offset: number): void {
    const { littleEndian, sink } = this;
    const simple = type === SIMPLE_PACKET;
    let interfaceId = 0;
    if (type === ENHANCED_PACKET) interfaceId = view.getUint32(at + 8, littleEndian);
    else if (type === OBSOLETE_PACKET) interfaceId = view.getUint16(at + 8, littleEndian);
    if (interfaceId >= this.interfaces.length) throw damaged(offset, `a packet of unknown interface ${interfaceId}`);
    const source = this.interfaces[interfaceId];
    const { linkType, snapLength, clock } = source;

    let wireLength = view.getUint32(simple ? at + 8 : at + 24, littleEndian);
    let capturedLength = simple
      ? Math.min(wireLength, snapLength || wireLength)
      : view.getUint32(at + 20, littleEndian);
    if (capturedLength > room) throw damaged(offset, `a packet claims ${capturedLength} bytes, more than its block`);
    const start = simple ? at + 12 : at + 28;
    if (type === OBSOLETE_PACKET) {
      const drops = view.getUint16(at + 10, littleEndian);
      if (drops !== UNKNOWN_DROPS) this.addDrops(source, drops);
    }
    const hasOptions = !simple && room > padded(capturedLength);
    const fcsLength = hasOptions
      ? this.readPacketOptions(view, start + padded(capturedLength), start + room, source)
      : source.fcsLength;
    if (fcsLength > 0) {
      wireLength = Math.max(0, wireLength - fcsLength);
      capturedLength = Math.min(capturedLength, wireLength);
    }
    sink.onFrame({
      kind: "frame",
      frame: ++sink.lastNumber,
      time: simple ? null : clock.timeOf(view.getUint32(at + 12, littleEndian), view.getUint32(at + 16, littleEndian)),
      capturedLength,
      wireLength,
      linkType,
      interfaceId,
      bytes,
      view,
      start,
    });
  }

  /** Takes in the drops before a packet, and returns the length of its frame check sequence. */
  private readPacketOptions(view: DataView, from: number, end: number, source: Interface): number {
    this.addDrops(source, this.countIn(view, from, end, OPTION_DROPPED_BEFORE));
    const flags = this.findOption(view, from, end, OPTION_FLAGS, 4);
    return (flags !== undefined && (view.getUint32(flags, this.littleEndian) >> 5) & 0xf) || source.fcsLength;
  }

  /** Its counts run from the start of the capture. */
  private readStatistics(view: DataView, at: number, length: number): void {
    const source: Interface | undefined = this.interfaces[view.getUint32(at + 8, this.littleEndian)];
    const count = (code: number): number => this.countIn(view, at + 20, at + length - TRAILER_LENGTH, code);
    if (source) this.raiseDrops(source, count(OPTION_DROPPED_BY_INTERFACE) + count(OPTION_DROPPED_BY_SYSTEM));
  }

  /** A 64-bit count. All ones means that it is not known. */
  private countIn(view: DataView, from: number, end: number, code: number): number {
    const value = this.findOption(view, from, end, code, 8);
    return value === undefined ? 0 : Math.max(0, Number(view.getBigInt64(value, this.littleEndian)));
  }

  private addDrops(source: Interface, drops: number): void {
    source.droppedByPackets += drops;
    this.raiseDrops(source, source.droppedByPackets);
  }

  private raiseDrops(source: Interface, total: number): void {
    if (total <= source.dropped) return;
    this.sink.dropped += total - source.dropped;
    source.dropped = total;
  }
}

function padded(length: number): number {
  return (length + 3) & ~3;
}

function badSection(offset: number, cause: string): Error {
  return offset === 0 ? unreadable(cause) : damaged(offset, cause);
}
