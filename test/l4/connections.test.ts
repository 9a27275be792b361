import { describe, expect, test } from "vitest";
import { ACK, RST, SYN } from "../../src/net/packet.js";
import { at, otherTraffic } from "../reassembly/timing.js";
import { decode } from "../support/decode.js";
import { pcapFile } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, POD, Wire } from "../support/l4.js";
import { concat } from "../support/packets.js";

const [first, second] = [makeEgg(7514, 1), makeEgg(7514, 2)];

function mission(egg: Uint8Array, wire = new Wire()) {
  const frames = [...wire.open(), ...wire.poll(), wire.segment(CONSOLE)];
  return [...frames, ...wire.send(CONSOLE, eggChunks(egg)), wire.segment(POD), ...wire.close()];
}

const realMission = (egg: Uint8Array) => mission(egg, new Wire({ isReal: true }));

test.each([0, 3000])("segments in flight at a reset finish the egg, with %i other frames after them", (count) => {
  const wire = new Wire();
  const frames = [...wire.open(), ...wire.send(CONSOLE, eggChunks(first))];
  const { transfers } = decode([...frames.toSpliced(6, 0, wire.reset()), ...otherTraffic(count)]);
  expect(transfers).toMatchObject([{ complete: true, data: first }]);
});

test.each([0, 1, 2, 3])("a restart with the same numbers is a new connection, with %i frames missed", (missed) => {
  const again = at(30, mission(second).slice(missed));
  expect(decode([...at(0, mission(first)), ...again])).toMatchObject({ files: [first, second], codes: [] });
  expect(decode([...at(0, mission(first).slice(0, 8)), ...again])).toMatchObject({ files: [second], codes: [] });
});

test("a tap that lags by longer than a connection lasts adds nothing, though the SYN's answer has no IP ID", () => {
  const frames = mission(first, new Wire({ isReal: true }));
  frames[1].fill(0, 18, 20);
  const decoded = decode([...at(0, frames), ...at(3, frames)]);
  expect(decoded).toMatchObject({ files: [first], codes: [], states: ["opened", "closed"] });
});

test("a tap that has shown its lag may be far behind, though the SYN's answer has no IP ID", () => {
  const frames = realMission(first);
  frames[1].fill(0, 18, 20);
  const [head, tail] = [frames.slice(0, 8), frames.slice(8)];
  const decoded = decode([...at(0, head), ...at(25, head), ...at(30, tail), ...at(55, tail)]);
  expect(decoded).toMatchObject({ files: [first], codes: [], states: ["opened", "closed"] });
});

describe("a restart that repeats even the IP IDs", () => {
  test.each([15, 19, 30, 70, 3600])("gives the same egg again, %i s after a connection that closed", (seconds) => {
    const frames = realMission(first);
    const disordered = frames.toSpliced(7, 2, frames[8], frames[7]);
    expect(decode([...at(0, frames), ...at(seconds, disordered)])).toMatchObject({ files: [first, first], codes: [] });
  });

  test.each([0, 3])("does not fill a gap in the egg before it, with %i frames of its handshake missed", (missed) => {
    const holed = realMission(first).toSpliced(6, 1);
    const { files } = decode([...at(0, holed), ...at(3, realMission(second).slice(missed))]);
    expect(files).toEqual([second]);
  });

  test("does not supply the end of the egg before it, which only the FIN shows to be missing", () => {
    const [old, again] = [realMission(first), realMission(second)];
    const { files } = decode([...at(0, old.toSpliced(11, 1)), ...at(3, again.toSpliced(6, 5))]);
    expect(files).toEqual([]);
  });

  test("is not taken for the old connection when the pod says more than it did before", () => {
    const wire = new Wire({ isReal: true });
    const opening = [...wire.open(), ...wire.poll(), wire.segment(CONSOLE), ...wire.poll()];
    const again = [...opening, ...wire.send(CONSOLE, eggChunks(second)), wire.segment(POD)];
    const old = new Wire({ isReal: true });
    const broken = [...old.open(), ...old.poll(), old.segment(CONSOLE)];
    broken.push(old.segment(CONSOLE, eggChunks(first)[0]), old.segment(POD));
    expect(decode([...at(0, broken), ...at(3, again.toSpliced(6, 1))]).files).toEqual([second]);
  });

  test("does not finish the egg of a session that came between it and the one that it repeats", () => {
    const wire = new Wire({ isReal: true });
    const third = makeEgg(7514, 3);
    // These frames only use up IP IDs.
    for (let n = 0; n < 100; n++) wire.segment(CONSOLE);
    const opening = [...wire.open(), ...wire.poll(), wire.segment(CONSOLE)].slice(3);
    const broken = [...opening, ...wire.send(CONSOLE, eggChunks(second)[0], 600), wire.segment(POD)];
    const { files } = decode([...at(0, realMission(first)), ...at(10, broken), ...at(-50, realMission(third))]);
    expect(files).toEqual([first, third]);
  });

  test("is no copy of a tap's copy, though it comes after just twice that tap's lag", () => {
    const [broken, again] = [realMission(first).slice(0, 8), realMission(second)];
    const [opening, data] = [broken.slice(0, 6), broken.slice(6)];
    const before = [...at(0, opening), ...at(1, opening), ...at(1, data)];
    const { files } = decode([...before, ...at(2, again.slice(0, 6)), ...at(2, data), ...at(4, again.slice(6))]);
    expect(files).toEqual([second]);
  });

  test("leaves the unacknowledged egg before it whole", () => {
    const unacknowledged = realMission(first).slice(0, -4);
    expect(decode([...at(0, unacknowledged), ...at(3, realMission(second))]).files).toEqual([first, second]);
  });
});

test("a restart that the capture sees from one side, and without its handshake, fills no gap", () => {
  const wire = new Wire({ isReal: true });
  const start = [...wire.sequences];
  const [old, again] = [first, second].map((egg) => {
    wire.sequences.splice(0, 2, ...start);
    return mission(egg, wire).filter((frame) => frame[29] === 1);
  });
  const restart = [...at(1, again.slice(2, 4)), ...at(3, again.slice(4))];
  expect(decode([...at(1, old.slice(3).toSpliced(1, 1)), ...restart]).files).toEqual([second]);
});

test("a damaged acknowledgement at the start of a capture makes no restart of what follows", () => {
  const wire = new Wire({ isReal: true });
  const [poll, answer] = wire.poll();
  const sent = wire.send(CONSOLE, eggChunks(first));
  const damaged = poll.map((byte, n) => (n === 43 ? byte + 4 : byte));
  wire.sequences[CONSOLE] -= 8320;
  const resent = wire.send(CONSOLE, eggChunks(first));
  const { files, states } = decode([damaged, answer, ...sent.slice(0, 4), ...resent]);
  expect({ files, states }).toEqual({ files: [first], states: ["joined"] });
});

test("an answer to a SYN that is sent again after a while stays with its connection", () => {
  const wire = new Wire();
  const [opening, chunks] = [wire.open(), wire.send(CONSOLE, eggChunks(first))];
  const { files, states } = decode([...at(0, [...opening, chunks[0]]), ...at(3, [opening[1], ...chunks])]);
  expect({ files, states }).toEqual({ files: [first], states: ["opened"] });
});

test("data from before a connection's SYN belongs to another connection", () => {
  const broken = mission(first, new Wire({ sequences: [300_000, 9] })).slice(0, 8);
  const next = mission(second, new Wire({ sequences: [5, 70_000] })).slice(3);
  expect(decode([...at(0, broken), ...at(60, next)])).toMatchObject({ files: [second], codes: [] });
});

test("bytes that only an acknowledgement shows are a gap, but a FIN is not", () => {
  const wire = new Wire();
  const opening = wire.open();
  wire.send(CONSOLE, eggChunks(first));
  expect(decode([...opening, wire.segment(POD)]).findings).toMatchObject([{ code: "stream-gap", lostBytes: 8320 }]);
  expect(decode(mission(first).toSpliced(-3, 1)).codes).toEqual([]);
});

test("thousands of pods that get an egg at the same time each get it whole", () => {
  const wires = Array.from({ length: 3000 }, (_, n) => new Wire({ consolePort: 2000 + n }));
  const chunks = eggChunks(first);
  const sent = wires.map((wire) => [...wire.open(), ...wire.send(CONSOLE, chunks)]);
  const { files, codes } = decode(pcapFile(sent[0].flatMap((_, n) => sent.map((frames) => frames[n]))));
  expect([files.length, codes.length]).toEqual([wires.length, 0]);
});

test("an egg that goes on after a reset which its sender ignored is whole", () => {
  const wire = new Wire();
  const opening = [...wire.open(), wire.reset()];
  const slowly = wire.send(CONSOLE, eggChunks(first)).flatMap((frame, n) => at(1 + n, [frame, ...otherTraffic(300)]));
  expect(decode([...at(0, opening), ...slowly]).transfers).toMatchObject([{ complete: true, data: first }]);
});

test("an acknowledgement of bytes that were never sent does not cut the wait for a resend short", () => {
  const wire = new Wire();
  const opening = wire.open();
  const [head, lost, ...tail] = wire.send(CONSOLE, eggChunks(first));
  wire.sequences[CONSOLE] += 1 << 28;
  const early = [...opening, head, wire.segment(POD), ...tail];
  expect(decode([...at(0, early), ...at(5, [...otherTraffic(300), lost])])).toMatchObject({
    files: [first],
    codes: [],
  });
});

test.each([
  ["another", 77],
  ["the same", 100_000],
])("a stray SYN with %s number does not break a connection that carries on", (_, sequence) => {
  const wire = new Wire();
  const frames = [...wire.open(), ...wire.send(CONSOLE, eggChunks(first))];
  const later = [wire.segment(CONSOLE, [], SYN, sequence), ...frames.slice(5)];
  const decoded = decode([...at(0, frames.slice(0, 5)), ...at(2, later)]);
  expect(decoded).toMatchObject({ files: [first], codes: [], states: ["opened"] });
});

test("the text that a reset gives as its cause is no part of the egg, but other data on a reset is", () => {
  const stream = concat(...eggChunks(makeEgg(1000)));
  const endingWith = (tail: Uint8Array) => {
    const wire = new Wire();
    const head = stream.subarray(0, -tail.length);
    return decode([...wire.open(), wire.segment(CONSOLE, head), wire.segment(CONSOLE, tail, RST | ACK)]).files;
  };
  expect(endingWith(Buffer.from("No listener\0"))).toEqual([]);
  expect(endingWith(stream.subarray(10))).toEqual([makeEgg(1000)]);
});
