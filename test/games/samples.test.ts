import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { encodeMessage } from "../../src/dissectors/encode.js";
import { BUILT_IN_SCHEMAS, builtInProtocols } from "../../src/dissectors/protocols.js";
import { summaryOf } from "../../src/output/describe.js";
import { schemaFileText } from "../../src/schema/file.js";
import { grouped } from "../../src/schema/grouped.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { seeded } from "../fuzz/mutate.js";
import { decode, samples } from "../support/decode.js";
import { ipxPacket, NODES } from "../support/netchan.js";
import { udpFrame } from "../support/packets.js";
import { withFile } from "../support/yaml.js";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const leaves = (value) =>
  value?.constructor === Object || Array.isArray(value) ? Object.values(value).flatMap(leaves) : [value];
const GAMES = Object.entries(JSON.parse(readFileSync("captures/games/expected.json", "utf8"))).map(([name, want]) => ({
  name,
  path: `captures/games/${name}`,
  want,
}));

test.each(BUILT_IN_SCHEMAS)("the schema of $name has no mistake", (schema) => {
  expect(resolveProtocol(schema).types.length).toBeGreaterThan(1);
});

describe.each(GAMES)("$name", ({ path, want }) => {
  test("shows the values that the game sent, and nothing malformed", () => {
    const { messages, files } = decode(path, { hops: true });
    const own = messages.filter(({ protocol, missing }) => protocol === want.protocol && !missing);
    expect(own.length).toBeGreaterThan(50);
    expect(own.filter(({ malformed, claimedEnd, end }) => malformed || claimedEnd < end)).toEqual([]);
    const shown = grouped(own, ({ frame }) => frame);
    for (const [frame, values] of Object.entries(want.values ?? {}))
      expect(shown.get(Number(frame)).flatMap(({ fields }) => leaves(fields))).toEqual(expect.arrayContaining(values));
    for (const [frame, texts] of Object.entries(want.texts ?? {}))
      expect(shown.get(Number(frame)).map(({ fields }) => leaves(fields).join(" "))).toEqual(texts);
    if (want.maps) expect(files.map(sha256)).toEqual(want.maps);
  });

  test("gives every message's bytes back from its fields", () => {
    for (const { protocol, message, fields, bytes, start, end, missing } of decode(path).messages) {
      if (!missing)
        expect(Buffer.compare(encodeMessage(protocol, message, fields), bytes.subarray(start, end))).toBe(0);
    }
  });
});

test.each(GAMES.filter(({ want }) => want.payloads))(
  "$name gives a game on its channels what the library delivered",
  ({ path, want }) => {
    const protocols = withFile(
      "version: 1\nprotocols: [{ name: game, endian: big, on: { netchan_udp: [0, 1, 2, 3, 4, 5] } }]",
    );
    const { messages } = decode(path, { protocols });
    const reliable = messages
      .filter(({ message, fields }) => message === "Open" && fields.kind === 0)
      .map(({ fields }) => fields.channel);
    const delivered = messages.filter(
      ({ protocol, carrier }) => protocol === "game" && reliable.includes(carrier.bytes[carrier.start + 1]),
    );
    expect(delivered.map(({ fields }) => sha256(fields.body)).sort()).toEqual(want.payloads.toSorted());
    expect(messages.filter(({ message }) => message === "Data")).toEqual([]);
  },
);

test("Chocolate Doom's short turns are found where the capture lacks the Start", () => {
  const { events } = decode("captures/games/chocolate-doom-lowres.pcap", { frames: true });
  const turnsAfter = (messages, frame) =>
    messages.filter((each) => each.frame > frame && each.fields.tics).map(({ fields }) => fields.tics);
  const late = events.filter(({ kind, frame }) => kind === "frame" && frame > 60);
  const cut = decode(
    late.map(({ bytes, start, capturedLength, time }) => ({
      bytes: bytes.subarray(start, start + capturedLength),
      ...time,
    })),
  );
  expect(turnsAfter(cut.messages, 0)).toEqual(
    turnsAfter(
      events.filter(({ kind }) => kind === "message"),
      60,
    ),
  );
  expect(cut.messages.filter(({ inferred }) => inferred)).toHaveLength(2);
});

describe("Doom", () => {
  const words = (...values) => new Uint8Array(Uint32Array.from(values).buffer);
  // The packet's head, and one tic: forward 25, side -2, turn 640, consistency 7, fire.
  const body = [0x01012a00, 0x0280fe19, 0x01000007];
  const checksum = (0x1234567 + body[0] + 2 * body[1] + 3 * body[2]) % 2 ** 28;
  const onSocket = (socket, ...payloads) =>
    decode(
      payloads.map((payload) =>
        udpFrame({ destinationPort: 213, payload: ipxPacket(NODES[0], NODES[1], payload, { socket }) }),
      ),
    ).messages;

  test.each([0x869c, 0x869b])("is read on socket %i, with its checksum", (socket) => {
    const messages = onSocket(
      socket,
      words(-1, 0, 0x20001, 0),
      words(5, checksum, ...body, 0),
      words(6, 0, ...body, 0),
      words(7, 9, ...body, 0),
    );
    const tics = "player=1 first=42 count=1 forward=25 side=-2 turn=640";
    expect(messages.map(summaryOf)).toEqual([
      "found 1 of 2 nodes",
      tics,
      tics,
      `${tics} [malformed: checksum is 0x9, but should be 0x${checksum.toString(16)}]`,
    ]);
  });

  test("is found on another socket by a right checksum alone", () => {
    expect(
      onSocket(0x5000, words(5, 9, ...body, 0), words(6, checksum, ...body, 0)).map(({ protocol }) => protocol),
    ).toEqual(["ipx", "doom"]);
  });
});

test("no game is seen in other traffic, even on its own port", () => {
  const random = seeded(5);
  const ports = [53, 5000, ...BUILT_IN_SCHEMAS.flatMap(({ on }) => on.udp ?? [])];
  const frames = Array.from({ length: 20_000 }, (_, n) => {
    const payload = Uint8Array.from({ length: 4 + random(90) }, () => (n % 2 ? random(256) : 32 + random(95)));
    return udpFrame({ sourcePort: 32768 + n, destinationPort: ports[random(ports.length)], payload });
  });
  expect(decode(frames).events).toEqual([]);
});

test("a user's protocol with a shipped game's name takes its place, and works alone", () => {
  const file = "version: 1\nprotocols: [{ name: doom, endian: big, on: { udp: [666] }, messages: [{ name: Mine }] }]";
  const frames = [udpFrame({ destinationPort: 666, payload: [] }), udpFrame({ destinationPort: 53, payload: [1] })];
  expect(withFile(file)).toHaveLength(builtInProtocols().length);
  for (const protocols of [withFile(file), withFile(file, [])])
    expect(decode(frames, { protocols }).names).toEqual(["Mine"]);
});

test("renamed copies of netchan and Thor, loaded from YAML, decode the same", () => {
  const copies = BUILT_IN_SCHEMAS.filter(({ name }) => name === "netchan" || name === "thor");
  const renamed = (text) => text.replaceAll("netchan", "lane").replaceAll("thor", "odin");
  const protocols = withFile(
    renamed(schemaFileText(copies, "")),
    BUILT_IN_SCHEMAS.filter((schema) => !copies.includes(schema)),
  );
  const timeline = (path, options) =>
    decode(path, options).events.map((event) => `${event.frame} ${event.protocol} ${summaryOf(event)}`);
  for (const { path } of samples("netchan")) expect(timeline(path, { protocols })).toEqual(timeline(path).map(renamed));
});
