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

/** A block whose body is 32-bit words and then bytes. */
function block(type: number, words: readonly number[], data: Uint8Array = new Uint8Array(0)): Uint8Array {
  const length = 12 + 4 * words.length + ((data.length + 3) & ~3);
  const bytes = new Uint8Array(length);
  const view = new DataView(bytes.buffer);
  for (const [index, word] of [type, length, ...words].entries()) view.setUint32(4 * index, word, true);
  bytes.set(data, 8 + 4 * words.length);
  view.setUint32(length - 4, length, true);
  return bytes;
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

export function packetBlock(
  interfaceId: number,
  time: Timestamp,
  data: Uint8Array,
  wireLength: number = data.length,
): Uint8Array {
  const ticks = BigInt(time.seconds) * 1_000_000_000n + BigInt(time.nanos);
  return block(
    ENHANCED_PACKET,
    [interfaceId, Number(ticks >> 32n), Number(ticks & 0xffffffffn), data.length, wireLength],
    data,
  );
}
