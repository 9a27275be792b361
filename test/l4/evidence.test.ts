import { describe, expect, test } from "vitest";
import { missingText } from "../../src/analysis/transfer-facts.js";
import { ACK, FIN, PSH, RST } from "../../src/net/packet.js";
import { at, otherTraffic } from "../reassembly/timing.js";
import { decode, ofKind } from "../support/decode.js";
import { CONSOLE, eggChunks, makeEgg, POD, query, Wire } from "../support/l4.js";
import { ipFrame, UDP, udp, withChecksum } from "../support/packets.js";

const egg = makeEgg(3000);
const chunks = eggChunks(egg);
/** The last chunk with two other bytes, and the egg that it would make. */
const otherChunk = chunks[2].slice().fill(0x21, 140, 142);
const otherEgg = egg.slice().fill(0x21, 2100, 2102);
const damaged = (frame: Uint8Array, at = 200) => frame.map((byte, n) => (n === at ? byte ^ 0x10 : byte));
const severities = ({ findings }: ReturnType<typeof decode>) => findings.map(({ severity }) => severity);

/** A connection on which the pod has acknowledged all but the last chunk. */
function beforeLastChunk(options = {}) {
  const wire = new Wire({ isReal: true, ...options });
  const head = [...wire.open(), ...wire.send(CONSOLE, chunks.slice(0, 2), 1040), wire.segment(POD)];
  const place = wire.sequences[CONSOLE];
  return {
    wire,
    head,
    place,
    last: (chunk: Uint8Array) => wire.segment(CONSOLE, chunk, ACK | PSH, place),
    acknowledge: () => {
      wire.sequences[CONSOLE] = place + 1040;
      return wire.segment(POD);
    },
  };
}

describe("checksums", () => {
  test.each([
    ["data", 200],
    ["message header", 54 + 17],
    ["sequence number", 41],
  ])("a copy with a damaged %s gives way to its resend", (_, place) => {
    const { head, last, acknowledge } = beforeLastChunk();
    const decoded = decode([...head, damaged(last(chunks[2]), place), last(chunks[2]), acknowledge()]);
    expect(decoded).toMatchObject({ files: [egg], names: Array(3).fill("ReceiveEggFile") });
    expect(severities(decoded)).not.toContain("warning");
  });

  test("a damaged copy whose resend the capture missed is doubtful", () => {
    const { head, last, acknowledge } = beforeLastChunk();
    const decoded = decode([...head, damaged(last(chunks[2])), acknowledge()]);
    expect(decoded.transfers.map(missingText)).toEqual(["1000 of 3000 bytes doubtful: 2000-2999"]);
    expect(severities(decoded)).toEqual(["warning"]);
  });

  test.each([0, 3])("a sender whose checksums are all wrong is believed, with %i frames missed", (missed) => {
    const { head, last, acknowledge } = beforeLastChunk();
    const frames = [...head, last(chunks[2]), acknowledge()].slice(missed);
    const offloaded = frames.map((frame) => (frame[29] === 1 ? frame.slice().fill(0x77, 50, 52) : frame));
    expect(decode(offloaded)).toMatchObject({ files: [egg], codes: [] });
  });

  test("segments that a network card joined are believed once they are acknowledged", () => {
    const wire = new Wire({ isReal: true });
    const opening = wire.open();
    const [joined] = wire.send(CONSOLE, chunks, 9000);
    expect(decode([...opening, damaged(joined, 50), wire.segment(POD)])).toMatchObject({ files: [egg], codes: [] });
  });

  test("a damaged datagram is dropped, unless its sender's checksums are never right", () => {
    const sound = ipFrame(UDP, withChecksum(UDP, udp({ payload: [1, 2, 3, 4] })));
    const counts = (frames: Uint8Array[]) => decode(frames).decoder.traffic;
    expect(counts([sound, sound, damaged(sound, 43)])).toEqual([
      ["UDP", 2],
      ["damaged UDP datagram", 1],
    ]);
    expect(counts([damaged(sound, 43), damaged(sound, 44)])).toEqual([["UDP", 2]]);
  });
});

describe("two sound copies that differ", () => {
  test("the first stands if it was acknowledged", () => {
    const { head, last, acknowledge } = beforeLastChunk();
    const decoded = decode([...head, last(chunks[2]), acknowledge(), last(otherChunk), acknowledge()]);
    expect([decoded.files, severities(decoded)]).toEqual([[egg], ["note"]]);
  });

  test("the second stands if the receiver said that it lacked the first", () => {
    const { wire, head, last, acknowledge } = beforeLastChunk();
    const refused = [...head, last(chunks[2]), wire.segment(POD)];
    const decoded = decode([...at(0, refused), ...at(1, [last(otherChunk), acknowledge()])]);
    expect([decoded.files, severities(decoded)]).toEqual([[otherEgg], ["note"]]);
  });

  test.each([1, 200])("neither stands after %i s of silence, since an acknowledgement can be lost", (seconds) => {
    const { head, last, acknowledge } = beforeLastChunk();
    const later = [...otherTraffic(300), last(otherChunk), acknowledge()];
    const { transfers } = decode([...at(0, [...head, last(chunks[2])]), ...at(seconds, later)]);
    expect(transfers).toMatchObject([{ complete: false, missing: [[2100, 2102]], doubtful: [[2100, 2102]] }]);
  });

  test("one that lay outside the window loses", () => {
    const { wire, head, last, acknowledge } = beforeLastChunk();
    const windows = [0, 8192].map((size) => {
      wire.windows[POD] = size;
      return wire.segment(POD);
    });
    const frames = [...head, windows[0], last(otherChunk), windows[1], last(chunks[2]), acknowledge()];
    expect(decode(frames).files).toEqual([egg]);
  });

  test("padding that differs does not matter", () => {
    const wire = new Wire();
    const [chunk] = eggChunks(makeEgg(500));
    const frames = [...wire.open(), wire.segment(CONSOLE, chunk.slice().fill(0, 540), ACK, wire.sequences[CONSOLE])];
    expect(decode([...frames, wire.segment(CONSOLE, chunk)]).files).toEqual([makeEgg(500)]);
  });
});

test("an egg that waits for its acknowledgement keeps its place in the timeline", () => {
  const { head, last, acknowledge } = beforeLastChunk();
  const other = new Wire({ pod: "200.0.0.114" });
  const { events } = decode([...head, last(chunks[2]), ...other.open(), ...other.poll(), acknowledge()]);
  expect(events.slice(3, 6).map(({ kind, frame }) => [kind, frame])).toEqual([
    ["message", 7],
    ["transfer", 7],
    ["connection", 9],
  ]);
});

test.each([
  ["a FIN far ahead", FIN | ACK, 500_000],
  ["a FIN at the egg's end", FIN | ACK, 1040],
  ["a FIN that the pod ignores", FIN | ACK, 0],
  ["a reset far ahead", RST, 500_000],
])("%s does not end a connection that carries on", (_, flags, ahead) => {
  const { wire, head, place, last, acknowledge } = beforeLastChunk();
  const stray = wire.segment(CONSOLE, [], flags, place + ahead);
  const decoded = decode([...head, stray, last(chunks[2]), acknowledge(), ...wire.poll()]);
  expect(decoded).toMatchObject({ files: [egg], codes: [], states: ["opened"] });
});

test("a resend is waited for however long the pause, and however busy the network", () => {
  const wire = new Wire();
  const opening = wire.open();
  const [lost, ...rest] = wire.send(CONSOLE, chunks);
  const frames = [...at(0, [...opening, ...rest]), ...at(3000, otherTraffic(21_000)), ...at(4000, [lost])];
  expect(decode(frames)).toMatchObject({ files: [egg], codes: [] });
});

test("a segment that is resent in vain stalls its connection, and a probed window does not", () => {
  const wire = new Wire({ isReal: true });
  const opening = at(0, wire.open());
  const resends = (payload: Uint8Array) =>
    [1, 2, 4, 8, 16].flatMap((seconds) => at(seconds, [wire.segment(CONSOLE, payload, ACK, wire.sequences[CONSOLE])]));
  const frozen = [...opening, ...resends(query())];
  wire.windows[POD] = 0;
  expect(decode([...opening, ...at(0, [wire.segment(POD)]), ...resends(Uint8Array.of(4))]).states).toEqual(["opened"]);
  wire.sequences[CONSOLE] += 32;
  expect(ofKind(decode([...frozen, ...at(20, [wire.segment(POD)])]).events, "connection")).toMatchObject([
    { state: "opened" },
    { state: "stalled", frame: 7, attempts: 4, dst: "200.0.0.113:1501" },
    { state: "resumed", dst: "200.0.0.113:1501" },
  ]);
});

test("in mid-stream the protocol's port marks the server, whoever speaks first", () => {
  const [, answer] = new Wire({ consolePort: 1025 }).poll();
  expect(decode([answer]).events[0]).toMatchObject({ state: "joined", src: "200.0.0.1:1025" });
});

describe("a probe of a closed window", () => {
  test.each([true, false])("does not stand for a segment that the tap missed (refusal seen: %s)", (isRefused) => {
    const { wire, head, place, last, acknowledge } = beforeLastChunk();
    const frames = [...head, last(chunks[2].subarray(0, 500))];
    wire.sequences[CONSOLE] = place + 500;
    wire.windows[POD] = 0;
    frames.push(wire.segment(POD), wire.segment(CONSOLE, [0xf1], ACK, place + 500));
    if (isRefused) frames.push(wire.segment(POD));
    wire.windows[POD] = 8192;
    frames.push(acknowledge(), wire.segment(CONSOLE, chunks[2].subarray(500), ACK | PSH, place + 500));
    expect(decode(frames)).toMatchObject({ files: [egg], codes: [] });
  });
});

test("a copy that differs is not outvoted by a checksum that turns out to be offloaded", () => {
  const wire = new Wire({ isReal: true });
  const place = wire.sequences[CONSOLE] + 2080;
  const send = (chunk: Uint8Array) => wire.segment(CONSOLE, chunk, ACK | PSH, place);
  const frames = [send(otherChunk), ...wire.send(CONSOLE, chunks.slice(0, 2), 300), send(chunks[2])];
  const { transfers } = decode(frames.map((frame) => frame.slice().fill(0x77, 50, 52)));
  expect(transfers.map(missingText)).toEqual(["2 of 3000 bytes doubtful: 2100-2101"]);
});
