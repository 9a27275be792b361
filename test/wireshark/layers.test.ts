// Users' protocols that use each part of the language, in Wireshark and in podwire.
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { decode } from "../support/decode.js";
import { pcapngFile, readFrames, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, POD, Wire } from "../support/l4.js";
import { CLIENT, HOST, input, ipxPacket, Match, NODES, netchanPacket, unreliable } from "../support/netchan.js";
import { concat, ETHER_TYPE, pattern, udpFrame } from "../support/packets.js";
import { PluginValues } from "../support/plugin-values.js";
import { column, type Dissected, dissectEach, WIRESHARKS } from "../support/wireshark.js";
import { fromHex, withFile } from "../support/yaml.js";

/** One more is past the limit of the language. */
const DEEPEST = 22;
const STR = "type: text, size: { until: 0 }";
const one = (fields: string) => `messages: [{ name: M, fields: [${fields}] }]`;

interface Case {
  /** The keys of a little-endian protocol, besides its name and `on`. */
  readonly keys: string;
  readonly transport?: "tcp";
  /** A sample of captures/layouts, or what each frame holds, in hex. One that starts with "<" is from the server. */
  readonly traffic: string | string[];
  /** Values that Wireshark must show, by field. */
  readonly shows: Record<string, string>;
}

const CASES: Record<string, Case> = {
  cstr: {
    keys: one(`{ name: a, type: u8 }, { name: who, ${STR} }, { name: line, ${STR} }, { name: b, type: u16 }`),
    traffic: "cstr",
    shows: { a: "14", who: "ann", line: "hello there", b: "7" },
  },
  until: {
    keys: one("{ name: a, type: u16, count: { until: 0 } }, { name: b, type: u8 }"),
    traffic: "until",
    shows: { a: "5,6,7", b: "9" },
  },
  computed_struct: {
    keys: one(`{ name: step, type: struct, fields: [{ name: low, type: u8 }, { name: n, value: 0 - low }] }`),
    traffic: ["05"],
    shows: { "step.n": "-5" },
  },
  outside: {
    keys: `header: [{ name: op, type: u8 }], connection: { request: Connect, accept: Accept, outside: [Token] },
      messages: [{ name: Token, match: { op: 5 }, fields: [{ name: seen, value: remembered.level }] },
        { name: Connect, match: { op: 1 }, remember: { level: 7 } }, { name: Accept, match: { op: 2 } }]`,
    traffic: ["05", "<05", "01", "<02", "05"],
    shows: { message: "Token,Token,Connect,Accept,Token" },
  },
  utf16: { keys: one("{ name: who, type: text, size: 16, encoding: utf16 }"), traffic: "utf16", shows: { who: "Åke" } },
  command: {
    keys: `header: [{ name: mark, type: i32 }], messages: [{ name: Info, match: { mark: -1, command: getinfo },
      fields: [{ name: command, type: text, size: 7 }, { name: more, type: bytes, size: rest }] }]`,
    traffic: "magic",
    shows: { message: "Info,Unknown" },
  },
  gate: {
    keys: one(`{ name: mask, type: u8 }, { name: a, type: u8, when: mask & 1 }, { name: b, type: u8, when: mask & 2 },
      { name: c, type: u8, when: mask & 4 }`),
    traffic: "gate",
    shows: { a: "10", b: "11", c: "12" },
  },
  dir: {
    keys: `header: [{ name: op, type: u16 }, { name: size, type: u16 }], length: { field: size }, messages: [
      { name: Ask, match: { op: 9 }, from: client, fields: [{ name: a, type: u8 }] },
      { name: Tell, match: { op: 9 }, from: server, fields: [{ name: b, type: u8 }] }]`,
    transport: "tcp",
    traffic: "dir",
    shows: { a: "1", b: "2" },
  },
  bytype: {
    keys: `header: [{ name: op, type: u8 }], framing: layout, messages: [
      { name: A, match: { op: 1 }, fields: [{ name: a, type: u16 }] },
      { name: B, match: { op: 2 }, fields: [{ name: b, type: text, size: 7 }] }]`,
    transport: "tcp",
    traffic: "bytype",
    shows: { a: "7,8", b: "abcdefg" },
  },
  preamble: {
    keys: `header: [{ name: mark, type: u8 }, { name: id, type: u8 }, { name: size, type: u16 }], length: { field: size },
      where: ["mark == 0xf7 || mark == 0xff", "size >= 4"]`,
    transport: "tcp",
    traffic: "preamble",
    shows: { size: "54,8,8,24,24" },
  },
  stale: {
    keys: one(`{ name: items, type: struct, count: rest, fields: [{ name: has, type: u8 },
      { name: opt, type: u8, when: has == 1, bits: [{ name: more, mask: 1 }] }, { name: extra, type: u8, when: more == 1 }] }`),
    traffic: "stale",
    shows: { "items.has": "1,0,0" },
  },
  remembering: {
    keys: `header: [{ name: op, type: u8 }, { name: channel, type: u8 }], messages: [
      { name: Set, match: { op: 1 }, fields: [{ name: to, type: u8 }], remember: { "size[channel]": to } },
      { name: Use, fields: [{ name: data, type: u8, count: "remembered.size[channel]" }] }]`,
    traffic: ["0001", "<010102", "00010506", "0002", "010101", "<000107"],
    shows: { data: "5,6,7" },
  },
  remembering_lines: {
    keys: `terminator: "\\r\\n", header: [{ name: op, type: u8 }], messages: [
      { name: Set, match: { op: 1 }, remember: { wide: 1 } },
      { name: Use, fields: [{ name: a, type: u16, when: remembered.wide }, { name: b, type: u8 }] }]`,
    transport: "tcp",
    traffic: ["00050d", "0a010d0a00", "0700080d0a", "<000900040d0a"],
    shows: { a: "7,9", b: "5,8,4" },
  },
  layout_with_junk: {
    keys: `framing: layout, header: [{ name: op, type: u16 }], trailer: [{ name: sum, type: u8, checksum: { algorithm: sum } }],
      messages: [{ name: A, match: { op: 0x4142 }, fields: [{ name: who, ${STR} }] }]`,
    transport: "tcp",
    traffic: ["42416100e4", "4241", "6200", "e5ffff42416300e642416400e7"],
    shows: { who: "a,b,c,d" },
  },
  pieces: {
    keys: `sequence: { number: id }, messages: [{ name: Part, payload: { field: data },
      fields: [{ name: id, type: u8 }, { name: place, type: u8 }, { name: more, type: u8 }, { name: data, type: bytes, size: rest }],
      fragments: { name: Whole, id: [id], index: place, last: more == 0 } }]`,
    traffic: ["000100bb", "010001cc", "000001aa", "010100dd", "000001aa"],
    shows: { message: "Part,Part,Part,Whole,Part,Whole,Part" },
  },
  longest_expression: {
    keys: one(
      `{ name: a, type: u8 }, { name: b, value: ${"a^1|".repeat(240)}a }, { name: c, value: ${"a+".repeat(490)}a }`,
    ),
    traffic: ["02"],
    shows: { b: "3", c: "982" },
  },
  deepest_types: {
    keys: `types: { ${Array.from({ length: DEEPEST }, (_, n) => `t${n}: [{ name: x, type: ${n ? `t${n - 1}, size: rest` : "u8"}, count: 1 }]`)} },
      ${one(`{ name: x, type: t${DEEPEST - 1} }`)}`,
    traffic: ["07"],
    shows: { [`x${".x".repeat(DEEPEST)}`]: "7" },
  },
  file_with_a_taken_name: {
    keys: `${one("{ name: n, type: u8 }, { name: size, type: u8 }, { name: data, type: bytes, size: size }")},
      transfers: [{ name: message, message: M, offset: (n - 1) * 2, length: size, data: data, total: 3 }]`,
    traffic: ["0102aabb", "0201cc"],
    shows: { "message_file.size": "3" },
  },
  itself: {
    keys: `messages: [{ name: Box, fields: [{ name: depth, value: carrier.depth + 1 & 0xff }, { name: inside, type: bytes, size: rest }],
      payload: { field: inside, as: itself } }]`,
    traffic: ["00"],
    shows: { depth: "1,2,3,4,5,6,7,8" },
  },
};

const portOf = (name: string) => 52000 + Object.keys(CASES).indexOf(name);
const entries = Object.entries(CASES).map(
  ([name, { keys, transport = "udp" }]) =>
    `  - { name: ${name}, endian: little, on: { ${transport}: [${portOf(name)}] }, ${keys} }`,
);
const protocols = withFile(`version: 1\nprotocols:\n${entries.join("\n")}`);
const values = new PluginValues(protocols);

/** The samples share their ports, so each is moved to that of its protocol. */
function sampleOn(port: number, name: string): TestFrame[] {
  return readFrames(readFileSync(`captures/layouts/${name}.pcap`)).frames.map(({ bytes, start, capturedLength }) => {
    const frame = Buffer.from(bytes.subarray(start, start + capturedLength));
    if (frame.readUint16BE(12) !== ETHER_TYPE.ipv4) return frame;
    for (const at of [34, 36]) if ([5000, 6112].includes(frame.readUint16BE(at))) frame.writeUint16BE(port, at);
    return frame.fill(0, frame[23] === 6 ? 50 : 40, frame[23] === 6 ? 52 : 42);
  });
}

function framesOf(name: string): TestFrame[] {
  const [{ traffic, transport }, port] = [CASES[name], portOf(name)];
  if (typeof traffic === "string") return sampleOn(port, traffic);
  const sent = traffic.map((hex) => [hex.startsWith("<") ? POD : CONSOLE, fromHex(hex.replace("<", ""))] as const);
  const wire = new Wire({ podPort: port, consolePort: 53333 });
  if (transport) return [...wire.open(), ...sent.map(([side, payload]) => wire.segment(side, payload))];
  const ends = [
    ["10.0.0.1", 53333],
    ["10.0.0.2", port],
  ] as const;
  return sent.map(([side, payload]) => {
    const [[source, sourcePort], [destination, destinationPort]] = [ends[side], ends[1 - side]];
    return udpFrame({ source, sourcePort, destination, destinationPort, payload });
  });
}

function eggThroughSwitch(): TestFrame[] {
  const wire = new Wire();
  return [...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(2500)))].map((frame) =>
    udpFrame({ destination: "239.255.86.86", destinationPort: 8086, payload: concat(pattern(32, 3), frame) }),
  );
}

function coalescedPackets(): TestFrame[] {
  const match = new Match();
  const packet = ipxPacket(NODES[CLIENT], NODES[HOST], netchanPacket(match.ids[HOST], 4, 0, unreliable(input())));
  const outer = ipxPacket(NODES[CLIENT], NODES[HOST], concat(packet, packet), { socket: 0 }).with(5, 2);
  return [...match.open(), udpFrame({ destinationPort: 213, payload: outer })];
}

function webOn(podPort: number, consolePort: number): TestFrame[] {
  const wire = new Wire({ podPort, consolePort });
  return [
    ...wire.open(),
    wire.segment(CONSOLE, Buffer.from("GET / HTTP/1.0\r\n\r\n")),
    wire.segment(POD, pattern(600, 1).fill(255, 99, 100)),
  ];
}

const SHIPPED: Record<string, [frames: TestFrame[], shows: Record<string, string>]> = {
  "an egg through 86Box's switch": [eggThroughSwitch(), { "l4.egg.size": "2500" }],
  "an 802.3 length that is too short": [
    sampleOn(0, "bad-8023-length").slice(1, 2),
    { "ipx.message": "Packet", "ipx.length": "96" },
  ],
  "coalesced IPX packets": [coalescedPackets(), { "thor.message": "Input,Input" }],
  "other traffic on TetriNET's port": [webOn(31457, 53333), { "tetrinet.message": "", "tetrinet.expert.skipped": "" }],
  "a client that happens to use L4's port": [webOn(53333, 1501), { "l4.message": "", "l4.expert.skipped": "" }],
};

describe.each(WIRESHARKS)("%s", (_, dissect) => {
  const names = Object.keys(CASES);
  const captures = [...names.map(framesOf), ...Object.values(SHIPPED).map(([frames]) => frames)].map((frames) =>
    pcapngFile(frames),
  );
  let shown: Dissected[][];

  beforeAll(async () => {
    const fields = [
      ...values.names,
      "file_with_a_taken_name.message_file.size",
      "l4.egg.size",
      "tetrinet.expert.skipped",
      "l4.expert.skipped",
    ];
    const plugin = generatePlugin(protocols);
    shown = await dissectEach(
      captures.map((capture) => readFrames(capture).frames),
      (capture) => dissect(plugin, capture, fields),
    );
  });

  test.each(names)("reads %s as podwire does", (name) => {
    const index = names.indexOf(name);
    for (const [field, wanted] of Object.entries(CASES[name].shows))
      expect(column(shown[index], `${name}.${field}`).join(), field).toBe(wanted);
    values.expectAgreement(decode(captures[index], { protocols, hops: true }).messages, shown[index]);
  });

  test.each(Object.keys(SHIPPED))("reads %s", (name) => {
    const frames = shown[names.length + Object.keys(SHIPPED).indexOf(name)];
    for (const [field, wanted] of Object.entries(SHIPPED[name][1]))
      expect(column(frames, field).join(), field).toBe(wanted);
  });
});
