import type { CaptureError } from "../../src/capture/errors.js";
import type { Frame } from "../../src/capture/frame.js";
import { CaptureReader } from "../../src/capture/reader.js";
import type { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import { concat, integer, u16, u32 } from "./packets.js";

// Builders of capture files, and a way to read them back.

export const START_SECONDS = 1_800_000_000;

export interface TimedFrame {
  bytes: Uint8Array;
  seconds?: number;
  nanos?: number;
  /** Longer than `bytes` for a sliced frame. */
  wireLength?: number;
  interfaceId?: number;
}

/** Frames without a time follow START_SECONDS, a millisecond apart. */
export type TestFrame = Uint8Array | TimedFrame;

function complete(frame: TestFrame, index: number): Required<TimedFrame> {
  const given = frame instanceof Uint8Array ? { bytes: frame } : frame;
  return {
    bytes: given.bytes,
    seconds: given.seconds ?? START_SECONDS + Math.floor(index / 1000),
    nanos: given.nanos ?? (given.seconds === undefined ? (index % 1000) * 1e6 : 0),
    wireLength: given.wireLength ?? given.bytes.length,
    interfaceId: given.interfaceId ?? 0,
  };
}

export function sliced(bytes: Uint8Array, capturedLength: number): TimedFrame {
  return { bytes: bytes.subarray(0, capturedLength), wireLength: bytes.length };
}

export interface FileOptions {
  littleEndian?: boolean;
  linkType?: number;
}

const PCAP_MAGIC = { microsecond: 0xa1b2c3d4, nanosecond: 0xa1b23c4d, modified: 0xa1b2cd34 };

export function pcapFile(
  frames: TestFrame[],
  options: FileOptions & { variant?: keyof typeof PCAP_MAGIC } = {},
): Uint8Array {
  const { littleEndian = true, linkType = 1, variant = "microsecond" } = options;
  const words = (...values: number[]): number[] => values.flatMap((value) => u32(value, littleEndian));
  const records = frames.map(complete).map(({ bytes, seconds, nanos, wireLength }) => {
    const ticks = variant === "nanosecond" ? nanos : Math.floor(nanos / 1000);
    return concat(words(seconds, ticks, bytes.length, wireLength), variant === "modified" ? words(0, 0) : [], bytes);
  });
  const version = [...u16(2, littleEndian), ...u16(4, littleEndian)];
  return Buffer.concat([concat(words(PCAP_MAGIC[variant]), version, words(0, 0, 262_144, linkType)), ...records]);
}

/** One section with nanosecond times, and as many interfaces as the frames name. */
export function pcapngFile(frames: TestFrame[], { littleEndian = true, linkType = 1 }: FileOptions = {}): Uint8Array {
  const blocks = new PcapngBlocks(littleEndian);
  const timed = frames.map(complete);
  const interfaces = 1 + timed.reduce((highest, frame) => Math.max(highest, frame.interfaceId), 0);
  return Buffer.concat([
    blocks.section(),
    ...Array.from({ length: interfaces }, () => blocks.interface({ linkType, resolution: 9 })),
    ...timed.map((frame) => blocks.enhanced(frame, BigInt(frame.seconds) * 1_000_000_000n + BigInt(frame.nanos))),
  ]);
}

interface InterfaceOptions {
  linkType?: number;
  snapLength?: number;
  resolution?: number;
  offsetSeconds?: bigint;
}

/** For files that `pcapngFile` cannot make. */
export class PcapngBlocks {
  constructor(private readonly littleEndian = true) {}

  block(type: number, ...parts: ArrayLike<number>[]): Uint8Array {
    const body = padded(concat(...parts));
    const length = this.int(body.length + 12, 4);
    return concat(this.int(type, 4), length, body, length);
  }

  option(code: number, value: ArrayLike<number>): Uint8Array {
    return padded(concat(this.int(code, 2), this.int(value.length, 2), value));
  }

  section(version = 1): Uint8Array {
    return this.block(0x0a0d0d0a, this.int(0x1a2b3c4d, 4), this.int(version, 2), this.int(0, 2), this.int(-1, 8));
  }

  interface({ linkType = 1, snapLength = 0, resolution, offsetSeconds }: InterfaceOptions = {}): Uint8Array {
    return this.block(
      1,
      concat(this.int(linkType, 2), this.int(0, 2), this.int(snapLength, 4)),
      this.option(2, Buffer.from("lan")),
      resolution === undefined ? [] : this.option(9, [resolution]),
      offsetSeconds === undefined ? [] : this.option(14, this.int(offsetSeconds, 8)),
      this.option(0, []),
    );
  }

  enhanced(frame: TestFrame, ticks = 0n, options: ArrayLike<number> = []): Uint8Array {
    const timed = complete(frame, 0);
    return this.block(6, this.int(timed.interfaceId, 4), this.timeAndData(timed, ticks), options);
  }

  obsolete(frame: TestFrame, ticks = 0n): Uint8Array {
    const timed = complete(frame, 0);
    const drops = this.int(7, 2);
    return this.block(2, this.int(timed.interfaceId, 2), drops, this.timeAndData(timed, ticks));
  }

  simple(frame: TestFrame): Uint8Array {
    const { bytes, wireLength } = complete(frame, 0);
    return this.block(3, this.int(wireLength, 4), bytes);
  }

  private timeAndData({ bytes, wireLength }: Required<TimedFrame>, ticks: bigint): Uint8Array {
    return padded(concat(...[ticks >> 32n, ticks, bytes.length, wireLength].map((word) => this.int(word, 4)), bytes));
  }

  private int(value: number | bigint, size: number): number[] {
    return integer(value, size, this.littleEndian);
  }
}

function padded(bytes: Uint8Array): Uint8Array {
  return concat(bytes, new Uint8Array(-bytes.length & 3));
}

/** Splits into chunks of the given sizes, used in turn. */
export function chunksOf(bytes: Uint8Array, sizes: number[]): Uint8Array[] {
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; ) {
    const size = sizes[chunks.length % sizes.length];
    chunks.push(bytes.subarray(at, at + size));
    at += size;
  }
  return chunks;
}

function readAll(reader: CaptureReader, chunks: Uint8Array | Uint8Array[]): CaptureError | undefined {
  try {
    for (const chunk of Array.isArray(chunks) ? chunks : [chunks]) reader.write(chunk);
    reader.end();
    return undefined;
  } catch (error) {
    if ((error as Error).name !== "CaptureError") throw error;
    return error as CaptureError;
  }
}

/** Reads the chunks of one file. */
export function readFrames(chunks: Uint8Array | Uint8Array[]): { frames: Frame[]; error?: CaptureError } {
  const frames: Frame[] = [];
  return { frames, error: readAll(new CaptureReader((frame) => frames.push(frame)), chunks) };
}

/** Gives a decoder all of one file, and ends it. */
export function feedFile(decoder: CaptureDecoder, file: Uint8Array | Uint8Array[]): void {
  const reader = new CaptureReader((frame) => decoder.frame(frame));
  const fault = readAll(reader, file)?.inFile("test");
  decoder.fileEnd({ fault, dropped: reader.dropped });
  decoder.end();
}

export function bytesOf({ bytes, start, capturedLength }: Frame): Uint8Array {
  return bytes.slice(start, start + capturedLength);
}
