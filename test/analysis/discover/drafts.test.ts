import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Discoverer } from "../../../src/analysis/discover/discoverer.js";
import { Budget, MAX_SAMPLES, Sampler } from "../../../src/analysis/discover/traffic/sampler.js";
import { Audience } from "../../../src/analysis/observer.js";
import { builtInProtocols } from "../../../src/dissectors/protocols.js";
import type { Message } from "../../../src/engine/events.js";
import { unclaimedBytes } from "../../../src/engine/message.js";
import { SYN } from "../../../src/net/packet.js";
import { layoutsText } from "../../../src/output/layouts-text.js";
import { checksumNamed, checksumOf } from "../../../src/schema/checksums.js";
import { parseSchemaFile, schemaFileText } from "../../../src/schema/file.js";
import { applySchemaFile } from "../../../src/schema/merge.js";
import type { Protocol } from "../../../src/schema/model.js";
import { resolveProtocol } from "../../../src/schema/resolve.js";
import { caseCount } from "../../support/cases.js";
import { decode } from "../../support/decode.js";
import { CONSOLE, eggChunks, l4Message, POD, Wire } from "../../support/l4.js";
import { CLIENT, Match } from "../../support/netchan.js";
import { concat, integer, pattern, tcpFrame, u16, u32, udpFrame } from "../../support/packets.js";
import { withGame } from "../../support/yaml.js";
import { type Fields, type Habits, invent, NAMES, noise, seeded, text } from "./invented.js";

type Capture = Parameters<typeof decode>[0];

/** The carriers and the first games, without the other shipped games. */
const BASE = builtInProtocols().filter(({ schema }) => !schema.replaceable);
const loaded = (protocols: readonly Protocol[], ...files: string[]) =>
  files
    .reduce(
      (schemas, file) => applySchemaFile(schemas, parseSchemaFile(file, "draft.yaml")),
      protocols.map(({ schema }) => schema),
    )
    .map(resolveProtocol);

async function discover(capture: Capture, protocols: readonly Protocol[] = BASE) {
  const discoverer = new Discoverer(protocols);
  const { events, decoder } = decode(capture, { protocols }, discoverer.taps);
  events.forEach(new Audience([discoverer.groups]).onEvent);
  const found = await discoverer.finish(decoder);
  const yaml = schemaFileText(found.drafts, "");
  /** The capture's messages by the draft. */
  const redecoded = (base = BASE) =>
    decode(capture, { protocols: loaded(base, yaml) }).messages.filter(({ protocol }) =>
      found.drafts.some(({ name }) => name === protocol),
    );
  return { ...found, yaml, redecoded };
}

function expectAllDecoded(messages: Message[], count: number) {
  const faults = messages.filter(
    (message) => message.type.isUnknown || message.malformed || unclaimedBytes(message).length > 0,
  );
  expect(faults.map(({ frame, message, malformed }) => `${frame} ${message} ${malformed}`)).toEqual([]);
  expect(messages.length).toBe(count);
}

const onUdp = (messages: Fields[], port = 5000) =>
  messages.map((fields) => udpFrame({ destinationPort: port, payload: concat(...fields) }));

function onTcp(segments: ArrayLike<number>[]) {
  const ports = { sourcePort: 40000, destinationPort: 7000 };
  let sequence = 1;
  const data = segments.map((segment) => {
    sequence += segment.length;
    return tcpFrame({ ...ports, sequence: sequence - segment.length, payload: concat(segment) });
  });
  return [tcpFrame({ ...ports, sequence: 0, flags: SYN }), ...data];
}

describe("from nothing", () => {
  test.each([
    ["chocolate-doom.pcap", "udp_2342"],
    ["chocolate-doom-lowres.pcap", "udp_2342"],
    ["tetrinet.pcap", "tcp_31457"],
  ])("the draft for %s decodes it", async (file, name) => {
    const { drafts, redecoded } = await discover(`captures/games/${file}`);
    const messages = redecoded();
    expect(drafts.map((draft) => draft.name)).toEqual([name]);
    expect(messages.filter(({ malformed }) => malformed)).toEqual([]);
    expect(messages.filter(({ type }) => !type.isUnknown).length).toBeGreaterThan(Math.max(40, 0.95 * messages.length));
  });

  test.each<Habits["tail"]>([undefined, "list", "text", "tagged", "tlv", "mask"])(
    "a draft decodes other messages of a protocol with %s",
    async (tail) => {
      const messages = invent(seeded(11), { isLittle: false, tail }, 300);
      const { yaml } = await discover(onUdp(messages.slice(0, 200)));
      expectAllDecoded(decode(onUdp(messages.slice(200)), { protocols: loaded([], yaml) }).messages, 100);
    },
  );

  test("a draft decodes the messages that it came from, whatever their bytes are", async () => {
    const byte = fc.oneof(fc.constant(0), fc.nat(4), fc.integer({ min: 97, max: 100 }), fc.nat(255));
    const messages = fc.array(fc.array(byte, { minLength: 1, maxLength: 20 }), {
      minLength: 5,
      maxLength: 40,
      size: "max",
    });
    const property = fc.asyncProperty(messages, async (all) => {
      const { redecoded } = await discover(onUdp(all.map((bytes) => [bytes])));
      expectAllDecoded(redecoded(), all.length);
    });
    await fc.assert(property, { seed: 1, numRuns: caseCount(12) });
  });

  test.each([
    ["at the end", "crc16-xmodem", (sum: number, body: Uint8Array) => [body, u16(sum)]],
    [
      "in a part of a word",
      "weighted32",
      (sum: number, body: Uint8Array) => [u32((sum & 0x0fffffff) | 0x20000000), body],
    ],
  ] as const)("a draft verifies a checksum %s", async (_, algorithm, wrap) => {
    const messages = invent(seeded(5), { isLittle: false, tail: "tagged" }).map((fields) => {
      const body = concat(...fields);
      return wrap(
        checksumOf(
          checksumNamed(algorithm, false, algorithm === "weighted32" ? 0x1234567 : undefined),
          body,
          0,
          body.length,
        ),
        body,
      );
    });
    const { yaml, redecoded } = await discover(onUdp(messages));
    expectAllDecoded(redecoded(), 160);
    const damaged = concat(...messages[0]);
    damaged[algorithm === "weighted32" ? 3 : damaged.length - 1] ^= 1;
    expect(decode(onUdp([[damaged]]), { protocols: loaded([], yaml) }).messages).toMatchObject([
      { hasBadChecksum: true },
    ]);
  });

  test("takes the busiest ports, and names those that it passes over", async () => {
    const game = invent(seeded(1), { isLittle: true });
    const { drafts, passedOver } = await discover([...onUdp(game.slice(0, 3), 53), ...onUdp(game, 6000)]);
    expect(drafts).toMatchObject([{ name: "udp_6000", on: { udp: [6000] } }]);
    expect(passedOver).toMatchObject([{ transport: "udp", port: 53, packets: 3 }]);
  });

  test("an IPX socket becomes a protocol, with one message for a list of any length", async () => {
    const random = seeded(2);
    const frames = Array.from({ length: 90 }, (_, n) => {
      const items = Array.from({ length: random(0, 5) }, () => [
        ...integer(random(-300, 300), 2, true),
        random(0, 3),
        random(0, 9),
      ]);
      return new Match({ socket: 0x4444 }).raw(CLIENT, concat(integer(n, 4, true), [items.length], ...items))[0];
    });
    const { drafts, layouts, redecoded } = await discover(frames);
    expect(drafts).toMatchObject([{ name: "socket_4444", on: { ipx: [0x4444] } }]);
    expect(layouts).toMatchObject([{ count: 90, size: 5, maxSize: 25 }]);
    expectAllDecoded(redecoded(), 90);
  });
});

describe("framing", () => {
  const random = seeded(3);
  const bodies = Array.from({ length: 90 }, (_, n) =>
    n % 3 ? [2, ...u16(300 + n), random(0, 9)] : [1, ...text(`${NAMES[random(0, 6)]}\0`)],
  );
  /** Joins some messages into one segment. */
  const joined = (messages: number[][]) =>
    messages.flatMap((message, n) => (n % 5 === 0 ? [[...message, ...messages[n + 1]]] : n % 5 === 1 ? [] : [message]));

  test.each([
    [
      "a length",
      bodies.map((body) => [0xaa, 0x55, ...u16(body.length), ...body]),
      { by: "length", offset: 2, size: 2, endian: "big", add: 4 },
    ],
    [
      "a terminator",
      bodies.map((_, n) => text(`${["say 1 hello", "move 2 17", "quit"][n % 3]}\r\n`)),
      { by: "terminator", bytes: [13, 10] },
    ],
  ])("finds %s", async (_, messages, framing) => {
    const { layouts, redecoded } = await discover(onTcp(joined(messages)));
    expect(layouts[0].framing).toEqual(framing);
    expectAllDecoded(redecoded(), 90);
  });

  test("falls back on the messages' own layout", async () => {
    const { drafts, redecoded } = await discover(onTcp(bodies));
    expect(drafts).toMatchObject([{ framing: "layout" }]);
    expectAllDecoded(redecoded(), 90);
  });

  test("drafts nothing for a stream of noise", async () => {
    expect(await discover(onTcp(bodies.map(() => noise(random, random(20, 200)))))).toMatchObject({
      drafts: [],
      undrafted: ["tcp_7000"],
    });
  });
});

describe("with a schema", () => {
  test("the draft for a declared port loads alone, and after the declaration", async () => {
    const port = "version: 1\nprotocols:\n  - { name: game, endian: little, on: { udp: [5000] } }\n";
    const { redecoded, drafts } = await discover(onUdp(invent(seeded(4), { isLittle: false })), loaded(BASE, port));
    expect(drafts).toMatchObject([{ name: "game", endian: "big" }]);
    expectAllDecoded(redecoded([]), 160);
    expectAllDecoded(redecoded(loaded(BASE, port)), 160);
  });

  test("a known name is kept, and a field is traced to the egg or to a host", async () => {
    const wire = new Wire();
    const egg = Buffer.from("[mission]\nlength=600\n[200.0.0.113]\nvehicle=vulture\n");
    const status = (n: number) => concat(integer(n, 4, true), text("vulture".padEnd(16, "\0")), [200, 0, 0, 113]);
    const { layouts, drafts } = await discover([
      ...wire.open(),
      ...eggChunks(egg).map((chunk) => wire.segment(CONSOLE, chunk)),
      wire.segment(POD, l4Message({ clientID: 0, messageID: 4 }, new Uint8Array())),
      ...Array.from({ length: 20 }, (_, n) => wire.segment(POD, l4Message({ clientID: 5, messageID: 40 }, status(n)))),
    ]);
    expect(drafts[0].messages?.map(({ name }) => name)).toEqual(["Message_5_40", "AcknowledgeEggFile"]);
    expect(layouts[0]).toMatchObject({
      match: { clientID: 5, messageID: 40, messageLength: 36 },
      fields: [{ kind: "counter" }, { evidence: "equals the egg's vehicle" }, { evidence: "is the sender's address" }],
    });
    expect(layouts[1].confidence).toBe("too-few-samples");
  });

  test("a long capture is sampled, and a rare message in it is still found", async () => {
    const messages = Array.from(
      { length: 9000 },
      (_, n): Fields => (n === 7777 ? [[2], text("goodbye\0")] : [[1], u16(n)]),
    );
    const { layouts, redecoded } = await discover(onUdp(messages));
    expect(layouts).toMatchObject([
      { count: 8999, isEstimate: true },
      { count: 1, frame: 7778 },
    ]);
    expectAllDecoded(redecoded(), 9000);
  });
});

describe("a rare kind", () => {
  const framed = (type: number, ...body: ArrayLike<number>[]) =>
    concat(u16(3 + concat(...body).length), [type], ...body);
  const ticks = (count: number) => Array.from({ length: count }, (_, n) => framed(24, u32(n), u32(n + 1)));
  const countsByType = ({ layouts }: Awaited<ReturnType<typeof discover>>) =>
    Object.fromEntries(layouts.map(({ match, count }) => [match.type_2, count]));

  test("outlasts a download, which leaves the counts of the others right", async () => {
    const download = Array.from({ length: 900 }, (_, n) => framed(20, pattern(1400, n)));
    const signals = [16, 21, 22, 16, 21, 22].map((type) => framed(type));
    const found = await discover(
      onTcp([...signals, ...ticks(200), ...download, ...ticks(300), framed(41), ...ticks(50)]),
    );
    expect(countsByType(found)).toEqual({ 16: 2, 20: 900, 21: 2, 22: 2, 24: 550, 41: 1 });
    expect(layoutsText(found.layouts, (_, text) => text)).toMatch(/type_2=24: about 550 messages, 11 bytes/);
  });

  test("is sampled although its size is common", () => {
    const sampler = new Sampler(new Budget());
    for (const [id, bytes] of ticks(20_000)
      .with(19_000, framed(41, u32(0), u32(0)))
      .entries())
      if (sampler.wants(bytes)) sampler.keep({ bytes, id, moment: { frame: id, time: null } });
    expect(sampler.size).toBeLessThanOrEqual(MAX_SAMPLES);
    expect([...sampler.weights].filter(([{ bytes }]) => bytes[2] === 41).map(([, weight]) => weight)).toEqual([1]);
  });
});

test("without an identity, unknown items are told apart by the header fields that the known ones match", async () => {
  const protocols = withGame(`
    unknown: { name: Packet, payload: { as: items } }
    items:
      header: [{ name: serial, type: u8 }, { name: id, type: u8 }]
      messages: [{ name: Ready, match: { id: 1, mode: 0 }, fields: [{ name: mode, type: u8 }] }]`);
  const { layouts } = await discover(onUdp([[[0, 7, 5]], [[1, 8, 5]], [[2, 7, 5]]]), protocols);
  expect(layouts.map(({ match, count, isBody }) => [match, count, isBody])).toEqual([
    [{ id: 7 }, 2, true],
    [{ id: 8 }, 1, true],
  ]);
});

test("of very long messages, only the start is cut into fields", async () => {
  const random = seeded(1);
  const { layouts, redecoded } = await discover(
    onUdp(Array.from({ length: 20 }, (_, n) => [u32(n), noise(random, 50_000)])),
  );
  expect(layouts.map(({ fields }) => fields.at(-1))).toMatchObject([{ offset: 256, type: "bytes" }]);
  expectAllDecoded(redecoded(), 20);
});
