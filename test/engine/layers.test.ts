import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { roleOf } from "../../src/engine/message.js";
import { routineStateOf } from "../../src/output/folding.js";
import { at } from "../reassembly/timing.js";
import { decode } from "../support/decode.js";
import { CONSOLE, eggChunks, makeEgg, query, Wire } from "../support/l4.js";
import {
  CLIENT,
  chat,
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
import { fromHex, withGame } from "../support/yaml.js";

const toServer = (payload) =>
  udpFrame({ source: "10.0.0.1", destination: "10.0.0.2", sourcePort: 40000, destinationPort: 5000, payload });
const toClient = (payload) =>
  udpFrame({ source: "10.0.0.2", destination: "10.0.0.1", sourcePort: 5000, destinationPort: 40000, payload });
const bytesOf = (frame) => frame.bytes ?? frame;

describe("a payload", () => {
  const protocols = withGame(
    `messages:
  - name: Forward
    fields: [{ name: service, type: u8 }, { name: data, type: bytes, size: rest }]
    payload: { field: data, keys: [service] }`,
    `  - { name: chat, endian: big, on: { game: [2] }, messages: [{ name: Line, fields: [{ name: room, value: carrier.service }] }] }
  - { name: loop, endian: big, on: { game: [3] }, unknown: { payload: { as: loop } } }`,
  );

  test("goes to the protocol of its key, which can read the outer fields", () => {
    expect(decode([toServer([2]), toServer([1, 9])], { protocols }).messages).toMatchObject([
      { protocol: "chat", fields: { room: 2 }, carrier: { type: { name: "Forward" } } },
      { protocol: "game", fields: { data: Uint8Array.of(9) } },
    ]);
  });

  test("that holds itself has an end", () => {
    expect(decode([toServer([3, 0])], { protocols }).messages).toMatchObject([{ protocol: "loop" }]);
  });
});

test.each([0, 32])(
  "86Box's switch carries an egg over TCP, after a secret of %i bytes, once however often it is seen",
  (size) => {
    const wire = new Wire();
    const inner = [
      ...wire.open(),
      ...wire.send(CONSOLE, eggChunks(makeEgg(2500))),
      ethernet(0x8137, ipxPacket(NODES[0], NODES[1], [1], { socket: 0x4000 })),
    ];
    const frames = inner.flatMap((frame) =>
      ["10.0.0.1", "10.0.1.1"].map((source) =>
        udpFrame({
          source,
          destination: "239.255.86.86",
          destinationPort: 8086,
          payload: concat(pattern(size, 3), bytesOf(frame)),
        }),
      ),
    );
    const { files, names } = decode(frames);
    expect(files).toEqual([makeEgg(2500)]);
    expect(names).toEqual(["ReceiveEggFile", "ReceiveEggFile", "ReceiveEggFile", "Packet"]);
  },
);

test("coalesced IPX packets are read one by one, equal ones too", () => {
  const match = new Match();
  const packet = ipxPacket(NODES[CLIENT], NODES[HOST], netchanPacket(match.ids[HOST], 4, 0, unreliable(input())));
  const outer = ipxPacket(NODES[CLIENT], NODES[HOST], concat(packet, packet), { socket: 0 }).with(5, 2);
  expect(decode([...match.open(), udpFrame({ destinationPort: 213, payload: outer })]).names.slice(3)).toEqual([
    "Input",
    "Input",
  ]);
});

test("L4 is read on UDP", () => {
  expect(
    decode([udpFrame({ sourcePort: 1501, destinationPort: 1501, payload: concat(query(), query()) })]).names,
  ).toEqual(["StateQuery", "StateQuery"]);
});

test("the port shows the roles, whoever speaks first; without it, a one-way message does", () => {
  const protocols = withGame(`
    roles: { client: player, server: referee }
    header: [{ name: op, type: u8 }]
    messages: [{ name: Ask, match: { op: 9 }, from: player }, { name: Tell, match: { op: 9 }, from: referee }, { name: Score, match: { op: 1 }, usuallyFrom: referee }]`);
  expect(decode([toClient([9]), toServer([9])], { protocols }).names).toEqual(["Tell", "Ask"]);
  const samePorts = [1, 9].map((op) => udpFrame({ sourcePort: 5000, destinationPort: 5000, payload: [op] }));
  expect(decode(samePorts, { protocols }).messages.map(roleOf)).toEqual(["referee", "referee"]);
});

describe("fragments", () => {
  const schema = (ending, more = "") =>
    withGame(`
      messages:
        - name: Part
          fields: [{ name: id, type: u8 }, { name: place, type: u8 }, { name: n, type: u8 }, { name: data, type: bytes, size: rest }]
          payload: { field: data }
          fragments: { name: Whole, id: [id], index: place, ${ending} }
      ${more}`);
  const wholes = (protocols, parts) =>
    decode(
      parts.map((part) => toServer(part)),
      { protocols },
    )
      .messages.filter(({ message }) => message === "Whole")
      .map(({ fields }) => [fields.id, ...fields.data]);

  test("of different messages are never joined, even under one ID", () => {
    const protocols = schema("count: n");
    expect(wholes(protocols, ["010002aa", "020102bb"].map(fromHex))).toEqual([]);
    expect(decode(["010002aa", "020102bb"].map(fromHex).map(toServer), { protocols }).codes).toEqual([
      "stream-skipped",
    ]);
    expect(wholes(protocols, ["010002aa", "010002cc", "010102dd"].map(fromHex))).toEqual([[1, 0xcc, 0xdd]]);
  });

  test.each(["count: n", "last: place == n - 1"])(
    "by %s are joined in any order, and the wholes come in sequence",
    (ending) => {
      const protocols = schema(ending, "sequence: { number: id, first: 254 }");
      const parts = [254, 255, 0, 1].flatMap((id) => [0, 1, 2].map((place) => [id, place, 3, id ^ place]));
      const shuffled = fc.shuffledSubarray([...parts, ...parts], { minLength: 2 * parts.length });
      const property = fc.property(shuffled, (order) => {
        expect(wholes(protocols, order)).toEqual([254, 255, 0, 1].map((id) => [id, id, id ^ 1, id ^ 2]));
      });
      fc.assert(property, { seed: 12, numRuns: 50 });
    },
  );
});

describe("a connection that restarts with the same IDs, unseen,", () => {
  const match = new Match({ plain: true });
  const first = pattern(6144, 1);
  // Its first chunks are those of the old map, so they look like resends.
  const second = concat(first.subarray(0, 1024), pattern(5120, 2));
  const sent = (map, from, to, hasAcks = true) =>
    mapChunks(map).flatMap((chunk, n) =>
      n >= from && n < to
        ? [...match.data(HOST, 0, reliable(n, chunk)), ...(hasAcks ? match.data(CLIENT, n + 1) : [])]
        : [],
    );
  const start = at(0, [...match.open(), ...sent(first, 0, 6)]);

  test.each([0, 30])("is shown by other bytes under an old number, after %i s", (seconds) => {
    expect(decode([...start, ...at(seconds, sent(second, 0, 12, false))]).files).toEqual([second]);
  });

  test("is shown by an ack that is taken back, where the capture lacks the new start", () => {
    expect(decode([...start, ...at(30, [...match.data(CLIENT, 3), ...sent(second, 6, 12)])]).files).toEqual([]);
  });

  test("is not taken for one that was only paused", () => {
    const idle = [20, 40, 60, 200].flatMap((seconds) => at(seconds, [toServer([1])]));
    expect(decode([...start, ...idle, ...at(300, sent(first, 5, 12))]).files).toEqual([first]);
    const late = [
      ...at(0, [...match.open(), ...sent(first, 0, 3), ...sent(first, 4, 8, false)]),
      ...idle,
      ...at(300, sent(first, 3, 12)),
    ];
    expect(decode(late).files).toEqual([first]);
  });
});

test("a request is not answered by the answer to another end's request with the same ID", () => {
  const match = new Match({ plain: true });
  const other = udpFrame({
    source: "192.168.77.9",
    destination: "192.168.77.2",
    destinationPort: 18900,
    payload: netchanPacket(0, 1, 0, u32(match.ids[CLIENT])),
  });
  const { states, names } = decode([...match.open(), other, other, ...match.data(HOST, 0, reliable(0, chat("hi")))]);
  expect([names, states]).toEqual([
    ["Syn", "SynAck", "Ack", "Syn", "Chat"],
    ["opened", "unanswered", "ended"],
  ]);
});

test("a channel's number does not say who the client is", () => {
  const { messages } = decode(new Match().data(HOST, 0, reliable(0, [3])));
  expect(messages.map(roleOf)).toEqual(["host"]);
});

describe("a message outside connections", () => {
  const schema = (outside: string) =>
    withGame(`
      header: [{ name: op, type: u8 }, { name: n, type: u8 }]
      messages: [{ name: Token, match: { op: 5 } }, { name: Connect, match: { op: 1 } }, { name: Accept, match: { op: 2 } }]
      connection: { request: Connect, accept: Accept, outside: [${outside}] }
      sequence: { number: n }`);

  test("opens none, and is not numbered", () => {
    const search = udpFrame({ destination: "255.255.255.255", destinationPort: 5000, payload: [5, 0] });
    const frames = [toServer([5, 7]), toClient([5, 9]), toServer([1, 0]), toClient([2, 0]), search, toServer([5, 3])];
    const { events, names } = decode(frames, { protocols: schema("Token") });
    expect(names).toEqual(["Token", "Token", "Connect", "Accept", "Token", "Token"]);
    expect(events.filter(({ kind }) => kind !== "message")).toMatchObject([
      { state: "opened" },
      { state: "ended", frame: 4 },
    ]);
  });

  test.each([
    ["Accept", /Accept is part of a handshake/],
    ["Tokn", /Tokn/],
  ])("cannot be %s", (name, problem) => {
    expect(() => schema(name)).toThrow(problem);
  });
});

test("a change inside a struct makes a routine message news", () => {
  const protocols = withGame(`messages:
  - { name: Place, fields: [{ name: at, type: struct, fields: [{ name: x, type: u8 }] }], routine: [at] }`);
  const [first, same, moved] = decode([[1], [1], [2]].map(toServer), { protocols }).messages.map(routineStateOf);
  expect([same === first, moved === first]).toEqual([true, false]);
});

test("a second tap's copy is noticed, however many frames come within its lag", () => {
  const protocols = withGame("messages: [{ name: M, fields: [{ name: n, type: u8 }] }]");
  const newcomer = udpFrame({ source: "10.0.0.9", sourcePort: 40009, destinationPort: 5000, payload: [2] });
  const noise = new Array(21_000).fill(ethernet(0x88cc, [0]));
  const frames = [toServer([1]), ...noise, newcomer].map((bytes) => ({ bytes, seconds: 100 }));
  const { messages } = decode([...frames, { bytes: toServer([1]), seconds: 101, interfaceId: 1 }], { protocols });
  expect(messages.map(({ fields }) => fields.n)).toEqual([1, 2]);
});
