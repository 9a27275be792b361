import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { encodeMessage } from "../../src/dissectors/encode.js";
import { unclaimedBytes } from "../../src/engine/message.js";
import { summaryOf } from "../../src/output/describe.js";
import { CHECKSUMS, checksumNamed, checksumOf } from "../../src/schema/checksums.js";
import { encoderOf } from "../../src/schema/encoder.js";
import { decode } from "../support/decode.js";
import { udpFrame } from "../support/packets.js";
import { fromHex, withFields, withFile, withGame } from "../support/yaml.js";

const read = (protocols, bytes) =>
  decode([udpFrame({ destinationPort: 5000, payload: bytes })], { protocols }).messages;
const sample = (name, protocols) => decode(`captures/layouts/${name}.pcap`, { protocols }).messages;

describe("the layout samples", () => {
  test.each([
    [
      "cstr",
      "{ name: a, type: u8 }, { name: b, type: text, size: { until: 0 } }, { name: c, type: text, size: { until: 0 } }, { name: d, type: u16 }",
      { a: 14, b: "ann", c: "hello there", d: 7 },
    ],
    ["until", "{ name: a, type: u16, count: { until: 0 } }, { name: b, type: u8 }", { a: [5, 6, 7], b: 9 }],
    ["utf16", "{ name: a, type: text, size: 16, encoding: utf16 }", { a: "Åke" }],
  ])("%s", (name, fields, values) => {
    expect(sample(name, withFields(fields)).map((message) => message.fields)).toEqual([values]);
  });

  test("magic", () => {
    const protocols = withGame(`
      header: [{ name: marker, type: i32 }]
      messages:
        - name: GetInfo
          match: { marker: -1, command: getinfo }
          fields: [{ name: command, type: text, size: { until: " ", orEnd: true } }, { name: challenge, type: text, size: rest }]`);
    expect(sample("magic", protocols).map(({ message }) => message)).toEqual(["GetInfo", "Unknown"]);
  });

  test("gate", () => {
    const gated = ["a", "b", "c"].map((name, bit) => `{ name: ${name}, type: u8, when: mask & ${1 << bit} }`);
    expect(sample("gate", withFields(`{ name: mask, type: u8 }, ${gated}`)).map(summaryOf)).toEqual([
      "mask=5 a=10 c=12",
      "mask=2 b=11",
    ]);
  });

  test("stale", () => {
    const protocols = withFile(readFileSync("captures/layouts/stale.yaml", "utf8"));
    const [{ fields }] = sample("stale", protocols);
    expect(fields.items).toEqual([{ has: 1, opt: 1, more: 1, extra: 9 }, { has: 0 }, { has: 0 }]);
    expect(encodeMessage("game", "A", fields, protocols)).toEqual(fromHex("0101090000"));
  });

  test("bad-8023-length", () => {
    const { messages } = decode("captures/layouts/bad-8023-length.pcap");
    expect(messages.map(({ frame, malformed }) => [frame, malformed !== undefined])).toEqual([
      [1, false],
      [2, true],
      [3, false],
      [4, true],
    ]);
  });
});

// The values leave out what the encoder must fill in, and `more` holds what decoding then adds.
test.each([
  ["a prefix", "{ name: a, type: text, size: { prefix: u8 } }", "02 6869", { a: "hi" }],
  [
    "a prefix in characters",
    "{ name: a, type: text, encoding: utf16, size: { prefix: u8, unit: 2 } }",
    "01 c500",
    { a: "Å" },
  ],
  ["a count in front", "{ name: a, type: i16, count: { prefix: varint } }", "02 ffff 0100", { a: [-1, 1] }],
  [
    "a UTF-16 terminator",
    "{ name: a, type: text, encoding: utf16, size: { until: 0 } }",
    "4100 0001 0000",
    { a: "AĀ" },
  ],
  [
    "varints",
    "{ name: a, type: varint }, { name: b, type: zigzag }, { name: c, type: varint, endian: big }",
    "ac02 03 8100",
    { a: 300, b: -2, c: 128 },
  ],
  ["a long varint", "{ name: a, type: zigzag64 }", "ffffffffffffffffff01", { a: -(2n ** 63n) }],
  [
    "low bits first",
    "{ name: a, type: u3 }, { name: b, type: u8 }, { name: c, type: i5 }",
    "0d f8",
    { a: 5, b: 1, c: -1 },
  ],
  [
    "high bits first",
    "{ name: s, type: struct, bitOrder: highFirst, fields: [{ name: a, type: u3 }, { name: b, type: u10 }] }, { name: c, type: u8 }",
    "a0 08 07",
    { s: { a: 5, b: 1 }, c: 7 },
  ],
  ["a list of nibbles", "{ name: a, type: u4, count: rest }", "21 43", { a: [1, 2, 3, 4] }],
  [
    "alignment",
    "{ name: a, type: u8 }, { type: padding, align: 4 }, { name: b, type: u8 }",
    "01 000000 02",
    { a: 1, b: 2 },
  ],
  [
    "rest - 2",
    "{ name: a, type: u16, count: rest - 2 }, { name: b, type: u16 }",
    "0100 0200 0300",
    { a: [1, 2], b: 3 },
  ],
  [
    "digits",
    '{ name: a, type: decimal, size: { until: " " } }, { name: b, type: decimal, size: 3 }',
    "2d3720 303432",
    { a: -7, b: 42 },
    { _raw: fromHex("2d3720303432") },
  ],
  [
    "a last element",
    "{ name: a, type: struct, count: { last: '!more' }, fields: [{ name: more, type: u1 }, { name: n, type: u7 }] }",
    "03 04",
    {
      a: [
        { more: 1, n: 1 },
        { more: 0, n: 2 },
      ],
    },
  ],
  [
    "a length in a bit field",
    "{ name: w, type: u8, bits: [{ name: n, mask: 0xf0 }] }, { name: a, type: bytes, size: n * 2 - 1 }",
    "20 010203",
    { a: fromHex("010203") },
    { w: 32, n: 2 },
  ],
  [
    "lengths inside lengths",
    "{ name: n, type: varint }, { name: s, type: struct, size: n, fields: [{ name: t, type: text, size: { prefix: varint } }] }",
    `8201 8001 ${"61".repeat(128)}`,
    { s: { t: "a".repeat(128) } },
    { n: 130 },
  ],
  [
    "a switch on a name",
    "{ name: k, type: u8, enum: { 2: wide } }, { switch: k, cases: { 1: [{ name: a, type: u8 }], wide: [{ name: a, type: i16 }] } }",
    "02 feff",
    { k: 2, a: -2 },
  ],
  [
    "a switch on text",
    "{ name: k, type: text, size: 2 }, { switch: k, cases: { HP: [{ name: hp, type: u8 }], default: [] } }",
    "4850 09",
    { k: "HP", hp: 9 },
  ],
  [
    "computed fields",
    "{ name: a, type: u8 }, { name: degrees, value: a * 360.0 / 256 }, { name: n, value: bitCount(a) }",
    "60",
    { a: 96 },
    { degrees: 135, n: 2 },
  ],
  [
    "64-bit masks",
    "{ name: m, type: u64 }, { name: a, type: u8, when: m & 0x8000000000000000 }",
    "0000000000000080 05",
    { m: 2n ** 63n, a: 5 },
  ],
  ["a look ahead", "{ name: a, type: u8, when: u8(here) == 7 }, { name: b, type: u8 }", "07 01", { a: 7, b: 1 }],
  [
    "a checksum in front of a length",
    "{ name: sum, type: u8, checksum: { algorithm: sum, to: packetSize } }, { name: a, type: bytes, size: { prefix: u8 } }",
    "09 02 0304",
    { a: fromHex("0304") },
    { sum: 9 },
  ],
])("%s", (_, fields, hex, values, more = {}) => {
  const protocols = withFields(fields);
  expect(read(protocols, fromHex(hex))).toMatchObject([{ malformed: undefined }]);
  expect(read(protocols, fromHex(hex))[0].fields).toEqual({ ...values, ...more });
  expect(encodeMessage("game", "M", values, protocols)).toEqual(fromHex(hex));
});

test.each([
  ["{ name: a, type: text, size: { until: 0 } }", "6869", "a at byte 0 has no terminator"],
  ["{ name: a, type: varint }", "ffffffff7f", "a at byte 0 has more than 32 bits"],
  ["{ name: a, type: decimal, size: rest }", "3161", "a at byte 0 is not a number"],
  ["{ name: k, type: u8 }, { switch: k, cases: { 1: [] } }", "02", "no case fits the value of k, at byte 1"],
  [
    "{ name: a, type: u8 }, { name: c, type: u8, checksum: { algorithm: xor } }",
    "01 02",
    "c is 0x2, but should be 0x1",
  ],
  [
    "{ name: a, type: struct, count: 100000, fields: [{ name: b, type: u8, count: 0 }, { name: c, value: 1 }, { name: d, value: 1 }] }",
    "00",
    "makes more than 300000 values",
  ],
])("%s on %s is malformed", (fields, hex, problem) => {
  expect(read(withFields(fields), fromHex(hex))[0].malformed).toContain(problem);
});

test.each([
  ["{ name: a, type: u8 }", { a: 256 }, "a must be a whole number from 0 to 255"],
  ["{ name: a, type: u8, bits: [{ name: low, mask: 15 }] }", { low: 16 }, "low must be a whole number from 0 to 15"],
  ["{ name: a, type: u64 }", { a: 2n ** 64n }, "a must be a whole number"],
  ["{ name: a, type: f32 }", { a: 1e300 }, "a must be a number that fits 32 bits"],
  ["{ name: a, type: mac }", { a: "1.2.3.4" }, "a must be"],
  ["{ name: a, type: text, size: 3 }", { a: "long" }, "a has length 4, but the schema asks for 3"],
  ["{ name: a, type: text, size: { prefix: u8 } }", { a: "x".repeat(256) }, "must be a whole number from 0 to 255"],
  [
    "{ name: n, type: u8 }, { name: a, type: u8, count: n }",
    { n: 2, a: [] },
    "a has length 0, but the schema asks for 2",
  ],
  ["{ name: n, type: u8 }, { name: a, type: bytes, size: n * 2 }", { a: fromHex("01") }, "a has length 1"],
  ["{ name: a, type: text, size: { until: 0 } }", { a: "a\0b" }, "a would not be read back as given"],
  ["{ name: a, type: u8, count: { until: 0 } }", { a: [1, 0] }, "a would not be read back as given"],
  ["{ name: k, type: u8 }, { name: a, type: u8, when: k }", { a: 1 }, "its condition leaves it out"],
  ["{ name: a, type: u8 }", { b: 1 }, "there is no field b; there are a"],
  ["{ name: a, type: u8 }", { a: "one" }, 'a takes a number, not "one"'],
])("the encoder refuses what does not fit %s: %#", (fields, values, cause) => {
  expect(() => encodeMessage("game", "M", values, withFields(fields))).toThrow(cause);
});

test("an edit keeps the junk of the other fields, and can bring lengths and checksums up to date", () => {
  const protocols = withFields(
    "{ name: a, type: text, size: 4 }, { type: padding, size: 1 }, { name: n, type: u8 }, { name: b, type: text, size: n }",
    "trailer: [{ name: sum, type: u8, checksum: { algorithm: xor } }]",
  );
  const [message] = read(protocols, fromHex("4100ffff ee 01 42 99 75"));
  expect([message.malformed, unclaimedBytes(message)]).toEqual([undefined, fromHex("99")]);
  const edited = encoderOf(message.type)({ ...message.fields, b: "BB" }, { isStale: () => true });
  expect(edited).toEqual(fromHex("4100ffff ee 02 4242 99 34"));
});

test("a datagram holds several messages by their terminator, layout or length", () => {
  const names = (keys, hex) => read(withGame(keys), fromHex(hex)).map(({ fields }) => fields.a);
  const text = "messages: [{ name: M, fields: [{ name: a, type: text, size: rest }] }]";
  expect(names(`terminator: "\\r\\n"\n${text}`, "61 0d0a 62 0d0a")).toEqual(["a", "b"]);
  expect(names("framing: layout\nmessages: [{ name: M, fields: [{ name: a, type: varint }] }]", "8101 02")).toEqual([
    129, 2,
  ]);
  expect(
    names(`header: [{ name: n, type: varint }]\nlength: { field: n, after: true }\n${text}`, "01 61 02 6263"),
  ).toEqual(["a", "bc"]);
});

test("a message is told by a field at a variable place, by bytes, and by what an earlier one has left", () => {
  const protocols = withGame(`
    header: [{ name: name, type: text, size: { until: 0 } }, { name: tag, type: bytes, size: 2 }]
    messages:
      - { name: Set, match: { tag: "ab cd" }, fields: [{ name: n, type: u8 }], remember: { "width[len(name)]": n } }
      - { name: Wide, where: ["remembered.width[len(name)] == 2"] }`);
  const frames = ["6100 0000", "6100 abcd 02", "6100 0000", "616100 0000"].map((hex) =>
    udpFrame({ destinationPort: 5000, payload: fromHex(hex) }),
  );
  expect(decode(frames, { protocols }).names).toEqual(["Unknown", "Set", "Wide", "Unknown"]);
});

test("the checksums give their published check values", () => {
  const digits = new TextEncoder().encode("123456789");
  const values = Object.keys(CHECKSUMS).map((name) => [
    name,
    checksumOf(checksumNamed(name as never, false), digits, 0, 9),
  ]);
  expect(Object.fromEntries(values)).toEqual({
    sum: 0x1dd,
    sum16: 0x3132 + 0x3334 + 0x3536 + 0x3738,
    sum32: 0x31323334 + 0x35363738,
    weighted32: 0x31323334 + 2 * 0x35363738,
    xor: 0x31,
    internet: 0xf62a,
    fletcher16: 0x1ede,
    adler32: 0x091e01de,
    crc8: 0xf4,
    "crc16-arc": 0xbb3d,
    "crc16-modbus": 0x4b37,
    "crc16-kermit": 0x2189,
    "crc16-mcrf4xx": 0x6f91,
    "crc16-x25": 0x906e,
    "crc16-xmodem": 0x31c3,
    "crc16-ccitt": 0x29b1,
    crc32: 0xcbf43926,
    crc32c: 0xe3069283,
  });
});

test.each([
  ["{ name: a, type: u8, size: { until: 0 } }", "size is only for"],
  ["{ name: a, type: text, size: { untill: 0 } }", "there is no key untill here; write until"],
  ["{ name: a, type: text, size: { prefix: f32 } }", "write an integer type"],
  ["{ name: a, type: text, size: { until: 300 } }", "write a list of bytes"],
  ["{ name: a, type: text, size: 2 }, { name: b, type: bytes, size: a }", "text stands where a number belongs"],
  ["{ name: a, type: u8, when: remembered.x }", "no message remembers x"],
  ['{ name: a, type: u8, when: sender == "pod" }', "write client or server"],
  ["{ name: a, type: u8, when: carrier.nothing }", "no message with a payload has an integer of that name"],
  [
    "{ switch: here, cases: { 1: [{ name: a, type: u8 }], 2: [{ name: a, type: f32 }] } }",
    "of another type in an earlier case",
  ],
  ["{ name: a, type: struct, count: rest, fields: [{ name: b, type: u8, when: here }] }", "must take some bytes"],
  ["{ name: a, type: loop }", "the type loop holds itself"],
])("%s gets its line and what to write", (fields, advice) => {
  const load = () => withFields(fields, "types: { loop: [{ name: inner, type: loop }] }");
  expect(load).toThrow(advice);
  expect(load).toThrow(/^mine\.yaml:\d+: /);
});
