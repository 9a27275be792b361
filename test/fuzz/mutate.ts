import { bytesOf, pcapFile, readFrames, type TimedFrame } from "../support/files.js";

/** Gives a whole number below its argument. */
export type Random = (limit: number) => number;

export function seeded(seed: number): Random {
  let state = seed;
  return (limit) => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return Math.floor((((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32) * limit);
  };
}

const EDGES = [0, 1, 12, 30, 1000, 1024, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x10000, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1];
/** Headers end before this offset in a frame. */
const HEADERS = 110;

function damaged(original: Uint8Array, random: Random, span = original.length): Uint8Array {
  const bytes = new Uint8Array(original);
  const at = random(Math.min(span, bytes.length));
  const width = [0, 1, 2, 4][random(4)];
  const [value, isLittleEndian] = [EDGES[random(EDGES.length)], random(2) === 1];
  if (width === 0) bytes[at] ^= 1 << random(8);
  for (let n = 0; n < width; n++) bytes[at + n] = value >>> (8 * (isLittleEndian ? n : width - 1 - n));
  return bytes;
}

type Mutation = (frames: TimedFrame[], at: number, random: Random) => unknown;

const change =
  (how: (frame: TimedFrame, random: Random) => Partial<TimedFrame>): Mutation =>
  (frames, at, random) =>
    frames.splice(at, 1, { ...frames[at], ...how(frames[at], random) });

/** What a poor capture does. No byte changes, so whatever comes out whole must be true. */
export const LOSSES: Mutation[] = [
  (frames, at, random) => frames.splice(at, 1 + random(4)),
  (frames, at, random) => frames.splice(at + random(20), 0, frames[at]),
  (frames, at, random) => frames.splice(at + random(20), 0, ...frames.splice(at, 1 + random(4))),
  change(({ bytes }, random) => ({ bytes: bytes.subarray(0, random(bytes.length)) })),
];

export const DAMAGE: Mutation[] = [
  ...LOSSES,
  change(({ bytes }, random) => ({ bytes: damaged(bytes, random) })),
  ...new Array<Mutation>(4).fill(change(({ bytes }, random) => ({ bytes: damaged(bytes, random, HEADERS) }))),
  change(({ seconds = 0 }, random) => ({ seconds: random(2) ? random(2 ** 32) : seconds + random(200) })),
];

/** A capture file that can be spoilt in many ways. */
export class Specimen {
  private readonly frames: TimedFrame[];
  private readonly linkType: number;

  constructor(
    readonly file: Uint8Array,
    private readonly maxFrames: number,
  ) {
    const { frames } = readFrames(file);
    this.linkType = frames[0].linkType;
    this.frames = frames.map((frame) => ({
      bytes: bytesOf(frame),
      wireLength: frame.wireLength,
      seconds: frame.time?.seconds,
      nanos: frame.time?.nanos,
    }));
  }

  withFrames(mutations: Mutation[], random: Random): Uint8Array {
    const from = random(3) ? 0 : random(this.frames.length);
    const frames = this.frames.slice(from, from + this.maxFrames);
    for (let left = 1 + random(12); left > 0 && frames.length > 0; left--) {
      mutations[random(mutations.length)](frames, random(frames.length), random);
    }
    return pcapFile(frames, { linkType: this.linkType });
  }

  /** Damages the file's own structure too. */
  withBytes(random: Random): Uint8Array {
    let bytes = this.file.subarray(0, 200 * this.maxFrames);
    for (let left = 1 + random(8); left > 0; left--) bytes = damaged(bytes, random, random(8) ? bytes.length : 300);
    return bytes;
  }
}
