import { expect, test } from "vitest";
import { at, otherTraffic } from "../reassembly/timing.js";
import { decode } from "../support/decode.js";
import { CLIENT, HOST, Match, mapChunks, netchanPacket, reliable } from "../support/netchan.js";
import { pattern, u32, udpFrame } from "../support/packets.js";

const [first, second] = [pattern(6144, 1), pattern(6144, 2)];
const game = (match: Match, map: Uint8Array) => [
  ...match.open(),
  ...mapChunks(map).flatMap((chunk, n) => [...match.data(HOST, 0, reliable(n, chunk)), ...match.data(CLIENT, n + 1)]),
];
const relayed = game(new Match(), first);
const [head, tail] = [relayed.slice(0, 26), relayed.slice(26)];

test.each([2, 12, 30])("a restart with the same IDs after %i s is a new connection", (seconds) => {
  const again = at(seconds, game(new Match(), second));
  expect(decode([...at(0, head), ...again]).files).toEqual([second]);
  const { files, names, states } = decode([...at(0, relayed), ...again]);
  expect(files).toEqual([first, second]);
  expect(names.filter((name) => name === "Syn")).toHaveLength(2);
  expect(states).toEqual(["opened", "ended", "opened", "ended"]);
});

test("a request that was slow on its way, and its answer, do not restart the connection", () => {
  expect(decode([...head, ...relayed.slice(0, 4), ...tail]).files).toEqual([first]);
});

test("a jump of the clock does not split a map", () => {
  expect(decode([...at(0, head), ...at(3600, tail)]).files).toEqual([first]);
  expect(decode([...at(0, head), ...at(3600, otherTraffic(1)), ...at(1, tail)]).files).toEqual([first]);
});

const elsewhere = new Match({ plain: true, port: 5555 });
const [request, ...answered] = game(elsewhere, first);

test("on another port, an answer shows netchan however many requests it took", () => {
  for (let count = 1; count < 40; count++) {
    expect(decode([...new Array(count).fill(request), ...answered]).files).toEqual([first]);
  }
  expect(decode([...at(0, [request]), ...at(3, [...otherTraffic(400), ...answered])]).files).toEqual([first]);
});

test("on another port, Data stands in for an answer that the capture missed", () => {
  expect(decode([request, ...answered.slice(1)]).files).toEqual([first]);
});

test("a packet to another port than the request came from is no answer", () => {
  const payload = netchanPacket(elsewhere.ids[CLIENT], 2, 0, u32(7));
  expect(decode([request, udpFrame({ destinationPort: 999, payload })]).events).toEqual([]);
});
