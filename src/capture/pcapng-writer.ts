import type { Timestamp } from "./frame.js";
import {
  BYTE_ORDER_MAGIC,
  ENHANCED_PACKET,
  INTERFACE_DESCRIPTION,
  INTERFACE_STATISTICS,
  OPTION_DROPPED_BY_INTERFACE,
  OPTION_END,
  OPTION_TIME_RESOLUTION,
  SECTION_HEADER,
} from "./pcapng-codes.js";

/** The fixed fields of a packet's block, before its bytes. */
const PACKET_HEADER_LENGTH = 28;

/** A block whose body is 32-bit words. */
function block(type: number, words: readonly number[]): Uint8Array {
  const length = 12 + 4 * words.length;
  const view = new DataView(new ArrayBuffer(length));
  for (const [index, word] of [type, length, ...words, length].entries()) view.setUint32(4 * index, word, true);
  return new Uint8Array(view.buffer);
}

/** Starts a little-endian file of unknown length. */
export function sectionBlock(): Uint8Array {
  return block(SECTION_HEADER, [BYTE_ORDER_MAGIC, 1, 0xffffffff, 0xffffffff]);
}

/** An interface whose times are in nanoseconds. */
export function interfaceBlock(linkType: number): Uint8Array {
  const [oneByteLong, nanoseconds] = [1 << 16, 9];
  return block(INTERFACE_DESCRIPTION, [linkType, 0, OPTION_TIME_RESOLUTION | oneByteLong, nanoseconds, OPTION_END]);
}

/** Says that the first interface dropped packets. */
export function dropsBlock(dropped: number): Uint8Array {
  const eightBytesLong = 8 << 16;
  const count = [dropped % 2 ** 32, Math.floor(dropped / 2 ** 32)];
  return block(INTERFACE_STATISTICS, [0, 0, 0, OPTION_DROPPED_BY_INTERFACE | eightBytesLong, ...count, OPTION_END]);
}

export function packetBlockLength(capturedLength: number): number {
  return PACKET_HEADER_LENGTH + ((capturedLength + 3) & ~3) + 4;
}

/** Writes a packet's block at `at`, where `bytes` and `view` are the same memory. */
export function writePacketBlock(
  { bytes, view }: { readonly bytes: Uint8Array; readonly view: DataView },
  at: number,
  interfaceId: number,
  { seconds, nanos }: Timestamp,
  data: Uint8Array,
  wireLength: number,
): void {
  const length = packetBlockLength(data.length);
  // Nanoseconds since 1970 are too many for a double. The low word is exact in 32 bits, and the high one rounds right.
  const low = (Math.imul(seconds, 1e9) + nanos) >>> 0;
  view.setUint32(at, ENHANCED_PACKET, true);
  view.setUint32(at + 4, length, true);
  view.setUint32(at + 8, interfaceId, true);
  view.setUint32(at + 12, Math.round((seconds * 1e9 + nanos - low) / 2 ** 32), true);
  view.setUint32(at + 16, low, true);
  // The padding must not show what the memory held before.
  view.setUint32(at + length - 8, 0);
  view.setUint32(at + 20, data.length, true);
  view.setUint32(at + 24, wireLength, true);
  bytes.set(data, at + PACKET_HEADER_LENGTH);
  view.setUint32(at + length - 4, length, true);
}

export function packetBlock(interfaceId: number, time: Timestamp, data: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(packetBlockLength(data.length));
  writePacketBlock({ bytes, view: new DataView(bytes.buffer) }, 0, interfaceId, time, data, data.length);
  return bytes;
}
