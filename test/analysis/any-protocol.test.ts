// The general rules, on a game that podwire knows only from a user's schema.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BUILT_IN_SCHEMAS } from "../../src/dissectors/protocols.js";
import { parseSchemaFile } from "../../src/schema/file.js";
import { applySchemaFile } from "../../src/schema/merge.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { alarms, check, every, summarise, type Timed, timed } from "../support/check.js";
import { samples } from "../support/decode.js";
import { concat, u16, udpFrame } from "../support/packets.js";

const SCHEMA = `
version: 1
protocols:
  - name: duel
    endian: big
    on: { udp: [7000] }
    header: [{ name: type, type: u8 }]
    messages:
      - { name: Ping, match: { type: 1 }, response: Pong }
      - { name: Pong, match: { type: 2 } }
      - { name: Position, match: { type: 3 }, fields: [{ name: x, type: u16 }] }
      - { name: Heartbeat, match: { type: 4 } }
      - { name: Move, match: { type: 5 }, fields: [{ name: turn, type: u16 }, { name: junk, type: u16, volatile: true }] }
      - { name: Again, match: { type: 7 }, asksResend: true, fields: [{ name: turn, type: u16 }] }
      - name: Score
        match: { type: 8 }
        fields: [{ name: points, type: u8 }, { name: sum, type: u8, checksum: { algorithm: sum } }]
      - name: Resend
        match: { type: 9 }
        asksResend: true
        fields: [{ name: clock, type: u8, volatile: true }, { name: sum, type: u8, checksum: { algorithm: sum } }]
      - { name: Echo, match: { type: 6 }, response: Echo }
`;
const protocols = applySchemaFile(BUILT_IN_SCHEMAS, parseSchemaFile(SCHEMA, "duel.yaml")).map(resolveProtocol);

const [PING, PONG, HEARTBEAT, ECHO] = [[1], [2], [4], [6]];
const position = (x: number) => concat([3], u16(x));
const move = (turn: number, junk = 0) => concat([5], u16(turn), u16(junk));

let ipId = 0;
const toServer = (payload: ArrayLike<number>, source = "10.0.0.2", destination = "10.0.0.1") => [
  udpFrame({ source, destination, sourcePort: 50000, destinationPort: 7000, payload, ipId: ++ipId & 0xffff }),
];
const toClient = (payload: ArrayLike<number>, destination = "10.0.0.2") => [
  udpFrame({
    source: "10.0.0.1",
    destination,
    sourcePort: 7000,
    destinationPort: 50000,
    payload,
    ipId: ++ipId & 0xffff,
  }),
];

const alarmsOf = (...groups: Timed[]) => alarms(timed(...groups), protocols);
const entriesOf = (...groups: Timed[]) => check(timed(...groups), protocols);

describe("requests", () => {
  const pings = (to: number, client?: string) => every(1, 0, to, () => toServer(PING, client));
  const pongs = (from: number, to: number) => every(1, from + 0.01, to, () => toClient(PONG));

  test("that stop being answered are a fault, and a note if the answers come back", () => {
    expect(entriesOf(...pings(20), ...pongs(0, 20))).toEqual([]);
    expect(entriesOf(...pings(20), ...pongs(0, 15))).toMatchObject([
      { code: "query-unanswered", severity: "error", count: 5, about: { text: "10.0.0.1:7000" } },
    ]);
    expect(entriesOf(...pings(20), ...pongs(0, 5), ...pongs(15, 20))).toMatchObject([{ severity: "note" }]);
  });

  test("of one client are not answered by what another gets", () => {
    expect(entriesOf(...pings(9), ...pongs(0, 9), ...pings(9, "10.0.0.3"))).toMatchObject([
      { code: "query-unanswered", text: expect.stringContaining("from 10.0.0.3:50000") },
    ]);
  });

  test("that are still on their way when the capture stops are no fault", () => {
    expect(entriesOf(...every(0.05, 0, 3, () => toServer(PING)), ...every(0.05, 0.3, 3, () => toClient(PONG)))).toEqual(
      [],
    );
  });

  test("to everyone may be answered by anyone", () => {
    const calls = every(1, 0, 9, () => toServer(PING, "10.0.0.2", "10.0.0.255"));
    expect(alarmsOf(...calls, ...pongs(0, 9))).toEqual([]);
    expect(alarmsOf(...calls)).toEqual(["query-unanswered"]);
  });

  test("may be their own response", () => {
    const echoes = every(1, 0, 20, () => toServer(ECHO));
    expect(alarmsOf(...echoes, ...every(1, 0.1, 20, () => toClient(ECHO)))).toEqual([]);
    expect(alarmsOf(...echoes, ...every(1, 0.1, 9, () => toClient(ECHO)))).toEqual(["query-unanswered"]);
  });
});

describe("silence", () => {
  const client = (from: number, to: number) => every(0.1, from, to, (n) => toServer(position(n)));
  const server = (from: number, to: number) => every(0.1, from + 0.05, to, (n) => toClient(position(n)));

  test("of either end is a fault while the other goes on", () => {
    expect(entriesOf(...client(0, 10), ...server(0, 20))).toMatchObject([
      { code: "peer-silent", severity: "warning", about: { host: "10.0.0.2" } },
    ]);
    expect(entriesOf(...client(0, 20), ...server(0, 10))).toMatchObject([{ about: { host: "10.0.0.1" } }]);
  });

  test("that ends is a blackout", () => {
    expect(entriesOf(...client(0, 20), ...server(0, 5), ...server(11, 20))).toMatchObject([
      { code: "blackout", severity: "warning", text: expect.stringContaining("for 6.1 s") },
    ]);
  });

  test.each<[string, Timed[]]>([
    ["a hiccup", [...client(0, 20), ...server(0, 5), ...server(8, 20)]],
    ["ends that stop a moment apart", [...client(0, 10), ...server(0, 12)]],
    ["a pause of both", [...client(0, 5), ...server(0, 5), ...client(15, 20), ...server(15, 20)]],
    ["two sessions", [...client(0, 5), ...server(0, 5), ...client(3600, 3610), ...server(3601, 3610)]],
    ["a client that only listens", [...client(0, 0.5), ...server(0, 30)]],
    ["a client that sends now and then", [...every(3, 0, 60, (n) => toServer(move(n))), ...server(0, 90)]],
    ["a capture of one direction", server(0, 30)],
  ])("%s is no fault", (_, groups) => {
    expect(alarmsOf(...groups)).toEqual([]);
  });
});

describe("repeats", () => {
  test("of a numbered message at a high pace are a storm, whatever its volatile fields hold", () => {
    const turns = every(1, 0, 10, (n) => toServer(move(n)));
    expect(entriesOf(...turns, ...every(0.1, 10, 15, (n) => toServer(move(10, n))))).toMatchObject([
      { code: "resend-storm", count: 50, text: expect.stringContaining("the same Move 50 times in 5 s") },
    ]);
  });

  test.each<[string, Timed[]]>([
    ["a heartbeat", every(0.1, 0, 30, () => toServer(HEARTBEAT))],
    ["a player who stands still", every(0.1, 0, 30, (n) => toServer(position(Math.min(n, 50))))],
    [
      "a key that is held down",
      [...every(1, 0, 12, (n) => toServer(move(n % 4))), ...every(0.1, 12, 20, () => toServer(move(0)))],
    ],
  ])("%s is no storm", (_, groups) => {
    expect(entriesOf(...groups)).toEqual([]);
  });
});

describe("a direction that the schema does not fit", () => {
  const exchange = (reply: (n: number) => ArrayLike<number>) =>
    every(0.1, 0, 3, (n) => [...toServer(position(n)), ...toClient(reply(n))]);

  test.each([
    ["unknown", () => [99, 1, 2], "30 are unknown"],
    ["unclaimed", (n: number) => concat(position(n), new Uint8Array(20)), "30 are longer than their fields"],
    ["malformed", () => [3, 1], "30 are malformed"],
  ])("is mostly %s", (_, reply, words) => {
    expect(entriesOf(...exchange(reply))).toContainEqual(
      expect.objectContaining({
        code: "schema-misfit",
        severity: "warning",
        about: { host: "10.0.0.1", text: "10.0.0.1:7000" },
        text: expect.stringContaining(words),
      }),
    );
  });

  test("takes more than a few unknown messages", () => {
    expect(entriesOf(...exchange((n) => (n % 5 ? position(n) : [99, 1, 2])))).toEqual([]);
  });
});

test("a peer that is asked for one resend over and over has hung; asking for one after another is only loss", () => {
  const hello: Timed = [0, toClient(HEARTBEAT)];
  const asks = (turnOf: (n: number) => number) => every(0.5, 1, 20, (n) => toServer(concat([7], u16(turnOf(n)))));
  expect(alarmsOf(hello, ...asks(() => 9))).toEqual(["peer-silent", "resend-storm"]);
  expect(alarmsOf(hello, ...asks((n) => n >> 2), ...every(2, 1, 20, (n) => toClient(move(n))))).toEqual([]);
});

test("a checksum over a volatile field does not hide a storm", () => {
  expect(alarmsOf(...every(0.5, 1, 20, (n) => toServer([9, n, 9 + n])))).toEqual(["resend-storm"]);
});

test("a wrong checksum is its own finding, however many are wrong", () => {
  const scores = (isDamaged: (n: number) => boolean) =>
    entriesOf(...every(1, 0, 10, (n) => toServer([8, n, 8 + n + Number(isDamaged(n))])));
  expect(scores(() => false)).toEqual([]);
  expect(scores((n) => n === 4)).toMatchObject([{ code: "bad-checksum", severity: "warning", frames: [5] }]);
  expect(scores(() => true)).toMatchObject([{ code: "bad-checksum", count: 10 }]);
});

describe("renamed copies of netchan and Thor", () => {
  const copies = BUILT_IN_SCHEMAS.filter(({ name }) => name === "netchan" || name === "thor");
  const text = JSON.stringify({ version: 1, protocols: copies })
    .replaceAll('"netchan"', '"wire"')
    .replaceAll('"thor"', '"odin"');
  const renamed = applySchemaFile(
    BUILT_IN_SCHEMAS.filter((schema) => !copies.includes(schema)),
    parseSchemaFile(text, "copies.json"),
  ).map(resolveProtocol);
  /** These know a game by name. */
  const OWN_CODES = ["slow-tick", "ipx-socket-swapped"];

  test.each(samples("netchan"))("get the general findings of $name", ({ path }) => {
    const capture = readFileSync(path);
    expect(summarise(capture, renamed).messages.filter(({ protocol }) => /netchan|thor/.test(protocol))).toEqual([]);
    expect(alarms(capture, renamed)).toEqual(alarms(capture).filter((code) => !OWN_CODES.includes(code)));
  });
});
