import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { caseCount } from "../support/cases.js";
import { decode, ofKind, samples } from "../support/decode.js";
import { START_SECONDS, type TestFrame } from "../support/files.js";
import {
  BROADCAST,
  CLIENT,
  chat,
  gameState,
  HOST,
  input,
  ipxPacket,
  Match,
  mapChunks,
  NODES,
  netchanPacket,
  reliable,
  unreliable,
} from "../support/netchan.js";
import { concat, ethernet, pattern, u32, udpFrame } from "../support/packets.js";

const game = (frames: TestFrame[] | string) => decode(frames).messages.filter(({ protocol }) => protocol === "thor");
const lines = (frames: TestFrame[] | string) => game(frames).flatMap(({ fields }) => fields.text ?? []);

test.each(samples("netchan"))("$name gives what the game itself read", ({ path, want }) => {
  const messages = game(path);
  for (const [name, count] of Object.entries(want.messages ?? {}))
    expect(messages.filter(({ message }) => message === name)).toHaveLength(count as number);
  if (want.chat) expect(lines(path).sort()).toEqual(want.chat);
  if (want.chatInOrder) expect(lines(path)).toEqual(want.chatInOrder);
  if (want.sampleState) {
    const { tick, players, creatures, shots } = want.sampleState;
    expect(messages.find(({ fields }) => fields.tick === tick)?.fields).toMatchObject({
      players,
      creatures: { length: creatures },
      shots: { length: shots },
    });
  }
  expect(decode(path).files.map((file) => createHash("sha256").update(file).digest("hex"))).toEqual(
    want.maps.map((map: { sha256: string }) => map.sha256),
  );
});

test("names the tunnel's own packets in every dialect", () => {
  const tunnel = decode("captures/netchan/tunnel-dialects.pcapng").messages.filter(
    ({ protocol }) => protocol === "ipx",
  );
  expect(tunnel.map(({ message }) => message)).toEqual(["Registration", "RegistrationReply", "Ping", "PingReply"]);
  expect(tunnel[0].fields.mac).toBe("c0:a8:4d:03:87:0b");
  expect(tunnel.filter(({ malformed }) => malformed)).toEqual([]);
});

test("reads IPX in all four Ethernet framings, without the padding", () => {
  const packet = ipxPacket(NODES[0], NODES[1], [1, 2, 3], { socket: 0x4000 });
  const llc = (...header: number[]) => ethernet(header.length + packet.length, concat(header, packet), { padTo: 60 });
  for (const frame of [
    ethernet(0x8137, packet, { padTo: 60 }),
    llc(),
    llc(0xe0, 0xe0, 3),
    llc(0xaa, 0xaa, 3, 0, 0, 0, 0x81, 0x37),
  ]) {
    expect(decode([frame]).messages).toMatchObject([
      { protocol: "ipx", message: "Packet", fields: { payload: Uint8Array.of(1, 2, 3) } },
    ]);
  }
});

describe("relay hops", () => {
  const match = new Match();
  const [entering, leaving] = match.data(CLIENT, 0, unreliable(input()));

  test.each([
    ["each relayed at once", [entering, leaving, entering, leaving], 2],
    ["relayed in a burst", [entering, entering, leaving, leaving], 2],
    ["one dropped by the relay", [entering, entering, leaving], 2],
    ["one not captured on its way in", [entering, leaving, leaving, entering, leaving], 3],
  ])("identical Inputs, %s, stay as many as were sent", (_, frames, count) => {
    expect(game([...match.open(), ...frames])).toHaveLength(count);
  });

  test("a second interface adds no message, and hops shows each sighting", () => {
    const frames = [...match.open(), entering, leaving];
    expect(decode([...frames, ...frames.map((bytes) => ({ bytes, interfaceId: 1 }))]).names).toEqual([
      "Syn",
      "SynAck",
      "Ack",
      "Input",
    ]);
    const hops = decode(frames, { hops: true }).messages.slice(-2);
    expect(hops.map(({ repeat, hop }) => [repeat, hop?.dst.text])).toEqual([
      [undefined, "192.168.77.1:213"],
      ["copy", "192.168.77.2:40000"],
    ]);
  });
});

test.each([
  { socket: 0x4567, port: 10000 },
  { plain: true, port: 5555 },
])("a handshake shows netchan on %j, and nothing less does", (options) => {
  const match = new Match(options);
  const data = match.data(HOST, 0, reliable(0, chat("hi")));
  expect(decode([...match.syn(), ...match.open(), ...data]).names).toEqual(["Syn", "SynAck", "Ack", "Chat"]);
  const stranger = new Match({ ...options, ids: [5, 6] });
  expect(decode([...stranger.syn(), ...data]).names).toEqual(options.plain ? [] : ["Packet", "Packet"]);
});

test("other UDP is left alone", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 80 }), fc.constantFrom(53, 213, 18900), (payload, destinationPort) => {
      expect(decode([udpFrame({ payload, destinationPort })]).events).toEqual([]);
    }),
    { seed: 7, numRuns: caseCount(300) },
  );
});

test("Go-Back-N gives each message once and in order, through loss, resends and the wrap", () => {
  const losses = fc.array(fc.constantFrom("none", "none", "none", "before", "after"), { minLength: 50, maxLength: 50 });
  const property = fc.property(losses, fc.constantFrom(0, 65520), fc.boolean(), (fates, first, plain) => {
    const match = new Match({ plain });
    const frames = first ? match.data(CLIENT, first) : match.open();
    const sent = Array.from({ length: 40 }, (_, n) => `line ${n}`);
    for (let expected = 0, packets = 0; expected < sent.length; ) {
      for (let n = expected, end = Math.min(n + 8, sent.length); n < end; n++) {
        const fate = fates[packets++] ?? "none";
        if (fate !== "before") frames.push(...match.data(HOST, 0, reliable(first + n, chat(sent[n]))));
        if (fate === "none" && n === expected) expected++;
      }
      frames.push(...match.data(CLIENT, first + expected));
    }
    expect(lines(frames)).toEqual(sent);
    expect(decode(frames).codes).toEqual([]);
  });
  fc.assert(property, { seed: 8, numRuns: 100 });
});

test("an acknowledged message that the capture missed is a gap, and the map is partial", () => {
  const match = new Match();
  const chunks = mapChunks(pattern(6144)).map((chunk, n) => match.data(HOST, 0, reliable(n, chunk)));
  const frames = [
    ...match.open(),
    ...chunks.filter((_, n) => n !== 3).flat(),
    ...match.data(CLIENT, 12),
    ...match.data(HOST, 0, reliable(12, chat("on"))),
  ];
  expect(decode(frames)).toMatchObject({
    codes: ["stream-gap"],
    transfers: [{ complete: false, missing: [[1536, 2048]] }],
  });
  expect(lines(frames)).toEqual(["on"]);
});

test("new IDs between the same ends are a new connection", () => {
  const frames = [
    [1, 2],
    [3, 4],
  ]
    .map((ids) => new Match({ ids }))
    .flatMap((match) => [...match.open(), ...match.data(HOST, 0, reliable(0, chat("hi")))]);
  expect(lines(frames)).toEqual(["hi", "hi"]);
});

test("measures resends, round-trip time and window use", () => {
  const match = new Match({ plain: true });
  const [first, second, third] = [0, 1, 2].map((n) => match.data(HOST, 0, reliable(n, chat("x")))[0]);
  const frames = [
    ...match.open(),
    first,
    second,
    ...match.data(CLIENT, 2),
    third,
    third,
    ...match.data(CLIENT, 3),
    ...match.raw(HOST, netchanPacket(match.ids[CLIENT], 5)),
  ];
  const { events } = decode(frames.map((bytes, n) => ({ bytes, seconds: START_SECONDS, nanos: n * 1e7 })));
  expect(ofKind(events, "connection").at(-1)).toMatchObject({
    state: "closed",
    sent: { reliable: 3, resends: 1, windowPeak: 2, roundTripMs: { min: 10, max: 10 } },
  });
});

test("faults give malformed messages with the fields read so far, and decoding goes on", () => {
  const match = new Match();
  const { messages } = decode([
    ...match.open(),
    ...match.data(HOST, 0, reliable(0, chat("caf\x82")), unreliable(gameState(7)).subarray(0, 12)),
    ...match.data(HOST, 0, unreliable([9, 1]), unreliable(gameState(8).subarray(0, 12))),
    ...match.raw(HOST, netchanPacket(match.ids[CLIENT], 77)),
    ...match.data(HOST, 0, unreliable([1, 2], 5), unreliable(gameState(9))),
  ]);
  expect(messages.slice(3)).toMatchObject([
    { message: "Chat", fields: { text: "café" }, malformed: undefined },
    { message: "Record", fields: { length: 33 }, malformed: expect.stringContaining("only 12 left") },
    { protocol: "thor", message: "Unknown", fields: { type: 9 }, malformed: "thor has no such type" },
    {
      message: "State",
      fields: { tick: 8, players: [{ score: 0 }, { x: 0 }] },
      malformed: expect.stringContaining("players.y"),
    },
    { protocol: "netchan", message: "Unknown", fields: { type: 77 }, malformed: expect.any(String) },
    { message: "Record", fields: { channel: 5 }, malformed: undefined },
    { message: "State", fields: { tick: 9 }, malformed: undefined },
  ]);
});

test("an unanswered Syn appears once, with its count", () => {
  const syn = new Match().raw(CLIENT, netchanPacket(0, 1, 0, u32(5)), BROADCAST);
  expect(decode([...syn, ...syn, ...syn]).events).toMatchObject([
    { message: "Syn" },
    { state: "unanswered", attempts: 3 },
  ]);
});
