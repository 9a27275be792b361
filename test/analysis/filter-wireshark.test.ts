// The same filters in podwire, and in real tshark with the plugin.
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { listOf } from "../../src/analysis/filter/values.js";
import { namedFields } from "../../src/analysis/filter/wireshark-names.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { scratch } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { pcapngFile } from "../support/files.js";
import { matchingFrames, NAMESAKES } from "../support/filter.js";
import { concat, udpFrame } from "../support/packets.js";
import { randomPayloads, randomProtocol } from "../support/random-schema.js";
import { hasTshark, runTshark, wiregasmFrames } from "../support/wireshark.js";
import { withGame } from "../support/yaml.js";

/** Each filter's frames, from one run of tshark; undefined for a filter that it refuses. */
function tsharkFrames(capture: Uint8Array, filters: string[], protocols = builtInProtocols()) {
  const list = join(scratch(), "filters");
  writeFileSync(list, filters.join("\n"));
  const words = ["-q", "-X", `lua_script:${resolve("test/support/filter-frames.lua")}`, "-X", `lua_script2:${list}`];
  const lines = runTshark(generatePlugin(protocols), capture, words).split(/\r?\n/);
  return filters.map((_, n) => (lines[n] === "refused" ? undefined : (lines[n].match(/\d+/g) ?? []).map(Number)));
}

/** Wireshark tests frames and podwire messages, so they are compared on the frames that hold one message. */
function expectSameAnswers(capture: Uint8Array, filters: string[], options = {}) {
  const [every, ...ours] = matchingFrames(capture, ["frame", ...filters], { hops: true, ...options });
  const single = new Set(every.filter((frame, n) => frame !== every[n - 1] && frame !== every[n + 1]));
  const answers = (all: (number[] | undefined)[]) =>
    Object.fromEntries(filters.map((filter, n) => [filter, all[n]?.filter((frame) => single.has(frame)).join(" ")]));
  expect(single.size).toBeGreaterThan(0);
  expect(answers(ours)).toEqual(answers(tsharkFrames(capture, filters, options.protocols)));
}

/** For every field that the capture's messages have: whether it is there, and whether it has one of its values. */
function filtersOnEveryField(capture: Uint8Array, protocols = builtInProtocols()) {
  const { messages } = decode(capture, { protocols });
  const catalogue = new FieldCatalogue(protocols, { start: () => null });
  const literalOf = (value: unknown, kind: string) => {
    if (value instanceof Uint8Array) return `"${Buffer.from(value).toString("hex", 0, 100).replace(/../g, "\\x$&")}"`;
    return kind === "text" ? JSON.stringify(value).replace(/\\u00/g, "\\x") : String(value);
  };
  return protocols.flatMap((protocol) =>
    [
      "message",
      "unclaimed",
      "expert.malformed",
      "expert.sliced",
      ...namedFields(protocol).map(({ name }) => name),
    ].flatMap((path) => {
      const name = `${protocol.name}.${path}`;
      const { read, kind } = catalogue.get(name);
      // A filter has no way to write NaN or an infinity.
      const values = messages
        .flatMap((message) => listOf(read(message)))
        .filter((value) => typeof value !== "number" || Number.isFinite(value));
      if (values.length === 0) return [];
      const tests = kind === "presence" ? [name] : [name, `${name} == ${literalOf(values[values.length >> 1], kind)}`];
      // In a malformed message, the two can differ on where the last field ends.
      return path === "unclaimed" ? tests.map((each) => `${each} && !${protocol.name}.expert.malformed`) : tests;
    }),
  );
}

const lines = (text: string) => text.trim().split(/\s*\n\s*/);

const L4_FILTERS = lines(String.raw`
  l4.message == "StateQuery"
  l4.message > "StateQuery"
  l4.applicationState != 1
  !(l4.applicationState == 1)
  l4.applicationState == "waiting"
  l4.clientID == "Console" and not l4.applicationState gt 1
  l4.sequenceNumber in {0, 2..4} || l4.messageID == 0x5
  l4.sequenceNumber not in {0, 7} && l4.notationData
  l4.clientID == 0 || l4.clientID == 4 && l4.messageID == 5
  l4.messageID == 03
  l4.messageID == 0b11
  l4.clientID > -1
  l4.clientID > l4.messageID
  l4.fromHost == l4.messageFlags
  l4.sequenceNumber != l4.fromHost
  l4.sequenceNumber <= l4.messageID
  l4.thisMessageLength < tcp.len
  l4.notationData contains "map=cavern"
  l4.notationData contains 5b:6d:69
  l4.notationData contains "\155ap\075\x63avern"
  l4.notationData contains l4.notationData[3:4]
  l4.notationData matches "MAP=c[a-z]+"
  l4.notationData matches r"\[pilots\]\r\npilot=\d+"
  l4.notationData matches "\\x00{10}$"
  l4.message matches "(?i)query" && !(l4.message matches "(?-i)query")
  l4 contains "map=cavern"
  l4 matches "\\xe8\\x03"
  l4 matches "\\xc8\\x03"
  l4 matches "[\\x80-\\xff]\\x03"
  l4[0:4] == 04:00:00:00
  l4[16] == 0x10
  l4[16] > f
  len(l4) == 32
  l4.notationData[0] == 5b
  l4.notationData[0:9] == "[mission]"
  l4.notationData[1-3] == 6d:69:73
  l4.notationData[:2] == 5b.6d
  l4.notationData[-1] == 00
  l4.notationData[-2:] == 00:00
  l4.notationData[-3:2] != 00:00
  l4.notationData[0,2,4-5] == "[isi"
  l4.notationData[1:4][1] == 0x69
  l4.notationData[999:2] == 00:00
  l4.notationData[1000] != 00
  l4.notationData[1000]
  l4.notationData[0] & 0x40
  l4.message[0:5] == "State"
  len(l4.notationData) == 1000
  len(l4.message) > 10
  len(l4.message) < l4.messageLength
  upper(l4.message) contains "QUERY"
  lower(l4.message) == "statequery"
  count(ip.addr) == 2
  l4.messageFlags.reliable == 0
  l4.messageFlags.reliable == True
  l4.messageFlags.reliable
  l4.messageFlags & 1
  l4.messageID & 6 == 2
  l4.messageID & 7 & 4
  l4.timeStamp & 0x80000001
  ip.src == 200.0.0.113 && tcp.srcport == 1501
  ip.addr != 200.0.0.113
  ip.addr !== 200.0.0.113
  ip.addr === 200.0.0.0/24
  all ip.addr > 200.0.0.1
  any tcp.port != 1501
  ip.src in {200.0.0.100..200.0.0.120}
  ip.src < ip.dst
  ip.src[3] == 0x71
  tcp.port == tcp.srcport
  tcp.port != tcp.srcport
  frame.number <= 8
  frame.time_relative > 7 && !udp
  frame.time >= "2027-01-02 16:30:46.9643Z"
  frame.time_epoch > 1798907446.9643
  tcp.stream == 0 && tcp.len == 32 && frame.len < 100
  frame contains "cavern"
  frame.time_delta > 1
  eth.src > eth.dst
`);

const THOR_FILTERS = lines(`
  thor.text matches "^ON MY"
  thor.text contains "my"
  thor.text == "on my way 1"
  len(thor.text) > 9
  thor.players.score == 10
  thor.players.hp != 3
  thor.players.hp === 3
  all thor.players.hp >= 2
  thor.players.x > thor.players.y
  count(thor.shots) >= 2
  ipxtunnel && thor matches "on my"
  thor.shots
  thor.fire != "none" && udp.port == 213
  netchan.reliable == 1 && netchan.sequence in {1..2}
  ipx.source.node == c0:a8:4d:02:92:c2 && netchan.type == 2
  ipx.source.node[0:4] == ip.src[0:4]
  ipx.length > 60
  ipx.length < udp.length
  ipx.src.socket == 0x6000
  ipx.node == ff:ff:ff:ff:ff:ff
  ipx.socket == 2
  ipx.src.net == 1
  udp.stream == 1
`);

const FRAME_FILTERS = lines(`
  ip
  ipv6
  tcp
  udp
  eth
  frame.len > 100
  frame.len != frame.cap_len
  len(frame) == frame.cap_len
  frame.time_delta < 0.0001
  frame.time_delta > frame.time_relative
  frame contains "rows"
  frame matches "ROWS=[0-4]"
  frame[12:2] == 08:06
  eth.addr == ff:ff:ff:ff:ff:ff
  eth.src[5] & 1
  ip.src > ip.dst
  tcp.srcport > tcp.dstport
  tcp.len == 0
  tcp.len > 500
  tcp.flags.syn == 1 && tcp.flags.ack == 0
  tcp.flags.fin == 1 || tcp.flags.reset == 1
  tcp.payload contains "rows"
  udp.length > 60
  udp.payload[0:2] == ff:ff
  ${[0, 1, 2, 3, 5, 9].flatMap((n) => [`tcp.stream == ${n}`, `udp.stream == ${n}`]).join("\n")}
`);

describe.skipIf(!hasTshark)("tshark gives the same answers", () => {
  test.each([
    ["l4/mission", L4_FILTERS],
    ["netchan/two-players-relay", THOR_FILTERS],
  ])("on the messages of %s", (name, filters) => {
    expectSameAnswers(readFileSync(`captures/${name}.pcapng`), filters);
  });

  test("on names that messages share, 64-bit masks, padded text and a protocol whose name is taken", () => {
    const { capture, protocols, filters } = NAMESAKES;
    const spelled = [...Object.keys(filters), ...filtersOnEveryField(capture, protocols)].map((filter) =>
      filter.replace(/\bquake\b/g, "podwire_quake"),
    );
    expectSameAnswers(capture, spelled, { protocols });
  });

  test.each([
    "netchan/two-players-relay.pcapng",
    "games/86box-switch.pcap",
    "games/chocolate-doom.pcap",
    "l4/mission.pcapng",
  ])("on every field of %s", (name) => {
    const capture = readFileSync(`captures/${name}`);
    expectSameAnswers(capture, [...filtersOnEveryField(capture), "eth.addr == ff:ff:ff:ff:ff:ff"]);
  });

  test("on every field of random schemas", () => {
    const seeds = Array.from({ length: 12 }, (_, seed) => seed);
    const protocols = seeds.map((seed) => randomProtocol(seed, `random${seed}`, 7100 + seed));
    const capture = pcapngFile(
      seeds.flatMap((seed) =>
        randomPayloads(seed, 25).map((payload) => udpFrame({ destinationPort: 7100 + seed, payload })),
      ),
    );
    expectSameAnswers(capture, filtersOnEveryField(capture, protocols), { protocols });
  });

  test.each(["l4/relaunch", "l4/cooked", "l4/sliced", "netchan/tunnel-dialects"])("on the frames of %s", (name) => {
    expectSameAnswers(readFileSync(`captures/${name}.pcapng`), FRAME_FILTERS, { kind: "frame" });
  });
});

describe("items, and text in UTF-8", () => {
  const protocols = withGame(`
    header: [{ name: session, type: u8 }]
    unknown: { name: Packet, payload: { as: items } }
    items:
      header: [{ name: tag, type: u8 }]
      messages: [{ name: Hello, match: { tag: 0x40 }, fields: [{ name: player, type: text, size: { until: 0 }, encoding: utf8 }] }]`);
  const hello = (player: string) => concat([0x40], Buffer.from(`${player}\0`));
  const capture = pcapngFile(
    [concat([1], hello("Zoë")), concat([2], hello("Anne")), concat([3, 9, 7])].map((payload) =>
      udpFrame({ destinationPort: 5000, payload }),
    ),
  );
  const inEveryVersion = {
    "game.body": [1, 2, 3],
    'game.body contains "Anne"': [2],
    "game.body == 07": [3],
    "game[0] == 0x40": [1, 2],
    "game[0] == 0x03": [3],
    "game[-1] == 0x07": [3],
    "len(game) == 2": [3],
  };

  test("match as in Wireshark 4.4", async () => {
    const expected = {
      ...inEveryVersion,
      "len(game.player) == 3": [1],
      'game.player[2] == "ë"': [1],
      "game.player[2:2] == c3:ab": [],
    };
    const filters = Object.keys(expected);
    expect(matchingFrames(capture, filters, { protocols })).toEqual(Object.values(expected));
    expect(await wiregasmFrames(generatePlugin(protocols), capture, filters)).toEqual(Object.values(expected));
  });

  test.skipIf(!hasTshark)("match as in tshark, where its versions agree", () => {
    expectSameAnswers(capture, Object.keys(inEveryVersion), { protocols });
  });
});
