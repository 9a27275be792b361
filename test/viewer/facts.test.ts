// What the page is told of a capture. The browser tests check that it shows this.

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PageAnalysis } from "../../src/analysis/report/page-analysis.js";
import { Rate, type RateSteps } from "../../src/analysis/report/rate.js";
import { GAME_ANALYSES } from "../../src/dissectors/analyses.js";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import type { Replay } from "../../src/dissectors/thor/replay.js";
import { CaptureDecoder } from "../../src/engine/capture-decoder.js";
import { pageFactsOf } from "../../src/output/page-facts.js";
import { decode } from "../support/decode.js";
import { feedFile } from "../support/files.js";
import { CONSOLE, POD, query, Wire } from "../support/l4.js";
import { CLIENT, chat, gameState, HOST, input, Match, mapChunks, reliable, unreliable } from "../support/netchan.js";
import { arpFrame } from "../support/packets.js";
import { at, captureOf, dataIn, isFromHostOf, report, sample, shifted, snapped, type Timed } from "./captures.js";

function factsOf(frames: Timed[]) {
  const analysis = new PageAnalysis(BASE_ROSTER, GAME_ANALYSES, () => decoder.first?.time);
  const decoder = new CaptureDecoder(analysis.onEvent, { protocols: builtInProtocols() }, analysis.taps);
  feedFile(decoder, captureOf(frames));
  return pageFactsOf(analysis, decoder);
}

const replaysOf = (frames: Timed[]) => factsOf(frames).games.thor as Replay[];
const rateAt = ({ seconds, rates }: RateSteps, time: number) => rates[seconds.findLastIndex((each) => each <= time)];
const labelsOf = ({ spans }) => spans.map(({ label }) => label);
const everySixth = (seconds: number, frames: (n: number) => Uint8Array[], from = 0) =>
  Array.from({ length: 6 * seconds }, (_, n) => at(from + n / 6 + 0.05, frames(n))).flat();

describe("the rates of a match", () => {
  const [lossy, isFromHost] = [sample("netchan/lossy"), isFromHostOf("netchan/lossy")];

  test("fall to zero while the host's packets are missing, and its lane has a gap", () => {
    const frames = lossy.filter((frame) => !isFromHost(frame) || frame.at < 4 || frame.at > 9);
    const [{ ticks, host }] = replaysOf(frames);
    expect([5, 6, 7, 8].map((second) => rateAt(ticks, second))).toEqual([0, 0, 0, 0]);
    expect(rateAt(ticks, 11)).toBeGreaterThan(4);
    expect(labelsOf(factsOf(frames).lanes.find(({ end }) => end.text === host))).toEqual(["sending", "sending"]);
  });

  test("go on after the host has fallen silent, with the client's resends", () => {
    const match = new Match();
    const [{ ticks, resends }] = replaysOf([
      ...at(0, match.open()),
      ...everySixth(3, (n) => match.data(HOST, 0, unreliable(gameState(n)))),
      ...[3, 4, 5, 6, 7, 8].flatMap((second) => at(second + 0.3, match.data(CLIENT, 0, reliable(0, chat("hello?"))))),
    ]);
    expect(ticks.seconds.at(-1)).toBeCloseTo(8.3);
    expect([1, 5].map((second) => [rateAt(ticks, second), rateAt(resends, second)])).toEqual([
      [6, 0],
      [0, 1],
    ]);
  });

  test("show States that come at once as a spike of their number", () => {
    const held = lossy.map((frame) =>
      frame.at > 5 && frame.at < 7 ? { ...frame, at: 7 - (7 - frame.at) / 1e4 } : frame,
    );
    const [{ ticks }] = replaysOf(held);
    expect(rateAt(ticks, 6)).toBe(0);
    expect(Math.max(...ticks.rates)).toBe(rateAt(ticks, 7));
    expect(rateAt(ticks, 7)).toBeGreaterThan(10);
    expect(rateAt(ticks, 7)).toBeLessThan(20);
  });

  test("are zero during a freeze, and as before after it", () => {
    const [{ ticks }] = replaysOf(lossy.map((frame) => (frame.at > 5 ? { ...frame, at: frame.at + 4 } : frame)));
    const [healthy] = replaysOf(lossy);
    expect([6, 7, 8].map((second) => rateAt(ticks, second))).toEqual([0, 0, 0]);
    for (const second of [6, 7, 8, 9]) expect(rateAt(ticks, second + 4)).toBe(rateAt(healthy.ticks, second));
  });

  test("add up to what was counted, however long the pauses", () => {
    const times = fc.array(fc.oneof(fc.double({ min: 0, max: 20, noNaN: true }), fc.integer({ min: 0, max: 1e7 })), {
      minLength: 1,
    });
    fc.assert(
      fc.property(times, (all) => {
        const rate = new Rate();
        for (const seconds of all.toSorted((a, b) => a - b)) rate.add(seconds, 1);
        const { seconds, rates } = rate.steps;
        const area = rates.slice(0, -1).reduce((sum, each, n) => sum + each * (seconds[n + 1] - seconds[n]), 0);
        expect(Math.abs(area - all.length)).toBeLessThan(0.11);
        expect(seconds.length).toBeLessThan(2 * all.length + 3);
      }),
      { seed: 1 },
    );
  });
});

describe("the map of a match", () => {
  const mapIn = (name: string) => Buffer.from(decode(`captures/${name}.pcapng`).files[0]).toString("base64");

  test("is its own, when the host has played another 5 s before", () => {
    const first = sample("netchan/two-players-relay");
    const replays = replaysOf([...first, ...shifted(sample("netchan/lossy"), first.at(-1).at + 5)]);
    expect(replays.map(({ map }) => map.tiles)).toEqual(
      ["netchan/two-players-relay", "netchan/lossy"].map((name) => mapIn(name)),
    );
    expect(replays[0].lastFrame).toBeLessThan(replays[1].firstFrame);
  });

  test("is there in a report that begins after it", () => {
    const [replay] = dataIn(report(["captures/netchan/four-players.pcapng", "--from", "3"])).facts.games
      .thor as Replay[];
    expect(replay.map.tiles).toEqual(mapIn("netchan/four-players"));
    expect(Math.min(replay.ticks.seconds[0], ...replay.chat.map(({ seconds }) => seconds))).toBeGreaterThanOrEqual(3);
  });

  test("is the whole one, after a client that left with a part", () => {
    const tiles = readFileSync("captures/netchan/maps/1e32d5ba.map");
    const join = (match: Match, chunks: number) => [
      ...match.open(),
      ...[[1, 1], ...mapChunks(tiles).slice(0, chunks)].flatMap((payload, n) => [
        ...match.data(HOST, 0, reliable(n, payload)),
        ...match.data(CLIENT, n + 1),
      ]),
    ];
    const replays = replaysOf([...at(0, join(new Match(), 5)), ...at(1, join(new Match({ ids: [7, 8] }), 12))]);
    expect(replays.map(({ map }) => map)).toEqual([
      { tiles: tiles.toString("base64"), missing: [], fileName: expect.stringMatching(/\.map$/) },
    ]);
  });
});

describe("the chat of a match", () => {
  const match = new Match();
  const game = [
    ...at(0, match.open()),
    ...everySixth(5, (n) => [
      ...match.data(HOST, 0, unreliable(gameState(n))),
      ...match.data(CLIENT, 0, unreliable(input())),
    ]),
  ];
  const says = (seconds: number, side: number, sequence: number) =>
    at(seconds, match.data(side, 0, reliable(sequence, chat("go"))));
  const timesOf = (frames: Timed[]) =>
    replaysOf([...game, ...frames])[0].chat.map(({ seconds }) => Number(seconds.toFixed(1)));

  test("has a line once, however late its copy comes", () => {
    expect(timesOf([...says(1, CLIENT, 0), ...says(2.7, HOST, 0)])).toEqual([1]);
  });

  test("has words that were said twice twice", () => {
    expect(
      timesOf([...says(1, CLIENT, 0), ...says(1.1, HOST, 0), ...says(1.7, CLIENT, 1), ...says(1.8, HOST, 1)]),
    ).toEqual([1, 1.7]);
  });

  test("is not in a report whose filter leaves it out", () => {
    const page = report(["captures/netchan/four-players.pcapng", "-Y", "thor.tick"]);
    expect(JSON.stringify(dataIn(page))).not.toContain("welcome all");
  });
});

describe("a pod's lane", () => {
  test("says when it gives no answer, and when it is back", () => {
    const wire = new Wire();
    const unanswered = (second: number) => at(second, [wire.segment(CONSOLE, query()), wire.segment(POD)]);
    const hung = [
      ...at(0, [...wire.open(), ...wire.poll()]),
      ...at(2, wire.poll()),
      ...[4, 6, 8, 10, 12].flatMap(unanswered),
    ];
    const { lanes, to } = factsOf(hung);
    expect(lanes.map(labelsOf)).toEqual([["waiting", "no answer"]]);
    expect(lanes[0].spans[1]).toMatchObject({ seconds: expect.closeTo(4), until: to });
    expect(factsOf([...hung, ...at(14, wire.poll())]).lanes.map(labelsOf)).toEqual([
      ["waiting", "no answer", "waiting"],
    ]);
  });

  test("shows the same state again on each new connection", () => {
    const visit = (second: number) => {
      const wire = new Wire({ consolePort: 40000 + second });
      return [...at(second, [...wire.open(), ...wire.poll()]), ...at(second + 2, wire.close())];
    };
    const [{ spans }] = factsOf([...visit(0), ...visit(10)]).lanes;
    expect(spans.map(({ label, seconds, until }) => [label, Math.round(seconds), Math.round(until)])).toEqual([
      ["waiting", 0, 2],
      ["waiting", 10, 12],
    ]);
  });

  test("marks an incomplete egg when it was sent, not when the connection ended", () => {
    const secondsOfFile = (frames: Timed[]) =>
      factsOf(frames).lanes[0].marks.find(({ label }) => label.startsWith("egg")).seconds;
    expect(secondsOfFile(snapped(sample("l4/mission"), 204))).toBeCloseTo(secondsOfFile(sample("l4/mission")), 0);
  });

  test("has no mark for a fault outside the report's range", () => {
    const shapesIn = (...range: string[]) =>
      dataIn(report(["captures/l4/pod-crash.pcapng", ...range])).facts.lanes.flatMap(({ marks }) =>
        marks.map(({ shape }) => shape),
      );
    expect(shapesIn("--to", "3")).toEqual([]);
    expect(shapesIn("--from", "3")).toEqual(["file", "end", "fault"]);
  });

  test("has no mark for the fault of an address that begins alike", () => {
    const wire = new Wire({ pod: "200.0.0.11" });
    const asking = [1, 2, 3, 4].flatMap((n) =>
      at(n, [arpFrame("request", "02:00:00:00:00:01", "200.0.0.1", "200.0.0.113")]),
    );
    const { findings, lanes } = factsOf([...at(0, [...wire.open(), ...wire.poll()]), ...asking]);
    expect(findings.map(({ code }) => code)).toEqual(["arp-unanswered"]);
    expect(lanes.map(({ marks }) => marks)).toEqual([[]]);
  });
});
