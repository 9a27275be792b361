import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUILT_IN_SCHEMAS } from "../../src/dissectors/protocols.js";
import { parseSchemaFile } from "../../src/schema/file.js";
import { applySchemaFile } from "../../src/schema/merge.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { decode } from "../support/decode.js";
import { CONSOLE as CLIENT, eggChunks, makeEgg, POD as SERVER, Wire } from "../support/l4.js";
import { concat, pattern } from "../support/packets.js";

const withSchema = (text: string) => ({
  protocols: applySchemaFile(BUILT_IN_SCHEMAS, parseSchemaFile(text, "mine.yaml")).map(resolveProtocol),
});
const game = (keys: string, others = "") =>
  withSchema(`version: 1\nprotocols:\n- name: game\n  endian: little\n  on: { tcp: [5000] }${keys}${others}`);
const latin1 = (text: string) => Buffer.from(text, "latin1");
const layout = (name: string) => `captures/layouts/${name}.pcap`;

const BY_DIRECTION = game(`
  header: [{ name: op, type: u16 }, { name: size, type: u16 }]
  length: { field: size }
  messages:
    - { name: Ask, match: { op: 9 }, from: client, fields: [{ name: question, type: u8 }] }
    - { name: Tell, match: { op: 9 }, from: server, fields: [{ name: answer, type: u8 }] }`);

const BY_LAYOUT = game(`
  header: [{ name: op, type: u8 }]
  framing: layout
  messages:
    - { name: Number, match: { op: 1 }, fields: [{ name: value, type: u16 }] }
    - { name: Word, match: { op: 2 }, fields: [{ name: value, type: text, size: 7 }] }
    - { name: Name, match: { op: 3 }, fields: [{ name: value, type: text, size: { until: 0 } }] }`);

const BY_LINE = game(`
  header: [{ name: verb, type: text, size: { until: " ", orEnd: true } }]
  terminator: "\\r\\n"
  messages: [{ name: Say, match: { verb: SAY }, fields: [{ name: value, type: text, size: rest }] }]`);

const valuesOf = ({ messages }: ReturnType<typeof decode>) => messages.map(({ fields }) => fields.value);

describe("direction", () => {
  test("gives one operation a meaning for each sender", () => {
    expect(decode(layout("dir"), BY_DIRECTION).messages).toMatchObject([
      { frame: 4, message: "Ask", fields: { question: 1 } },
      { frame: 5, message: "Tell", fields: { answer: 2 } },
    ]);
  });

  test("follows the protocol's port in mid-stream, though the client's is lower and the server speaks first", () => {
    const wire = new Wire({ podPort: 5000, consolePort: 1025 });
    const frames = [SERVER, CLIENT].map((side) => wire.segment(side, [9, 0, 5, 0, 1]));
    expect(decode(frames, BY_DIRECTION).names).toEqual(["Tell", "Ask"]);
  });
});

describe("framing", () => {
  test("by layout needs no length", () => {
    expect(valuesOf(decode(layout("bytype"), BY_LAYOUT))).toEqual([7, "abcdefg", 8]);
  });

  test.each([
    ["layout", BY_LAYOUT, "\x01\x07\x00\x03a long name\x00\x02abcdefg\x03\x00", [7, "a long name", "abcdefg", ""]],
    ["terminator", BY_LINE, "SAY one\r\nSAY t\rw\no\r\nSAY \r\n", ["one", "t\rw\no", ""]],
  ])("by %s gives the same messages however the stream is cut", (_, options, stream, values) => {
    const property = fc.property(fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (sizes) => {
      const wire = new Wire({ podPort: 5000 });
      const frames = wire.open();
      for (let at = 0, n = 0; at < stream.length; at += sizes[n++ % sizes.length])
        frames.push(wire.segment(CLIENT, latin1(stream.slice(at, at + sizes[n % sizes.length]))));
      const decoded = decode(frames, options);
      expect([valuesOf(decoded), decoded.codes]).toEqual([values, []]);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test("by terminator skips the rest of a line that a gap or the capture's start has cut", () => {
    const wire = new Wire({ podPort: 5000 });
    const texts = ["e\r\nSAY two\r\nSAY th", "ree\r\nSAY fo", "ur\r\nSAY five\r\n"];
    const decoded = decode(texts.map((text) => wire.segment(CLIENT, latin1(text))).toSpliced(1, 1), BY_LINE);
    expect(valuesOf(decoded)).toEqual(["two", "five"]);
  });

  test("by terminator gives up on a line that never ends, and reads on after it", () => {
    const wire = new Wire({ podPort: 5000 });
    const stream = concat(latin1("SAY one\r\n"), new Uint8Array(1_200_000).fill(65), latin1("\r\nSAY two\r\n"));
    const frames = [...wire.open()];
    for (let at = 0; at < stream.length; at += 60_000)
      frames.push(wire.segment(CLIENT, stream.subarray(at, at + 60_000)), wire.segment(SERVER));
    const decoded = decode(frames, BY_LINE);
    expect([valuesOf(decoded), decoded.codes]).toEqual([["one", "two"], ["stream-undecoded"]]);
  });

  test("by layout skips an unknown message, and says so", () => {
    const wire = new Wire({ podPort: 5000 });
    const frames = [...wire.open(), wire.segment(CLIENT, [1, 7, 0, 99, 98, 97, 1, 8, 0])];
    const decoded = decode(frames, BY_LAYOUT);
    expect(valuesOf(decoded)).toEqual([7, 8]);
    expect(decoded.findings).toMatchObject([{ code: "stream-undecoded", lostBytes: 3 }]);
  });
});

describe("a stray byte, with a schema that has no messages yet", () => {
  const options = withSchema(readFileSync("captures/layouts/preamble.yaml", "utf8"));

  test("is skipped, and every later frame has its message, in order", () => {
    const { messages, findings } = decode(layout("preamble"), options);
    expect(messages.map(({ frame }) => frame)).toEqual([5, 6, 7, 8, 9]);
    expect(findings).toMatchObject([{ lostBytes: 1 }]);
  });

  test("is skipped where it shares a segment with the first message", () => {
    const wire = new Wire({ podPort: 6112 });
    const { messages } = decode([...wire.open(), wire.segment(CLIENT, [1, 0xff, 0x25, 5, 0, 9])], options);
    expect(messages).toMatchObject([{ frame: 4, fields: { id: 0x25 } }]);
  });
});

test("a message on a stream leaves values for the other direction, and hands its payload on", () => {
  const options = game(
    `
  header: [{ name: op, type: u8 }]
  framing: layout
  messages:
    - { name: Hello, match: { op: 1 }, fields: [{ name: width, type: u8 }], remember: { width: width } }
    - name: Forward
      match: { op: 2 }
      fields: [{ name: data, type: bytes, size: remembered.width }]
      payload: { field: data, keys: [op] }`,
    `
- name: inner
  endian: big
  on: { game: [2] }
  messages: [{ name: Text, fields: [{ name: value, type: text, size: rest }] }]`,
  );
  const wire = new Wire({ podPort: 5000 });
  const frames = [...wire.open(), wire.segment(SERVER, [1, 3]), wire.segment(CLIENT, latin1("\x02abc\x02def"))];
  expect(decode(frames, options).messages).toMatchObject([
    { message: "Hello" },
    { protocol: "inner", fields: { value: "abc" }, carrier: { type: { name: "Forward" } } },
    { protocol: "inner", fields: { value: "def" } },
  ]);
});

describe("recognition", () => {
  const options = game(`
  detect: true
  header: [{ name: magic, type: u32 }, { name: size, type: u8 }]
  length: { field: size }
  messages: [{ name: Ping, match: { magic: 0x474e4950 } }]`);
  const pings = latin1("PING\x05PING\x05");

  test.each([0, 3])("tells several protocols apart on any port, with %i frames missed", (missed) => {
    const [first, second] = [7001, 7002].map((podPort) => new Wire({ podPort }));
    const frames = [
      ...[...first.open(), first.segment(CLIENT, pings), first.segment(SERVER, pings)].slice(missed),
      ...[...second.open(), ...second.send(CLIENT, eggChunks(makeEgg(1500)), 536)].slice(missed),
    ];
    const { messages, files, codes } = decode(frames, options);
    expect(messages.map(({ protocol }) => protocol).join()).toBe("game,game,game,game,l4,l4");
    expect([files, codes]).toEqual([[makeEgg(1500)], []]);
  });

  test("leaves other traffic on the port of a protocol that has signatures", () => {
    for (const payload of [latin1("GET / HTTP/1.1\r\n\r\n"), pattern(5000).map((byte) => byte * 7 + 200)]) {
      const wire = new Wire({ podPort: 31457 });
      expect(decode([...wire.open(), ...wire.send(CLIENT, payload), ...wire.close()]).events).toEqual([]);
    }
  });

  test("shows what one side sent before the other proved the protocol, in frame order", () => {
    const wire = new Wire({ podPort: 31457 });
    const login = wire.segment.bind(wire, CLIENT, latin1(`${"4A".repeat(20)}\xff`));
    const frames = [...wire.open(), login(), wire.segment(SERVER, latin1("playernum 1\xff"))];
    expect(decode(frames)).toMatchObject({ states: ["opened"], names: ["Login", "PlayerNum"] });
  });
});

describe("a transfer", () => {
  const options = game(`
  framing: layout
  messages:
    - name: Part
      fields:
        - { name: index, type: u8 }
        - { name: length, type: u8 }
        - { name: data, type: bytes, size: length }
        - { name: sum, type: u8, checksum: { algorithm: sum } }
  transfers: [{ name: level, message: Part, offset: "((index & 0x7f) - 1) * 2", length: length, total: 4, data: data }]`);
  const run = (...parts: number[][]) => {
    const wire = new Wire({ podPort: 5000 });
    return decode([...wire.open(), ...parts.map((part) => wire.segment(CLIENT, part))], options).transfers;
  };

  test("takes an expression for its offset", () => {
    expect(run([1, 2, 5, 6, 14], [0x82, 2, 7, 8, 147])).toMatchObject([{ data: Uint8Array.of(5, 6, 7, 8) }]);
  });

  test("leaves out a chunk whose checksum is wrong", () => {
    expect(run([1, 2, 5, 6, 14], [0x82, 2, 7, 9, 147])).toMatchObject([{ missing: [[2, 4]] }]);
  });
});
