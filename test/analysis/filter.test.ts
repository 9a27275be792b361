import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { tokenize } from "../../src/analysis/filter/tokens.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { decode } from "../support/decode.js";
import { readFrames } from "../support/files.js";
import { hasTshark, runTshark } from "../support/wireshark.js";

function matching(path: string, text: string) {
  const catalogue = new FieldCatalogue(builtInProtocols(), {
    start: () => readFrames(readFileSync(path)).frames[0].time,
  });
  return [
    ...new Set(
      decode(path)
        .messages.filter(compileFilter(text, catalogue))
        .map(({ frame }) => frame),
    ),
  ];
}

const [L4, THOR] = ["captures/l4/mission.pcapng", "captures/netchan/two-players-client.pcapng"];
const CASES: [path: string, filter: string, count: number][] = [
  [L4, 'l4.message == "StateQuery"', 6],
  [L4, "l4.applicationState != 1", 3],
  [L4, "!(l4.applicationState == 1)", 19],
  [L4, 'l4.clientID == "Console" and not l4.applicationState gt 1', 3],
  [L4, "l4.sequenceNumber in {0, 2..4} || l4.messageID == 0x5", 5],
  [L4, "l4.sequenceNumber not in {0, 7} && l4.notationData", 6],
  [L4, "l4.clientID == 0 || l4.clientID == 4 && l4.messageID == 5", 10],
  [L4, 'l4.notationData contains "map=cavern"', 1],
  [L4, "l4.notationData contains 5b:6d:69", 1],
  [L4, String.raw`l4.notationData contains "\155ap\075\x63avern"`, 1],
  [L4, 'l4.notationData matches "MAP=c[a-z]+"', 1],
  [L4, 'l4.message matches "(?i)query" && !(l4.message matches "(?-i)query")', 6],
  [L4, 'l4 contains "map=cavern"', 1],
  [L4, "l4.messageFlags.reliable == 0", 6],
  [L4, "l4.messageFlags & 1", 16],
  [L4, "ip.src == 200.0.0.113 && tcp.srcport == 1501", 7],
  [L4, "ip.addr != 200.0.0.113", 0],
  [L4, "ip.addr == 200.0.0.0/24 && frame.number <= 8", 2],
  [L4, "frame.time_relative > 7 && !udp", 7],
  [L4, 'frame.time >= "2027-01-02 16:30:46.9643Z"', 4],
  [THOR, 'thor.text matches "^ON MY"', 2],
  [THOR, "thor.players.score == 10", 14],
  [THOR, 'ipxtunnel && thor matches "on my"', 2],
  [THOR, "thor.shots", 27],
  [THOR, 'thor.fire != "none" && udp.port == 213', 63],
  [THOR, "netchan.reliable == 1 && netchan.sequence in {1..2}", 2],
  [THOR, "ipx.source.node == c0:a8:4d:02:92:c2 && netchan.type == 2", 1],
];

test.each(CASES)("in %s, %s matches %d frames", (path, filter, count) => {
  expect(matching(path, filter)).toHaveLength(count);
});

test("a string's bytes are its UTF-8, apart from hex and octal escapes", () => {
  expect([...(tokenize(String.raw`"é\u00e9\xe9\351\0\v"`)[0].bytes ?? [])]).toEqual([
    195, 169, 195, 169, 233, 233, 0, 11,
  ]);
});

describe.skipIf(!hasTshark)("pasted into Wireshark", () => {
  test.each(CASES)("in %s, %s matches the same frames", (path, filter) => {
    const protocols = path === L4 ? "l4" : "ipx";
    const frames = runTshark(generatePlugin(builtInProtocols()), readFileSync(path), [
      "-Y",
      `${protocols} && (${filter})`,
      "-T",
      "fields",
      "-e",
      "frame.number",
    ]);
    expect(matching(path, filter)).toEqual(frames.split("\n").filter(Boolean).map(Number));
  });
});

test.each([
  ["l4.aplicationState == 1", "did you mean l4.applicationState?"],
  ["thor.hp > 1", "did you mean thor.players.hp?"],
  ["applicationstate", "did you mean l4.applicationState?"],
  ["l4.clientID = 4", "write =="],
  ['l4.clientID == "Pod"', "one of NetworkManager, HostManager"],
  ['thor.text == "open', "never closed"],
  ["(l4", "expected )"],
  ["l4 &&", "expected a field"],
  ["ip.addr == 200.0.0.300", "is not an IP address"],
  ["(".repeat(500), "less nesting"],
])("%s is refused with advice", (filter, advice) => {
  expect(() => matching(L4, filter)).toThrow(advice);
});
