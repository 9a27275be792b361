import { describe, expect, test } from "vitest";
import { summaryRecord } from "../../src/analysis/summary/summary.js";
import { alarms, check, every, paced, summarise, type Timed, timed, times } from "../support/check.js";
import { sliced } from "../support/files.js";
import {
  BROADCAST,
  CLIENT,
  chat,
  gameState,
  HOST,
  input,
  ipxPacket,
  Match,
  netchanPacket,
  reliable,
  unreliable,
} from "../support/netchan.js";
import { concat, ETHER_TYPE, ethernet, u32, udpFrame } from "../support/packets.js";

describe("netchan", () => {
  const match = new Match();

  test("resends to a player who has quit are no stall", () => {
    expect(alarms(paced(0.5, match.open(), ...times(12, () => match.data(HOST, 0, reliable(0, chat("bye"))))))).toEqual(
      [],
    );
  });

  test("resends to a host that has gone are a fault", () => {
    const resends = times(12, () => match.data(CLIENT, 0, reliable(0, chat("anyone?"))));
    expect(alarms(paced(0.5, match.open(), ...resends))).toEqual(["reliable-stalled"]);
  });

  test("messages that get through among many resends each are a storm", () => {
    const sentEach = (copies: number) =>
      times(30, (n) => [
        ...times(copies, () => match.data(HOST, 0, reliable(n, chat("x")))),
        match.data(CLIENT, n + 1),
      ]).flat();
    expect(alarms(paced(0.03, match.open(), ...sentEach(10)))).toEqual(["resend-storm"]);
    expect(alarms(paced(0.03, match.open(), ...sentEach(3)))).toEqual([]);
  });

  test("two ends at the same high pace are no flood", () => {
    const tick = (n: number) => [
      ...match.data(CLIENT, 0, unreliable(input())),
      ...match.data(HOST, 0, unreliable(gameState(n))),
    ];
    expect(alarms(paced(1 / 128, match.open(), ...times(400, tick)))).toEqual([]);
  });

  test("lost States are not a slow tick, and bulk chat is not a flood", () => {
    expect(
      alarms(paced(0.5, match.open(), ...times(20, (n) => match.data(HOST, 0, unreliable(gameState(3 * n)))))),
    ).toEqual([]);
    const lines = times(600, (n) => [...match.data(HOST, 0, reliable(n, chat("x"))), ...match.data(CLIENT, n + 1)]);
    expect(alarms(paced(0.004, match.open(), ...lines))).toEqual([]);
    expect(alarms(paced(0.004, match.open(), ...times(600, () => match.data(CLIENT, 0, unreliable(input())))))).toEqual(
      ["packet-flood"],
    );
  });

  test("a flood counts however it ends", () => {
    const burst = times(300, () => match.data(CLIENT, 0, unreliable(input()))).flat();
    expect(alarms(paced(1, match.open(), burst))).toEqual(["packet-flood"]);
    expect(alarms(paced(5, match.open(), burst, match.data(CLIENT, 0)))).toEqual(["packet-flood"]);
  });

  test("one hiccup is no slow tick, but a crawl is", () => {
    const state = (tick: number) => match.data(HOST, 0, unreliable(gameState(tick)));
    const run = (from: number) => times(40, (n) => state(from + n));
    expect(alarms(paced(1 / 6, match.open(), ...run(0), ...times(18, () => []), ...run(40)))).toEqual([]);
    for (const pause of [0.3, 2, 4.5]) expect(alarms(paced(pause, match.open(), ...run(0)))).toEqual(["slow-tick"]);
  });

  test("a client does not see the answer to another client's Syns", () => {
    const isAtClient = (frame: Uint8Array) => frame[29] === 3 || frame[33] === 3;
    const relayedTo = (destination: string) =>
      times(6, () => [
        udpFrame({
          source: "192.168.77.1",
          sourcePort: 213,
          destination,
          destinationPort: 40001,
          payload: ipxPacket("c0:a8:4d:04:00:01", BROADCAST, netchanPacket(0, 1, 0, u32(77))),
        }),
      ]);
    const opening = match.open().filter(isAtClient);
    expect(alarms(paced(0.25, ...relayedTo("192.168.77.3"), opening))).toEqual([]);
    expect(alarms(paced(0.25, ...relayedTo("192.168.77.2"), opening))).toEqual(["syn-unanswered"]);
  });

  test("a snap length is named", () => {
    const [entry] = check([...match.open(), sliced(match.data(HOST, 0, unreliable(gameState(1)))[0], 96)]);
    expect(entry).toMatchObject({ code: "capture-sliced", hint: expect.stringContaining("-s") });
  });
});

describe("a match", () => {
  const match = new Match({ plain: true });
  const start = (at: number): Timed => [at, [...match.open(), ...match.data(HOST, 0, reliable(0, [1, 1]))]];
  const states = (from: number, to: number, firstTick = Math.round(6 * from)) =>
    every(1 / 6, from + 0.01, to, (n) => match.data(HOST, 0, unreliable(gameState(firstTick + n))));
  const inputs = (from: number, to: number) =>
    every(0.1, from + 0.02, to, (n) => match.data(CLIENT, 1, unreliable(input(n % 8))));
  const keepAlives = (from: number, to: number) => every(1, from, to, () => match.data(HOST, 0));
  const matchesIn = (...groups: Timed[]) =>
    (summaryRecord(summarise(timed(...groups))) as { matches: object[] }).matches;

  test.each<[string, Timed[]]>([
    ["the host's packets are lost", [...states(11, 20), ...inputs(0, 20)]],
    ["only keep-alives arrive", [...keepAlives(5, 11), ...states(11, 20), ...inputs(0, 20)]],
    ["the host stands still", [...keepAlives(5, 11), ...states(11, 20, 30), ...inputs(0, 20)]],
    ["both directions are lost", [...states(11, 20), ...inputs(0, 5), ...inputs(11, 20)]],
    ["the client's packets are lost", [...states(5, 20), ...inputs(0, 5), ...inputs(11, 20)]],
  ])("has one blackout if %s", (_, groups) => {
    const faults = check(timed(start(0), ...states(0, 5), ...groups)).filter(({ severity }) => severity !== "note");
    expect(faults).toMatchObject([{ code: "blackout", count: 1 }]);
  });

  test("has none if both emulators are paused", () => {
    expect(
      alarms(timed(start(0), ...states(0, 5), ...inputs(0, 5), ...states(20.4, 25, 30), ...inputs(20, 25))),
    ).toEqual([]);
  });

  test("may lose a player without a word, but not its host", () => {
    expect(alarms(timed(start(0), ...states(0, 15), ...inputs(0, 5)))).toEqual([]);
    expect(alarms(timed(start(0), ...states(0, 5), ...inputs(0, 15)))).toEqual(["peer-silent"]);
  });

  test("is another one 5 s after the last, with or without its handshake in the capture", () => {
    const first = [start(0), ...states(0, 7), ...inputs(0, 7)];
    const second = [...states(12, 19, 0), ...inputs(12, 19)];
    for (const groups of [
      [...first, start(12), ...second],
      [...first, ...second],
    ]) {
      expect(matchesIn(...groups)).toMatchObject(times(2, () => ({ players: 2, seconds: expect.closeTo(6.8, 0) })));
      expect(alarms(timed(...groups))).toEqual([]);
    }
  });

  test("is the same one after an outage of 40 s", () => {
    expect(matchesIn(start(0), ...states(0, 5), ...states(45, 50))).toMatchObject([
      { players: 2, clients: [{ player: 1 }], seconds: expect.closeTo(49.8, 0) },
    ]);
  });
});

describe("IPX nodes on one Ethernet", () => {
  const FRAMINGS = {
    ii: (packet: Uint8Array) => ethernet(ETHER_TYPE.ipx, packet),
    raw: (packet: Uint8Array) => ethernet(packet.length, packet),
    llc: (packet: Uint8Array) => ethernet(packet.length + 3, concat([0xe0, 0xe0, 3], packet)),
    snap: (packet: Uint8Array) => ethernet(packet.length + 8, concat([0xaa, 0xaa, 3, 0, 0, 0, 0x81, 0x37], packet)),
  };
  type Framing = keyof typeof FRAMINGS;
  const calls = (node: number, framing: Framing, to = BROADCAST, socket = 0x5100) =>
    every(1, node / 10, 5, (n) => [FRAMINGS[framing](ipxPacket(`02:00:00:00:00:0${node}`, to, [n], { socket }))]);
  const framings = Object.keys(FRAMINGS) as Framing[];

  test("are at fault in any two different framings", () => {
    for (const one of framings)
      for (const other of framings)
        expect(alarms(timed(...calls(1, one), ...calls(2, other)))).toEqual(one === other ? [] : ["ipx-framing"]);
  });

  test("are not if they hear each other, play different games, or are NetWare servers", () => {
    expect(alarms(timed(...calls(1, "raw", "02:00:00:00:00:02"), ...calls(2, "llc", "02:00:00:00:00:01")))).toEqual([]);
    expect(alarms(timed(...calls(1, "raw"), ...calls(2, "llc", BROADCAST, 0x5200)))).toEqual([]);
    expect(alarms(timed(...calls(1, "raw", BROADCAST, 0x452), ...calls(2, "llc", BROADCAST, 0x452)))).toEqual([]);
  });
});
