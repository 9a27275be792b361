// The checksums that a schema can name.

export type Checksum =
  /** Adds words of `size` bytes to the seed; a last part of a word is left out. If weighted, word n counts n times. */
  | { kind: "sum"; seed: number; size: number; isWeighted?: boolean; isLittle?: boolean }
  | { kind: "xor"; seed: number }
  /** RFC 1071. */
  | { kind: "internet"; seed: number; isLittle?: boolean }
  /** A sum and a sum of sums, each of `width` bits. The seed starts the first. */
  | { kind: "fletcher"; seed: number; width: number; modulus: number }
  /** The polynomial and the seed are given in the order in which the bits are processed. */
  | { kind: "crc"; seed: number; width: number; polynomial: number; isReflected?: boolean; flips?: number };

const reflected = { kind: "crc", isReflected: true } as const;

export const CHECKSUMS = {
  sum: { kind: "sum", seed: 0, size: 1 },
  sum16: { kind: "sum", seed: 0, size: 2 },
  sum32: { kind: "sum", seed: 0, size: 4 },
  weighted32: { kind: "sum", seed: 0, size: 4, isWeighted: true },
  xor: { kind: "xor", seed: 0 },
  internet: { kind: "internet", seed: 0 },
  fletcher16: { kind: "fletcher", seed: 0, width: 8, modulus: 255 },
  adler32: { kind: "fletcher", seed: 1, width: 16, modulus: 65521 },
  crc8: { kind: "crc", seed: 0, width: 8, polynomial: 0x07 },
  "crc16-arc": { ...reflected, seed: 0, width: 16, polynomial: 0xa001 },
  "crc16-modbus": { ...reflected, seed: 0xffff, width: 16, polynomial: 0xa001 },
  "crc16-kermit": { ...reflected, seed: 0, width: 16, polynomial: 0x8408 },
  "crc16-mcrf4xx": { ...reflected, seed: 0xffff, width: 16, polynomial: 0x8408 },
  "crc16-x25": { ...reflected, seed: 0xffff, width: 16, polynomial: 0x8408, flips: 0xffff },
  "crc16-xmodem": { kind: "crc", seed: 0, width: 16, polynomial: 0x1021 },
  "crc16-ccitt": { kind: "crc", seed: 0xffff, width: 16, polynomial: 0x1021 },
  crc32: { ...reflected, seed: 0xffffffff, width: 32, polynomial: 0xedb88320, flips: 0xffffffff },
  crc32c: { ...reflected, seed: 0xffffffff, width: 32, polynomial: 0x82f63b78, flips: 0xffffffff },
} as const satisfies Record<string, Checksum>;

export type ChecksumName = keyof typeof CHECKSUMS;
type Crc = Extract<Checksum, { kind: "crc" }>;

/** An algorithm for a protocol of one byte order. */
export function checksumNamed(name: ChecksumName, isLittle: boolean, seed?: number): Checksum {
  const checksum: Checksum = { ...CHECKSUMS[name], seed: seed ?? CHECKSUMS[name].seed };
  return checksum.kind === "sum" || checksum.kind === "internet" ? { ...checksum, isLittle } : checksum;
}

const crcTables = new Map<number, Int32Array>();

/** A CRC that is not reflected is worked out in the top bits of 32. */
function crcTable({ polynomial, width, isReflected }: Crc): Int32Array {
  let table = crcTables.get(polynomial);
  if (!table) {
    table = Int32Array.from({ length: 256 }, (_, byte) => {
      let crc = isReflected ? byte : byte << 24;
      for (let n = 0; n < 8; n++) {
        if (isReflected) crc = (crc >>> 1) ^ (crc & 1 ? polynomial : 0);
        else crc = (crc << 1) ^ (crc < 0 ? polynomial << (32 - width) : 0);
      }
      return crc;
    });
    crcTables.set(polynomial, table);
  }
  return table;
}

function crcOf(checksum: Crc, bytes: Uint8Array, from: number, to: number): number {
  const table = crcTable(checksum);
  const shift = checksum.isReflected ? 0 : 32 - checksum.width;
  let crc = checksum.seed << shift;
  if (checksum.isReflected) for (let at = from; at < to; at++) crc = table[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  else for (let at = from; at < to; at++) crc = table[(crc >>> 24) ^ bytes[at]] ^ (crc << 8);
  return (crc >>> shift) ^ (checksum.flips ?? 0);
}

/** The checksum of `bytes[from .. to]`, as an unsigned number of at most 32 bits. */
export function checksumOf(checksum: Checksum, bytes: Uint8Array, from: number, to: number): number {
  let sum = checksum.seed;
  switch (checksum.kind) {
    case "sum": {
      const { size, isWeighted, isLittle } = checksum;
      for (let at = from, number = 1; at + size <= to; at += size, number++) {
        let word = 0;
        for (let n = 0; n < size; n++) word = (word << 8) | bytes[at + (isLittle ? size - 1 - n : n)];
        sum = (sum + (isWeighted ? Math.imul(word, number) : word)) | 0;
      }
      return sum >>> 0;
    }
    case "xor":
      for (let at = from; at < to; at++) sum ^= bytes[at];
      return sum >>> 0;
    case "internet":
      for (let at = from; at < to; at++)
        sum += bytes[at] << (((at - from) & 1) === (checksum.isLittle ? 1 : 0) ? 8 : 0);
      while (sum > 0xffff) sum = (sum % 0x10000) + Math.floor(sum / 0x10000);
      return sum ^ 0xffff;
    case "fletcher": {
      let sumOfSums = 0;
      for (let at = from; at < to; at++) {
        sum = (sum + bytes[at]) % checksum.modulus;
        sumOfSums = (sumOfSums + sum) % checksum.modulus;
      }
      return ((sumOfSums << checksum.width) | sum) >>> 0;
    }
    case "crc":
      return crcOf(checksum, bytes, from, to) >>> 0;
  }
}
