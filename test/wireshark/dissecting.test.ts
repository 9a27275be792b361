import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { decode, ofKind } from "../support/decode.js";
import { pcapngFile, readFrames, sliced, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, response, Wire } from "../support/l4.js";
import { CLIENT, chat, gameState, HOST, Match, netchanPacket, reliable, unreliable } from "../support/netchan.js";
import { concat, ethernet, ipFrame, pattern, UDP, udpFrame } from "../support/packets.js";
import {
  bytesIn,
  column,
  type Dissected,
  dissectEach,
  framesWith,
  WIRESHARKS_FOR_LONG_RUNS,
} from "../support/wireshark.js";

const plugin = generatePlugin(builtInProtocols());
const sample = (name: string) => readFileSync(`captures/${name}.pcapng`);
const MESSAGES = builtInProtocols().map(({ name }) => `${name}.message`);
const FIELDS = [
  ...MESSAGES,
  ...["request_in", "response_in", "response_time", "egg.line", "egg.chunk", "egg.data"].map((name) => `l4.${name}`),
  ...["l4.expert.egg.incomplete", "l4.expert.byte_order", "netchan.resend_of", "netchan.expert.malformed"],
  ...["thor.text", "thor.expert.malformed", "thor.expert.sliced"],
];

type Check = (frames: Dissected[], wireshark: string) => void;
const scenarios: { name: string; capture: Uint8Array; check: Check }[] = [];

/** All scenarios share one run of each Wireshark. */
function scenario(name: string, build: () => [capture: TestFrame[] | Uint8Array, check: Check]) {
  const [capture, check] = build();
  scenarios.push({ name, capture: Array.isArray(capture) ? pcapngFile(capture) : capture, check });
}

// First, since the first scenario's addresses stay as they are in the packets that it quotes.
scenario("an ICMP error that quotes a packet is neither a gap nor a resend", () => {
  const [wire, match, egg] = [new Wire(), new Match({ plain: true }), makeEgg(4000)];
  const sent = [
    ...wire.open(),
    ...wire.send(CONSOLE, eggChunks(egg), 700),
    ...match.open(),
    ...match.data(HOST, 0, reliable(0, chat("hi"))),
  ];
  const quoting = (frame: Uint8Array) => ipFrame(1, concat([3, 4, 0, 0, 0, 0, 2, 0], frame.subarray(14, 554)));
  return [
    sent.flatMap((frame) => (frame.length > 60 || frame[23] === UDP ? [frame, quoting(frame)] : [frame])),
    (frames) => expect([bytesIn(frames, "l4.egg.data"), column(frames, "netchan.resend_of")]).toEqual([[egg], []]),
  ];
});

scenario("links queries and responses", () => {
  const wire = new Wire();
  const opening = wire.open();
  // More than the plugin keeps unpacked.
  const polls = Array.from({ length: 70 }, () => wire.poll()).flat();
  const check: Check = (frames, wireshark) => {
    const numbers = (parity: number) =>
      frames.slice(3).flatMap(({ number }, n) => (n % 2 === parity ? [String(number)] : []));
    expect(column(frames, "l4.request_in")).toEqual(numbers(0));
    expect(new Set(column(frames, "l4.response_time").map(Number))).toEqual(new Set([0.001]));
    expect(column(frames, "l4.response_in")).toEqual(wireshark.includes("one pass") ? [] : numbers(1));
  };
  return [[...opening, ...polls], check];
});

scenario("shows an egg's lines and chunks", () => [
  sample("l4/relaunch"),
  (frames) => {
    expect(column(frames, "l4.egg.line")).toEqual(expect.arrayContaining(["map=cavern", "name=Renée"]));
    expect(column(frames, "l4.egg.chunk")).toHaveLength(4);
  },
]);

for (const file of ["l4/dropped-segment", "l4/mid-stream", "l4/sliced"]) {
  scenario(`flags the egg with a hole in ${file}`, () => [
    sample(file),
    (frames) => {
      expect(framesWith(frames, "l4.expert.egg.incomplete")).not.toEqual([]);
      expect(bytesIn(frames, "l4.egg.data").map(({ length }) => length)).toEqual(
        file.endsWith("sliced") ? [] : [12406],
      );
    },
  ]);
}

scenario("does not join the head of one egg to the tail of the next across a gap", () => {
  const wire = new Wire();
  const opening = wire.open();
  const segments = wire.send(
    CONSOLE,
    [1, 2].flatMap((seed) => eggChunks(makeEgg(4000, seed))),
    100,
  );
  return [
    [...opening, ...segments.slice(0, 21), ...segments.slice(62)],
    (frames) => expect(column(frames, "l4.egg.data")).toEqual([]),
  ];
});

for (const podPort of [1501, 51111]) {
  scenario(`finds the next message after junk that reads as a long header, on port ${podPort}`, () => {
    const junk = new Uint8Array(40).fill(0x41);
    junk.set([0x50, 0xc3, 0, 0], 16);
    const wire = new Wire({ podPort, consolePort: 52222 });
    return [
      [wire.segment(CONSOLE, concat(junk, query())), wire.segment(POD, response())],
      (frames) => expect(column(frames, "l4.message")).toEqual(["StateQuery", "StateResponse"]),
    ];
  });
}

scenario("reads messages that are split at any size", () => {
  const messages = [query(), l4Message({ clientID: 2 }, pattern(9)), query()];
  const wires = Array.from({ length: 40 }, (_, n) => new Wire({ consolePort: 52000 + n }));
  return [
    wires.flatMap((wire, n) => wire.send(CONSOLE, messages, n + 2)),
    (frames) =>
      expect(column(frames, "l4.message")).toEqual(wires.flatMap(() => ["StateQuery", "Unknown", "StateQuery"])),
  ];
});

scenario("keeps a long unknown message whole, though its body reads as messages", () => {
  const wire = new Wire();
  const long = l4Message({ clientID: 2 }, concat(...new Array(2000).fill(query())));
  return [
    [...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, [long, query()])],
    (frames) => expect(column(frames, "l4.message")).toEqual(["StateQuery", "StateResponse", "Unknown", "StateQuery"]),
  ];
});

scenario("judges a frame by what came before it, not after", () => {
  const wire = new Wire();
  const swapped = new Uint8Array(Buffer.from(query()).swap32());
  return [
    [wire.segment(CONSOLE, swapped), ...wire.poll()],
    (frames) => expect(framesWith(frames, "l4.expert.byte_order")).toEqual([1]),
  ];
});

for (const options of [
  { socket: 0x4567, port: 51111 },
  { plain: true, port: 51111 },
]) {
  scenario(`finds Thor after a handshake on ${JSON.stringify(options)}`, () => {
    const match = new Match(options);
    return [
      [...match.open(), ...match.data(HOST, 0, reliable(0, chat("hi"))).slice(0, 1)],
      (frames) => expect(column(frames, "thor.text")).toEqual(["hi"]),
    ];
  });
}

scenario("reads raw 802.3", () => {
  const match = new Match();
  const packets = [...match.open(), ...match.data(HOST, 0, reliable(0, chat("hi"))).slice(0, 1)].map((frame) =>
    frame.subarray(42),
  );
  return [
    packets.map((packet) => ethernet(packet.length, packet, { padTo: 60 })),
    (frames) => expect(column(frames, "thor.text")).toEqual(["hi"]),
  ];
});

scenario("gives expert info for malformed and sliced packets", () => {
  const match = new Match({ plain: true });
  const state = unreliable(gameState(7));
  const faults = [
    ...match.data(HOST, 0, state.subarray(0, 12)),
    ...match.data(HOST, 0, unreliable(gameState(8).subarray(0, 12))),
    ...match.raw(HOST, netchanPacket(match.ids[CLIENT], 77)),
  ];
  const [whole] = match.data(HOST, 0, state);
  const cuts = Array.from({ length: whole.length - 42 }, (_, n) => sliced(whole, 42 + n));
  const check: Check = (frames) => {
    expect([framesWith(frames, "netchan.expert.malformed"), framesWith(frames, "thor.expert.malformed")]).toEqual([
      [4, 6],
      [5],
    ]);
    expect(framesWith(frames, "thor.expert.sliced")).toContain(frames.length);
  };
  return [[...match.open(), ...faults, ...cuts], check];
});

scenario("sees no protocol in unrelated datagrams", () => {
  const payloads = Array.from({ length: 200 }, (_, n) => (n % 2 ? pattern(n, n) : new Uint8Array(n).fill(n % 3)));
  return [
    payloads.map((payload, n) => udpFrame({ sourcePort: 52000 + n, destinationPort: 51234, payload })),
    (frames) => expect(MESSAGES.flatMap((name) => column(frames, name))).toEqual([]),
  ];
});

describe.each(WIRESHARKS_FOR_LONG_RUNS)("%s", (wireshark, dissect) => {
  let shown: Dissected[][];
  beforeAll(async () => {
    const captures = scenarios.map(({ capture }) => readFrames(capture).frames);
    shown = await dissectEach(captures, (capture) => dissect(plugin, capture, FIELDS));
  });

  test.each(scenarios.map(({ name }, n) => [name, n] as const))("%s", (_, n) =>
    scenarios[n].check(shown[n], wireshark),
  );

  test("follows the port preference", async () => {
    const frames = [51111, 51112].flatMap((podPort) => {
      const wire = new Wire({ podPort, consolePort: 52222 });
      return [...wire.open(), ...wire.send(CONSOLE, query(), 10)];
    });
    const dissected = await dissect(plugin, pcapngFile(frames), ["l4.message"], { "l4.tcp_ports": "51111" });
    expect(framesWith(dissected, "l4.message")).toEqual([7]);
  });
});

test.each(["four-players", "lossy", "stalled"])("marks as many resends in %s as podwire counts", async (file) => {
  const [, dissect] = WIRESHARKS_FOR_LONG_RUNS[WIRESHARKS_FOR_LONG_RUNS.length - 1];
  const frames = await dissect(plugin, sample(`netchan/${file}`), ["netchan.resend_of"]);
  const connections = ofKind(decode(sample(`netchan/${file}`)).events, "connection");
  expect(column(frames, "netchan.resend_of")).toHaveLength(
    connections.reduce((sum, { sent, received }) => sum + (sent?.resends ?? 0) + (received?.resends ?? 0), 0),
  );
});
