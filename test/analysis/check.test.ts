import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Report } from "../../src/analysis/check/report.js";
import { checkers } from "../../src/analysis/check/rules.js";
import { Audience } from "../../src/analysis/observer.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import { SYN } from "../../src/net/packet.js";
import { samples } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames, START_SECONDS, sliced, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, response, Wire } from "../support/l4.js";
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
import { arpFrame, u32, udpFrame } from "../support/packets.js";

function check(capture: TestFrame[] | Uint8Array) {
  const report = new Report(BASE_ROSTER);
  const audience = new Audience(checkers(report, GAME_ANALYSES));
  const decoder = new CaptureDecoder(audience.onEvent, { protocols: builtInProtocols() }, audience.taps);
  decoder.write(Array.isArray(capture) ? pcapngFile(capture) : capture);
  decoder.endFile("test");
  decoder.end();
  audience.finish(decoder);
  return report.entries;
}

const alarms = (capture: TestFrame[] | Uint8Array) =>
  check(capture)
    .filter(({ severity }) => severity !== "note")
    .map(({ code }) => code)
    .sort();

/** Groups of frames, `interval` seconds apart. */
function paced(interval: number, ...groups: Uint8Array[][]): TestFrame[] {
  return groups.flatMap((group, n) =>
    group.map((bytes, k) => ({
      bytes,
      seconds: START_SECONDS + Math.floor(n * interval),
      nanos: Math.round(((n * interval) % 1) * 999e6) + 1000 * k,
    })),
  );
}

const times = <Item>(count: number, make: (n: number) => Item) => Array.from({ length: count }, (_, n) => make(n));
const all = [...samples("l4"), ...samples("netchan")].filter(({ want }) => want.findings);

test.each(all)("$path gives its fault once, and nothing else", ({ path, want }) => {
  const sideEffects = path.includes("swapped-socket") ? ["syn-unanswered"] : [];
  expect(alarms(readFileSync(path))).toEqual([...want.findings, ...sideEffects].sort());
});

test.each(all.filter(({ want }) => want.findings.length === 0))(
  "$path is no fault when it starts late or stops early",
  ({ path }) => {
    const { frames } = readFrames(readFileSync(path));
    const timed = frames.map((frame) => ({ bytes: bytesOf(frame), ...frame.time, interfaceId: frame.interfaceId }));
    for (let cut = 1; cut < frames.length; cut += Math.ceil(frames.length / 40)) {
      for (const part of [timed.slice(cut), timed.slice(0, cut)]) {
        const found = alarms(pcapngFile(part, { linkType: frames[0].linkType }));
        // A capture that starts with a resend cannot be told from one that missed the segments after it.
        const excused = found.includes("egg-incomplete") ? /incomplete|stream-gap/ : /incomplete|no-known-traffic/;
        expect(
          found.filter((code) => !excused.test(code)),
          `cut at ${cut}`,
        ).toEqual([]);
      }
    }
  },
);

describe("pods", () => {
  const started = () => {
    const wire = new Wire();
    return { wire, opening: [...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, eggChunks(makeEgg(1500)))] };
  };

  test("silence after an egg is a lost pod, unless it answers again", () => {
    const { wire, opening } = started();
    const unanswered = times(4, () => [wire.segment(CONSOLE, query()), wire.segment(POD)]);
    expect(alarms(paced(2, opening, ...unanswered))).toEqual(["pod-lost-after-egg"]);
    expect(alarms(paced(2, opening, ...unanswered, wire.poll(7)))).toEqual([]);
  });

  test("a pod that acknowledges the egg and is not polled is fine", () => {
    const { wire, opening } = started();
    expect(alarms(paced(30, [...opening, wire.segment(POD, l4Message({ messageID: 4 }))], wire.close()))).toEqual([]);
  });

  test("refusals during a relaunch are a note with a count", () => {
    const attempts = times(3, (n) => new Wire({ consolePort: 41000 + n })).map((wire) => [
      wire.segment(CONSOLE, [], SYN),
      wire.reset(),
    ]);
    expect(check(paced(1, ...attempts, new Wire().open()))).toMatchObject([
      { code: "connection-refused", severity: "note", count: 3, frames: [2, 4, 6] },
    ]);
  });

  test("a connection attempt that is never answered", () => {
    const syn = new Wire().segment(CONSOLE, [], SYN);
    expect(alarms(paced(1.5, [syn], [syn], [syn]))).toEqual(["connection-unanswered"]);
    expect(alarms([syn])).toEqual([]);
  });

  test("unrecorded states are fine, but a response that is not reliable is not", () => {
    const wire = new Wire();
    const opening = [...wire.open(), ...wire.poll(99)];
    expect(alarms(opening)).toEqual([]);
    const [entry] = check([...opening, wire.segment(CONSOLE, query()), wire.segment(POD, response(1, { flags: 0 }))]);
    expect(entry).toMatchObject({
      code: "response-unexpected",
      evidence: expect.arrayContaining([["messageFlags", "0", "1"]]),
    });
  });

  test("an answer that crosses the egg does not hide a crash", () => {
    const wire = new Wire();
    const opening = [...wire.open(), wire.segment(CONSOLE, query()), ...wire.send(CONSOLE, eggChunks(makeEgg(1500)))];
    expect(alarms(paced(1, [...opening, wire.segment(POD, response())], [wire.reset()]))).toEqual([
      "pod-lost-after-egg",
    ]);
  });

  test("polls that a relaunch leaves open are no fault, unless the pod stays mute", () => {
    const [old, next] = [new Wire(), new Wire({ consolePort: 41000 })];
    const polls = (wire: Wire) => times(3, () => [wire.segment(CONSOLE, query()), wire.segment(POD)]);
    const relaunch = [[...old.open(), ...old.poll()], ...polls(old), [old.reset(), ...next.open()]];
    expect(alarms(paced(2, ...relaunch))).toEqual([]);
    expect(alarms(paced(2, ...relaunch, ...polls(next)))).toEqual(["query-unanswered"]);
  });

  test("a poll is not waited for past the end of its connection", () => {
    const wire = new Wire();
    expect(alarms(paced(9, [wire.segment(CONSOLE, query()), wire.reset()], [udpFrame()]))).toEqual([]);
  });

  test("one unknown message ahead of the first answer is no wrong answer", () => {
    const wire = new Wire();
    const exchange = () => [
      wire.segment(CONSOLE, query()),
      wire.segment(POD, l4Message({ clientID: 2, messageID: 1 })),
    ];
    const first = [...wire.open(), ...exchange()];
    expect(alarms(first)).toEqual([]);
    expect(alarms(paced(2, first, exchange()))).toEqual(["response-unexpected"]);
  });

  test("another host in state 0 is wrong only if it has no other state", () => {
    const inStates = (...states: number[]) => {
      const wire = new Wire();
      const answer = (state: number) =>
        l4Message(
          { clientID: 5, messageID: 1, flags: 1 },
          [3, state, 1].flatMap((word) => u32(word, true)),
        );
      return alarms(states.flatMap((state) => [wire.segment(CONSOLE, query()), wire.segment(POD, answer(state))]));
    };
    expect([inStates(0, 0), inStates(0, 1), inStates(1, 0)]).toEqual([["response-unexpected"], [], []]);
  });

  const asks = (sender: string, target: string) => [arpFrame("request", "02:00:00:00:00:01", sender, target)];

  test.each([
    ["200.0.0.1", "200.0.0.113"],
    ["10.1.1.5", "10.1.1.60"],
  ])("ARP from %s is unanswered though %s announces itself", (console, pod) => {
    expect(alarms(paced(1, ...times(4, () => [...asks(console, pod), ...asks(pod, pod)])))).toEqual(["arp-unanswered"]);
  });

  test("the console is the host that polls, and a pod is not the console", () => {
    const polling = new Wire({ console: "10.1.1.5", pod: "10.1.1.61" }).poll();
    expect(alarms(paced(1, polling, ...times(3, () => asks("10.1.1.5", "10.1.1.60"))))).toEqual(["arp-unanswered"]);
    expect(alarms(paced(1, new Wire().poll(), ...times(3, () => asks("200.0.0.113", "200.0.0.53"))))).toEqual([]);
  });

  test("ARP for a gateway or among strangers is no fault", () => {
    const wire = new Wire();
    const asking = times(4, () => [
      arpFrame("request", "02:00:00:00:00:01", "200.0.0.1", "200.0.0.254"),
      arpFrame("request", "02:00:00:00:00:09", "10.0.0.9", "10.0.0.77"),
    ]);
    expect(alarms(paced(1, [...wire.open(), ...wire.poll()], ...asking))).toEqual([]);
  });
});

describe("netchan", () => {
  const match = new Match();

  test("resends to a player who has quit are no stall", () => {
    expect(alarms(paced(0.5, match.open(), ...times(12, () => match.data(HOST, 0, reliable(0, chat("bye"))))))).toEqual(
      [],
    );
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

test("a capture of something else says what it holds", () => {
  expect(check([udpFrame({ destinationPort: 53 })])).toMatchObject([
    { code: "no-known-traffic", text: expect.stringContaining("1 UDP") },
  ]);
});

test("a capture of only the console's packets raises no alarm", () => {
  const { frames } = readFrames(readFileSync("captures/l4/two-eggs.pcapng"));
  const fromConsole = frames
    .map((frame) => ({ bytes: bytesOf(frame), seconds: frame.time?.seconds, nanos: frame.time?.nanos }))
    .filter(({ bytes }) => bytes.subarray(26, 30).join(".") === "200.0.0.1");
  expect(check(fromConsole)).toMatchObject([{ code: "stream-skipped", severity: "note" }]);
});
