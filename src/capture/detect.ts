import { compressionOf } from "./compression.js";
import { unreadable } from "./errors.js";
import type { Format, FrameSink } from "./format.js";
import { PCAP_VARIANTS, PcapFormat } from "./pcap.js";
import { PcapngFormat } from "./pcapng.js";
import { SECTION_HEADER } from "./pcapng-codes.js";

export const MAGIC_LENGTH = 4;

const FOREIGN_FORMATS: ReadonlyMap<number, string> = new Map([
  [0x504b0304, "a zip archive; unpack it first"],
  [0x377abcaf, "a 7-Zip archive; unpack it first"],
  [0x28b52ffd, "compressed with zstd; unpack it first"],
  [0xfd377a58, "compressed with xz; unpack it first"],
  [0x474d4255, "a Network Monitor capture; save it as pcapng in Wireshark"],
  [0x736e6f6f, "a snoop capture; save it as pcapng in Wireshark"],
]);

/** The parser for a file that begins with `magic`, which is short only if the file is. */
export function detectFormat(magic: Uint8Array, sink: FrameSink): Format {
  if (magic.length === 0) throw unreadable("the file is empty");
  if (magic.length < MAGIC_LENGTH) throw unreadable("too short to be a pcap or pcapng capture");
  const view = new DataView(magic.buffer, magic.byteOffset, magic.length);
  if (view.getUint32(0) === SECTION_HEADER) return new PcapngFormat(sink);
  for (const littleEndian of [true, false]) {
    const variant = PCAP_VARIANTS.get(view.getUint32(0, littleEndian));
    if (variant) return new PcapFormat(sink, variant, littleEndian);
    if (view.getUint16(0, littleEndian) === 0xfeff) {
      throw unreadable(
        "UTF-16 text, not a capture; PowerShell's > does that to a capture, beyond repair: " +
          "capture again with -w FILE, or redirect in cmd.exe",
      );
    }
  }
  const compression = compressionOf(magic);
  const foreign = compression
    ? `compressed with ${compression}; unpack it first`
    : FOREIGN_FORMATS.get(view.getUint32(0));
  throw unreadable(`not a pcap or pcapng capture${foreign ? `: it is ${foreign}` : ""}`);
}
