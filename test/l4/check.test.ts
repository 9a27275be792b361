import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { summaryRecord } from "../../src/analysis/summary/summary.js";
import { SYN } from "../../src/net/packet.js";
import { alarms, check, every, paced, summarise, type Timed, timed, times } from "../support/check.js";
import { bytesOf, readFrames } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, response, Wire } from "../support/l4.js";
import { arpFrame, u32, udpFrame } from "../support/packets.js";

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

test("a capture of only the console's packets raises no alarm", () => {
  const { frames } = readFrames(readFileSync("captures/l4/two-eggs.pcapng"));
  const fromConsole = frames
    .map((frame) => ({ bytes: bytesOf(frame), seconds: frame.time?.seconds, nanos: frame.time?.nanos }))
    .filter(({ bytes }) => bytes.subarray(26, 30).join(".") === "200.0.0.1");
  expect(check(fromConsole)).toMatchObject([{ code: "stream-skipped", severity: "note" }]);
});

describe("a reset after the egg", () => {
  /** The pod reports these states 2 s apart, and then resets. */
  const resetAfter = (states: number[], egg = makeEgg(1500)) => {
    const wire = new Wire();
    const opening = [...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, eggChunks(egg)), wire.segment(POD)];
    return alarms(paced(2, opening, ...states.map((state) => wire.poll(state)), [wire.reset()]));
  };

  test("is a crash while the pod loads, though it has answered polls", () => {
    for (const states of [[1], [1, 1], [2, 2], [1, 2, 3]]) expect(resetAfter(states)).toEqual(["pod-lost-after-egg"]);
  });

  test("is a relaunch once the mission has run", () => {
    expect(resetAfter(times(40, () => 2))).toEqual([]);
    expect(resetAfter([2, 2, 1])).toEqual([]);
    expect(
      resetAfter(
        times(8, () => 2),
        Buffer.from("[mission]\rlength=10\r"),
      ),
    ).toEqual([]);
  });
});

describe("a pilot's pod", () => {
  const eggFor = (pilots: number[], map = "cavern") =>
    Buffer.from(`[mission]\rmap=${map}\r[pilots]\r${pilots.map((last) => `pilot=200.0.0.${last}\r`).join("")}`);

  /** Two pods are polled for 100 s. `eggs` holds, for each, the second in which it gets each egg. */
  function evening(eggs: Record<number, Uint8Array>[], { secondState = 1, hasStart = true } = {}) {
    return ["200.0.0.113", "200.0.0.112"].flatMap((pod, index) => {
      const wire = new Wire({ pod });
      const opening = wire.open();
      return every(2, 0, 100, (n, at) => [
        ...(n === 0 && hasStart ? opening : []),
        ...(eggs[index][at] ? wire.send(CONSOLE, eggChunks(eggs[index][at])) : []),
        ...wire.poll(index ? secondState : 1),
      ]);
    });
  }
  const both = eggFor([113, 112]);
  const next = eggFor([113, 112], "arena");

  test("that is polled but gets no egg is a fault", () => {
    expect(check(timed(...evening([{ 4: both }, {}])))).toMatchObject([
      { code: "pilot-left-out", severity: "error", about: { host: "200.0.0.112" } },
    ]);
  });

  test("that misses one mission of two is a fault", () => {
    expect(alarms(timed(...evening([{ 4: both, 80: next }, { 80: next }])))).toEqual(["pilot-left-out"]);
    expect(alarms(timed(...evening([{ 4: both, 50: next }, { 4: both }])))).toEqual(["pilot-left-out"]);
  });

  test.each([
    ["gets its egg later", evening([{ 4: both }, { 80: both }])],
    ["got its egg earlier", evening([{ 40: both }, { 4: both }])],
    ["gets an egg of its own", evening([{ 4: both }, { 8: next }])],
    ["is not in the mission", evening([{ 4: eggFor([113, 117]) }, {}])],
    ["is in a mission already", evening([{ 4: both }, {}], { secondState: 2 })],
    ["may have had its egg before the capture", evening([{ 2: both }, {}], { hasStart: false })],
    ["may get its egg after the capture", evening([{ 94: both }, {}])],
  ])("that %s is no fault", (_, groups) => {
    expect(alarms(timed(...groups))).toEqual([]);
  });
});

test("summary shows when a pod gave no answer", () => {
  const wire = new Wire();
  const polls = every(2, 0, 40, (_, at) =>
    (at >= 10 && at < 20) || at >= 30 ? [wire.segment(CONSOLE, query()), wire.segment(POD)] : wire.poll(),
  );
  expect(summaryRecord(summarise(timed(...polls)))).toMatchObject({
    pods: [
      {
        changeCount: 1,
        silences: [
          { frame: 11, seconds: expect.closeTo(10) },
          { frame: 31, seconds: undefined },
        ],
      },
    ],
  });
});

describe("a pod that stops acknowledging", () => {
  /** It answers in `state` up to second `at`, and then TCP resends one poll. */
  function freeze(at: number, { state = 1, hasEgg = false } = {}) {
    const wire = new Wire();
    const opening = [...wire.open(), ...wire.poll(), ...(hasEgg ? wire.send(CONSOLE, eggChunks(makeEgg(1500))) : [])];
    const polls = every(2, 1, at, () => wire.poll(state));
    const poll = wire.segment(CONSOLE, query());
    const resends = [0, 0.5, 1.5, 3.5, 7.5].map((delay): Timed => [at + delay, [poll]]);
    return { wire, groups: [[0, opening], ...polls, ...resends] as Timed[] };
  }
  const relaunch = (at: number): Timed => {
    const wire = new Wire({ consolePort: 41000 });
    return [at, [...wire.open(), ...wire.poll()]];
  };

  test("is lost after its egg, and silent at any other time", () => {
    expect(alarms(timed(...freeze(6, { state: 2, hasEgg: true }).groups))).toEqual(["pod-lost-after-egg"]);
    expect(alarms(timed(...freeze(90, { state: 2, hasEgg: true }).groups))).toEqual(["peer-silent"]);
    expect(alarms(timed(...freeze(6).groups))).toEqual(["peer-silent"]);
  });

  test("was only paused if it goes on", () => {
    for (const hasEgg of [false, true]) {
      const { wire, groups } = freeze(6, { state: 2, hasEgg });
      const entries = check(timed(...groups, [20, [wire.segment(POD, response(2))]], [22, wire.poll(2)]));
      expect(entries).toMatchObject([{ code: "blackout", severity: "note" }]);
    }
  });

  test("has relaunched if it was waiting and soon takes a new connection", () => {
    expect(alarms(timed(...freeze(6).groups, relaunch(20)))).toEqual([]);
    expect(alarms(timed(...freeze(6).groups, relaunch(200)))).toEqual(["peer-silent"]);
    expect(alarms(timed(...freeze(90, { state: 2, hasEgg: true }).groups, relaunch(110)))).toEqual(["peer-silent"]);
    expect(alarms(timed(...freeze(6, { state: 2, hasEgg: true }).groups, relaunch(20)))).toEqual([
      "pod-lost-after-egg",
    ]);
  });
});

test("summary knows the pod by the protocol's port in a capture that starts in mid-stream", () => {
  const wire = new Wire({ consolePort: 1025 });
  expect(summarise([wire.segment(POD, response()), ...wire.poll(), wire.reset()]).connections).toMatchObject([
    { src: "200.0.0.1", dst: "200.0.0.113:1501", states: { joined: 1, reset: 1 } },
  ]);
});
