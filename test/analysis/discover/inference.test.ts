import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inferFields } from "../../../src/analysis/discover/infer.js";
import { checksumNamed, checksumOf } from "../../../src/schema/checksums.js";
import { caseCount } from "../../support/cases.js";
import { concat, integer, u16, u32 } from "../../support/packets.js";
import { type Fields, floatBits, NAMES, noise, samplesOf, seeded, text } from "./invented.js";

const times = (count: number, make: (n: number) => Fields) => Array.from({ length: count }, (_, n) => make(n));
const fieldsOf = (messages: Fields[], isFromClient?: (n: number) => boolean) =>
  inferFields(samplesOf(messages, isFromClient)).fields;
const shapeOf = (messages: Fields[]) =>
  fieldsOf(messages).map(({ type, size }) => (/\d/.test(type) ? type : `${type}[${size}]`));
const le = (value: number | bigint, size = 4) => integer(value, size, true);

describe("fields", () => {
  test("a counter after stale padding is little-endian, and the padding is no part of it", () => {
    const { endian, fields } = inferFields(
      samplesOf(times(300, (n) => [le(10 + n), [0x19], [0x19, 0x19, 0x19], le(643 + n), le(7)])),
    );
    expect(endian).toBe("little");
    expect(fields.filter(({ kind }) => kind === "counter")).toMatchObject([
      { offset: 0, type: "u32" },
      { offset: 8, type: "u32" },
    ]);
  });

  test("the byte order of known fields is obeyed, and one that is only likely gives way", () => {
    const samples = samplesOf(times(200, (n) => [u32(70_000 + 37 * n), u16(200 + n)]));
    const ordersWith = (habits) => new Set(inferFields(samples, habits).fields.flatMap(({ endian }) => endian ?? []));
    expect([...ordersWith({ endian: "little" })]).not.toContain("big");
    expect([...ordersWith({ likelyEndian: "little" })]).toEqual(["big"]);
  });

  test("a 64-bit time stays whole", () => {
    const random = seeded(1);
    const fields = fieldsOf(
      times(60, (n) => [le(1_700_000_000_000_000 + n * 99_991 + random(0, 999), 8), le(random(0, 9))]),
    );
    expect(fields).toMatchObject([{ type: "u64", meaning: "date" }, { type: "u32" }]);
  });

  test("a name keeps its whole buffer though junk follows its NUL", () => {
    const random = seeded(2);
    const buffer = (name: string) => [...text(`${name}\0`), ...noise(random, 15 - name.length)];
    expect(shapeOf(times(80, (n) => [le(n), buffer(NAMES[random(0, 6)]), le(random(0, 900))]))).toEqual([
      "u32",
      "text[16]",
      "u32",
    ]);
  });

  test("UTF-16, an address and a digest are told from numbers", () => {
    const random = seeded(3);
    const wide = (name: string) => [...Buffer.from(name.padEnd(16, "\0"), "utf16le")];
    const messages = times(80, (n) => [
      le(n),
      wide(NAMES[random(0, 6)]),
      [192, 168, 0, random(2, 9)],
      le(random(0, 3)),
      noise(random, 20),
    ]);
    expect(shapeOf(messages)).toEqual(["u32", "text[32]", "ipv4", "u32", "bytes[20]"]);
  });

  test("tentative follows the evidence, not the number of samples", () => {
    const random = seeded(4);
    const clear = fieldsOf(
      times(12, () => [le(floatBits(random(-9e5, 9e5) / 997)), le(floatBits(random(-9e5, 9e5) / 997))]),
    );
    const unclear = fieldsOf(times(500, () => [[1, 2, 0, 0, 3, 0, 0, 9]]));
    expect(clear.map(({ tentative }) => tentative)).toEqual([false, false]);
    expect(unclear.some(({ tentative }) => tentative)).toBe(true);
  });

  test("the fields tile the first sample, whatever the bytes are", () => {
    const byte = fc.oneof(fc.constant(0), fc.nat(4), fc.integer({ min: 97, max: 100 }), fc.nat(255));
    const messages = fc.array(fc.array(byte, { maxLength: 24 }), { minLength: 1, maxLength: 30, size: "max" });
    const property = fc.property(messages, (all) => {
      const fields = fieldsOf(all.map((bytes) => [bytes]));
      expect([...fields.map(({ offset }) => offset), all[0].length]).toEqual([
        0,
        ...fields.map(({ offset, size }) => offset + size),
      ]);
    });
    fc.assert(property, { seed: 1, numRuns: caseCount(40) });
  });
});

describe("meanings", () => {
  test.each([
    ["crc16-modbus", 2],
    ["crc32", 4],
    ["xor", 1],
    ["sum", 1],
    ["internet", 2],
  ] as const)("finds a %s at the end of messages of any size", (algorithm, size) => {
    const random = seeded(5);
    const messages = times(50, (n) => {
      const body = concat(le(300 + n), noise(random, random(4, 30)));
      return [body, le(checksumOf(checksumNamed(algorithm, true), body, 0, body.length) % 2 ** (8 * size), size)];
    });
    expect(fieldsOf(messages).at(-1)).toMatchObject({
      size,
      meaning: "checksum",
      evidence: expect.stringContaining(`${algorithm} from offset 0`),
    });
  });

  test("claims no checksum, echo or acknowledgement in noise", () => {
    const random = seeded(6);
    const fields = fieldsOf(
      times(200, () => [le(random(0, 3)), le(random(0, 2 ** 31)), le(random(0, 65535), 2)]),
      (n) => n % 2 === 0,
    );
    expect(fields.flatMap(({ meaning }) => meaning ?? [])).toEqual([]);
  });

  test("finds a value that replies repeat", () => {
    const random = seeded(7);
    const tokens = Array.from({ length: 40 }, () => random(0, 2 ** 31));
    const fields = fieldsOf(
      times(80, (n) => [le(1 + (n % 2)), le(tokens[n >> 1]), le(random(0, 90))]),
      (n) => n % 2 === 0,
    );
    expect(fields[1]).toMatchObject({
      offset: 4,
      meaning: "echo",
      tentative: false,
      evidence: expect.stringContaining("40 of 40 replies"),
    });
  });

  test("finds a sequence number and the field that acknowledges it", () => {
    const random = seeded(8);
    const sides = Array.from({ length: 300 }, () => random(0, 1));
    const next = [200, 9000];
    const messages = sides.map((side) => [u16(next[side]++), u16(next[1 - side] & ~1)]);
    expect(fieldsOf(messages, (n) => sides[n] === 1).map(({ meaning }) => meaning)).toEqual(["sequence", "ack"]);
  });

  test("a float that moves smoothly is a tentative position, and one that jumps is not", () => {
    const random = seeded(9);
    const fields = fieldsOf(
      times(120, (n) => [le(floatBits(400 * Math.sin(n / 20) + 0.3)), le(floatBits(random(-9e5, 9e5) / 997))]),
    );
    expect(fields).toMatchObject([
      { meaning: "position", tentative: true },
      { kind: "float", meaning: undefined },
    ]);
  });

  test("finds the length of a text in its buffer", () => {
    const fields = fieldsOf(times(50, (n) => [le(NAMES[n % 5].length), text(NAMES[n % 5].padEnd(12, "\0"))]));
    expect(fields).toMatchObject([{ kind: "length" }, { kind: "text", size: 12 }]);
  });
});
