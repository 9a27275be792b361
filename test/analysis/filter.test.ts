import { readFileSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { FieldCatalogue } from "../../src/analysis/filter/fields.js";
import { compileFilter } from "../../src/analysis/filter/filter.js";
import { tokenize } from "../../src/analysis/filter/tokens.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { pcapngFile } from "../support/files.js";
import { matchingFrames, NAMESAKES } from "../support/filter.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, query, Wire } from "../support/l4.js";
import { udpFrame } from "../support/packets.js";

const MISSION = readFileSync("captures/l4/mission.pcapng");
const QUERY = 'l4.message == "StateQuery"';
const matching = (capture: Uint8Array, filter: string, options = {}) => matchingFrames(capture, [filter], options)[0];

test.each([
  [QUERY, [6, 10, 13, 42, 46, 50]],
  ["l4.applicationState == Waiting", [8, 11, 14]],
  ["3 < l4.sequenceNumber", [29, 32, 35, 38]],
  ["(l4.messageID & 6) == 4", [40, 45]],
  ["l4.sequenceNumber not in {0..5}", [35, 38]],
  ["count(l4.sequenceNumber) == 0 && frame.number < 9", [6, 8]],
  ["l4.applicationState ^^ frame.number > 7", [10, 13, 17, 20, 23, 26, 29, 32, 35, 38, 40, 42, 45, 46, 50]],
])("%s", (filter, frames) => {
  expect(matching(MISSION, filter)).toEqual(frames);
});

test("a string's bytes are its UTF-8, apart from hex and octal escapes", () => {
  expect([...(tokenize(String.raw`"é\u00e9\xe9\351\0\v"`)[0].bytes ?? [])]).toEqual([
    195, 169, 195, 169, 233, 233, 0, 11,
  ]);
});

describe("a user's protocol", () => {
  const { capture, protocols, filters } = NAMESAKES;

  test.each(Object.entries(filters))("%s, in either spelling", (filter, frames) => {
    const spellings = [filter, filter.replaceAll("quake", "podwire_quake")];
    expect(matchingFrames(capture, spellings, { protocols })).toEqual([frames, frames]);
  });

  test.each([
    ['quake.value contains "a"', "it is called quake.value_text"],
    ['quake.value == "ab"', "it is called quake.value_text"],
    ["quake.value_text == 5", "it is called quake.value"],
  ])("%s is refused with the field's other name", (filter, advice) => {
    expect(() => matching(capture, filter, { protocols })).toThrow(advice);
  });
});

test("an IPX socket is that of the header, in a registration too", () => {
  const capture = readFileSync("captures/netchan/two-players-client.pcapng");
  const [bySocket, byName] = matchingFrames(capture, ["ipx.socket == 2", 'ipx.message matches "^(Registration|Ping)"']);
  expect(bySocket).toEqual(byName);
  expect(bySocket.slice(0, 2)).toEqual([4, 5]);
});

describe("matches", () => {
  const wire = new Wire();

  test("finishes on a pattern that makes a backtracking engine hang", () => {
    const egg = Buffer.from("word ".repeat(2000));
    const capture = pcapngFile([...wire.open(), ...wire.send(CONSOLE, eggChunks(egg)), ...wire.close()]);
    const filters = ["xyz", "word $"].map((end) => String.raw`l4.egg.data matches "(\\w+\\s?)*${end}"`);
    expect(matchingFrames(capture, filters, { kind: "transfer" }).map(({ length }) => length)).toEqual([0, 1]);
  });

  test("ignores the case of ASCII letters only, and sees bytes", () => {
    const capture = pcapngFile([...wire.open(), ...wire.send(CONSOLE, l4Message({}, [0x41, 0xe9, 0x42, 10]))]);
    const patterns = ["a.b$", String.raw`a\xe9`, String.raw`a\351`, String.raw`a\xc9`, "a[$]"];
    const filters = patterns.map((pattern) => `l4.body matches r"${pattern}"`);
    expect(matchingFrames(capture, filters)).toEqual([[4], [4], [4], [], []]);
  });
});

describe("a frame's facts", () => {
  test("are right for a message that was held back for many frames", () => {
    const wire = new Wire();
    const start = [...wire.open(), ...wire.poll()];
    const [late, early] = [wire.segment(CONSOLE, query()), wire.segment(CONSOLE, l4Message({}, Buffer.from("held")))];
    const noise = Array.from({ length: 20_000 }, () => udpFrame({ destinationPort: 9 }));
    const capture = pcapngFile([...start, early, ...noise.map((bytes) => ({ bytes, seconds: 1_800_000_001 })), late]);
    const [held, ...others] = matchingFrames(capture, [
      'l4.body contains "held"',
      `l4.body && (frame.number == 6 && frame contains "held" && frame.len == ${early.length} || frame.number > 6)`,
      "l4.body && tcp.len == 32 && tcp.stream == 0",
    ]);
    expect(held).toHaveLength(1);
    expect(others).toEqual([held, held]);
  });

  test("are right for messages behind a segment that never came", () => {
    const wire = new Wire();
    const start = [...wire.open(), ...wire.poll()];
    const [, ...held] = [1, 2, 3].map((size) => wire.segment(CONSOLE, l4Message({}, Buffer.alloc(8 * size, "ab"))));
    const capture = pcapngFile([...start, ...held, udpFrame({ destinationPort: 9 })]);
    expect(matchingFrames(capture, ["l4.body && tcp.len == 44", "l4.body && len(frame) == 106"])).toEqual([[6], [7]]);
  });

  test("give a connection's events and its egg their stream, and reused ports a new one", () => {
    const [first, second] = [new Wire(), new Wire({ sequences: [5, 6] })];
    const send = (wire: Wire) => [...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(1500))), ...wire.close()];
    const capture = pcapngFile([...send(first), ...send(second)]);
    for (const kind of ["connection", "transfer", "message"]) {
      const [all, ...streams] = matchingFrames(capture, ["l4", "tcp.stream == 0", "tcp.stream == 1"], { kind });
      expect(streams).toEqual([all.slice(0, all.length / 2), all.slice(all.length / 2)]);
    }
  });

  test("are refused by name where there are no frames", () => {
    const catalogue = new FieldCatalogue(builtInProtocols(), { start: () => null });
    expect(() => compileFilter("frame.len > 5", catalogue)).toThrow("frame.len needs");
  });
});

describe("a time copied from the timeline", () => {
  afterEach(() => void vi.unstubAllEnvs());
  // Three polls around midnight UTC, which is 09:00 in Tokyo. The second is 123 ns past a whole microsecond.
  const MIDNIGHT = Date.UTC(2027, 0, 3) / 1000;
  const wire = new Wire();
  const times = [-2, -1, 1].map((second) => ({ seconds: MIDNIGHT + second, nanos: second === -1 ? 500_000_123 : 0 }));
  const capture = pcapngFile(times.map((time) => ({ bytes: wire.segment(CONSOLE, query()), ...time })));

  test.each([
    [undefined, 'frame.time == "23:59:59.500000"', [2]],
    [undefined, "frame.time <= 23:59:59.500000", [1, 2]],
    [undefined, 'frame.time >= "23:59:59"', [2, 3]],
    [undefined, 'frame.time in {"23:59:59".."00:00:01"}', [2, 3]],
    [undefined, 'frame.time == "00:00"', [3]],
    [undefined, 'frame.time > "22:00"', [1, 2, 3]],
    [undefined, 'frame.time == "2027-01-02T23:59:59.500000123Z"', [2]],
    [undefined, 'frame.time == "2027-01-02 23:59:59.5Z"', []],
    [undefined, 'frame.time >= "2027-01-03 09:00:00"', [3]],
    [undefined, "frame.time_relative == 1.500000123 && frame.time_delta == 1.500000123", [2]],
    ["a", 'frame.time == "08:59:59.500000"', [2]],
    ["a", 'frame.time == "23:59:59Z"', [2]],
    ["ad", 'frame.time == "2027-01-03 08:59:59.500000"', [2]],
    ["ud", 'frame.time == "2027-01-02 23:59:59.500000"', [2]],
    ["r", "frame.time == 1.500000 && frame.time_relative == 1.500000", [2]],
    ["e", `frame.time == ${MIDNIGHT - 1}.500000 && frame.time_epoch == ${MIDNIGHT - 1}.500000`, [2]],
  ])("with -t %s, %s", (timeFormat, filter, frames) => {
    vi.stubEnv("TZ", "Asia/Tokyo");
    expect(matching(capture, filter, { timeFormat })).toEqual(frames);
  });
});

test.each([
  ["l4.aplicationState == 1", "did you mean l4.applicationState?"],
  ["thor.hp > 1", "did you mean thor.players.hp?"],
  ["applicationstate", "did you mean l4.applicationState?"],
  ["l4.clientID = 4", "write =="],
  ['l4.clientID == "Pod"', "one of NetworkManager, HostManager"],
  ['thor.text == "open', "never closed"],
  ["thor.text == http.host", "is not a field"],
  ["(l4", "expected )"],
  ["l4 &&", "expected a field"],
  ["ip.addr == 200.0.0.300", "is not an IP address"],
  ["l4.clientID + 1 == 5", "no arithmetic"],
  ["ip.addr#2", "no layer operator"],
  ['string(l4.clientID) == "4"', "no string()"],
  ["l4.clientID == l4.message", "cannot compare a number with text"],
  ["len(l4.clientID) > 1", "len() works on text"],
  ["l4.body[2-1]", "is not a slice"],
  ["l4.body[0] == 10", "write 0x10 or 0xa"],
  [String.raw`thor.text matches "\d"`, "is not an escape"],
  ['thor.text matches "a(?=b)"', "no look-ahead"],
  ["frame.time > 7.5", "frame.time_relative"],
  ["(".repeat(500), "less nesting"],
])("%s is refused with advice", (filter, advice) => {
  expect(() => matching(MISSION, filter)).toThrow(advice);
});
