// The plugin's main promise: a file that it saves or shows as whole is one that the receiver got.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { ACK } from "../../src/net/packet.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { caseCount } from "../support/cases.js";
import { scratch } from "../support/cli.js";
import { pcapngFile, START_SECONDS, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, Wire } from "../support/l4.js";
import { CLIENT, chat, HOST, Match, mapChunks, reliable } from "../support/netchan.js";
import { concat, pattern, TCP, u32 } from "../support/packets.js";
import { bytesIn, hasTshark, tsharkOutput, WIRESHARKS } from "../support/wireshark.js";

const plugin = generatePlugin(builtInProtocols());
const text = (bytes: Uint8Array) => Buffer.from(bytes).toString("latin1");

function withChecksum(frame: Uint8Array) {
  const view = new DataView(frame.buffer, frame.byteOffset);
  const [end, at] = [14 + view.getUint16(16), frame[23] === TCP ? 50 : 40];
  let sum = frame[23] + end - 34;
  for (let n = 26; n < end; n += 2) sum += frame[n] * 256 + (n + 1 < end ? frame[n + 1] : 0);
  view.setUint16(at, 0xffff - (sum % 0xffff));
  return frame;
}

const changed = (frame: Uint8Array) =>
  frame.map((byte, at) => (at === Math.min(150, frame.length - 1) ? byte ^ 1 : byte));

interface Session {
  readonly wire: Wire;
  readonly segments: Uint8Array[];
  /** Which of the segments the fault hits. */
  readonly at: number;
  /** The same ends and numbers again, with other eggs. */
  again(): Uint8Array[];
}

/** What a capture shows of a session's segments, and whether the plugin can then save all its eggs. */
const TCP_FAULTS: Record<string, [canSave: boolean, (session: Session) => Uint8Array[]]> = {
  none: [true, ({ segments }) => segments],
  "a plain resend": [true, ({ segments, at }) => segments.toSpliced(at, 0, segments[at])],
  "a damaged resend": [true, ({ segments, at }) => segments.toSpliced(at + 1, 0, changed(segments[at]))],
  "a damaged first copy": [false, ({ segments, at }) => segments.toSpliced(at, 0, changed(segments[at]))],
  "a damaged copy whose resend is missing": [false, ({ segments, at }) => segments.with(at, changed(segments[at]))],
  "a lost segment": [false, ({ segments, at }) => segments.toSpliced(at, 1)],
  "a late segment": [false, ({ segments, at }) => [...segments.toSpliced(at, 1), segments[at]]],
  "a gap as long as an egg": [false, ({ segments, at }) => segments.toSpliced(at >> 1, segments.length >> 1)],
  "a restart with the same numbers": [false, ({ segments, at, again }) => [...segments.slice(0, at), ...again()]],
  "a restart whose handshake is missing": [
    false,
    ({ segments, at, again }) => [...segments.slice(0, at), ...again().slice(5)],
  ],
  "junk that probes a closed window": [
    false,
    ({ wire, segments, at }) => {
      const sequence = Buffer.from(segments[at]).readUint32BE(38);
      return segments.toSpliced(at, 0, withChecksum(wire.segment(CONSOLE, [0x55], ACK, sequence)));
    },
  ],
};

function tcpCase(n: number, chunks: number, segmentSize: number, place: number) {
  const [fault, [canSave, shown]] = Object.entries(TCP_FAULTS)[n % Object.keys(TCP_FAULTS).length];
  const pod = `10.1.${n >> 8}.${n & 255}`;
  const eggs = [0, 1, 2, 3].map((seed) => makeEgg(chunks * 1000 - 300, 1_000_000 + 4 * n + seed));
  const play = (sent: Uint8Array[]) => {
    const wire = new Wire({ pod, sequences: [canSave ? 5000 : 2 ** 32 - 3000, 7] });
    const opening = [...wire.open(), ...wire.poll()].map(withChecksum);
    const segments = wire
      .send(
        CONSOLE,
        sent.flatMap((egg) => eggChunks(egg)),
        segmentSize,
      )
      .map(withChecksum);
    return { wire, opening, segments };
  };
  const { wire, opening, segments } = play(eggs.slice(0, 2));
  const again = () => {
    const second = play(eggs.slice(2));
    return [...second.opening, ...second.segments];
  };
  const frames = [...opening, ...shown({ wire, segments, at: place % segments.length, again }), wire.segment(POD)];
  const isRestart = fault.includes("restart");
  return { fault, pod, canSave, frames, eggs: (isRestart ? eggs : eggs.slice(0, 2)).map(text) };
}

const shapes = fc.tuple(fc.integer({ min: 1, max: 5 }), fc.constantFrom(300, 536, 1040, 1460), fc.nat(1000));
const tcpCases = fc
  .sample(shapes, { seed: 11, numRuns: Math.min(caseCount(110), 20_000) })
  .map((shape, n) => tcpCase(n, ...shape));
const tcpCapture = pcapngFile(tcpCases.flatMap(({ frames }) => frames));

describe.skipIf(!hasTshark)("tshark, over TCP with faults,", () => {
  test.each([
    [[]],
    [["-2"]],
    [["-o", "tcp.reassemble_out_of_order:TRUE"]],
    [["-o", "tcp.analyze_sequence_numbers:FALSE"]],
  ])("saves no wrong egg, and names what it did not save, with the options %j", (options) => {
    const folder = scratch();
    const { stderr } = tsharkOutput(plugin, tcpCapture, [...options, "-o", `l4.egg_folder:${folder}`]);
    const names = readdirSync(folder);
    for (const { fault, pod, canSave, eggs } of tcpCases) {
      const saved = names
        .filter((name) => name.startsWith(`${pod}_`))
        .map((name) => text(readFileSync(join(folder, name))));
      expect(eggs, `${pod}: ${fault}`).toEqual(expect.arrayContaining(saved));
      if (canSave) expect(saved.sort(), `${pod}: ${fault}`).toEqual(eggs);
    }
    expect(stderr).toMatch(/Not saved: the egg for 10\.1\.0\.\d+ from frame \d+: bytes .* damaged.* podwire extract/);
  });

  const saving = (frames: Uint8Array[], ...options: string[]) => {
    const folder = scratch();
    const output = tsharkOutput(plugin, pcapngFile(frames), [...options, "-o", `l4.egg_folder:${folder}`]);
    return { ...output, names: readdirSync(folder) };
  };

  test("names the preference that saves an egg with a late segment, and that does save it", () => {
    const wire = new Wire();
    const [opening, [first, late, last]] = [wire.open(), wire.send(CONSOLE, eggChunks(makeEgg(3000)), 1040)];
    const frames = [...opening, first, last, late];
    const { names, stderr, stdout } = saving(frames, "-Y", "l4.expert.withheld", "-T", "fields", "-e", "frame.number");
    expect([names, stdout.trim()]).toEqual([[], "6"]);
    expect(stderr).toContain("missing bytes 1000-1999. Turn on tcp.reassemble_out_of_order");
    expect(saving(frames, "-o", "tcp.reassemble_out_of_order:TRUE")).toMatchObject({
      stderr: "",
      names: [expect.any(String)],
    });
  });

  test("takes back an egg whose last segment comes again with other bytes, unless the pod had it already", () => {
    const sessions = [false, true].flatMap((isAcknowledged, n) => {
      const wire = new Wire({ pod: `10.2.0.${n}` });
      const sent = [...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(2000)), 1040)];
      return [...sent, ...(isAcknowledged ? [wire.segment(POD)] : []), changed(sent[4])];
    });
    const { names, stderr } = saving(sessions);
    expect(names).toEqual(["10.2.0.1_frame11.egg"]);
    expect(stderr).toContain("the egg for 10.2.0.0 from frame 4: some of its bytes were sent again with other values");
  });
});

const VARIANTS = {
  "numbered from 1": { first: 1 },
  "of another size, with four bytes after each": { size: 512, trailing: 4 },
  "of which the last is not padded": { isPadded: false },
};

test.each(WIRESHARKS.slice(-1))(
  "%s joins chunks that differ from the schema's, if none is missing",
  async (_, dissect) => {
    const egg = makeEgg(3000 + 77);
    const chunksOf = ({ first = 0, size = 1000, trailing = 0, isPadded = true }) =>
      Array.from({ length: Math.ceil(egg.length / size) }, (_, n) => {
        const data = egg.subarray(n * size, (n + 1) * size);
        const numbers = [first + n, egg.length, data.length].flatMap((value) => u32(value, true));
        return l4Message({}, concat(numbers, data, new Uint8Array((isPadded ? size - data.length : 0) + trailing)));
      });
    const sessions = Object.values(VARIANTS).flatMap((variant) => [chunksOf(variant), chunksOf(variant).slice(1)]);
    const frames = sessions.map((chunks, n) => new Wire({ pod: `10.3.0.${n}` }).send(CONSOLE, chunks));
    const shown = await dissect(plugin, pcapngFile(frames.flat()), ["l4.egg.data"]);
    const eggs = frames.map(({ length }) => bytesIn(shown.splice(0, length), "l4.egg.data"));
    expect(eggs).toEqual(Object.keys(VARIANTS).flatMap(() => [[egg], []]));
  },
);

const MAPS = [1, 2].map((seed) => pattern(96 * 64, seed));

/** The host's reliable messages from sequence number 0 on, each with its acknowledgement. */
const delivery = (match: Match, messages: Uint8Array[]) =>
  messages.map((message, n) => [...match.data(HOST, 0, reliable(n, message)), ...match.data(CLIENT, n + 1)]);

const LINK_FAULTS: Record<string, (match: Match) => [frames: TestFrame[][], maps: Uint8Array[]]> = {
  "a restart with the same IDs": (match) => {
    const [first, second] = MAPS.map((map) => delivery(match, mapChunks(map)));
    return [[...first.slice(0, 6), match.open(), ...second], [MAPS[1]]];
  },
  "a restart whose handshake is missing": (match) => {
    const [first, second] = MAPS.map((map) => delivery(match, mapChunks(map)));
    return [[...first.slice(0, 6), ...second], [MAPS[1]]];
  },
  "a restart of which only the first message and the map's tail are seen": (match) => {
    const [first, second] = MAPS.map((map) => delivery(match, [chat("hi"), ...mapChunks(map)]));
    return [[...first.slice(0, 7), second[0], ...second.slice(7)], []];
  },
  "a restart of which only a late acknowledgement and the map's tail are seen": (match) => {
    const [first, second] = MAPS.map((map) => delivery(match, mapChunks(map)));
    return [
      [...first.slice(0, 6), [{ bytes: match.data(CLIENT, 3)[0], seconds: START_SECONDS + 30 }], ...second.slice(6)],
      [],
    ];
  },
  "a gap from one map into the next": (match) => [delivery(match, MAPS.flatMap(mapChunks)).toSpliced(6, 12), []],
  "a lost chat line within the map": (match) => [
    delivery(match, mapChunks(MAPS[0]).toSpliced(5, 0, chat("hi"))).toSpliced(5, 1),
    [MAPS[0]],
  ],
  "a late copy of the first chunk": (match) => {
    const sent = delivery(match, mapChunks(MAPS[0]));
    return [sent.toSpliced(7, 0, match.data(HOST, 0, reliable(0, concat(mapChunks(MAPS[0])[0])))), [MAPS[0]]];
  },
  "a damaged datagram whose resend is missing": (match) => {
    const sent = delivery(match, mapChunks(MAPS[0])).map((frames) => frames.map(withChecksum));
    return [sent.with(4, [changed(sent[4][0])]), []];
  },
};

test.each(WIRESHARKS)("%s shows as whole only the maps that the client got", async (_, dissect) => {
  const cases = Object.entries(LINK_FAULTS).map(([fault, play], n) => {
    const match = new Match({ plain: true, port: 51000 + n, ids: [1 + n, 100 + n] });
    const [frames, maps] = play(match);
    return { fault, frames: [...match.open(), ...frames.flat()], maps };
  });
  const shown = await dissect(plugin, pcapngFile(cases.flatMap(({ frames }) => frames)), ["thor.map.data"]);
  for (const { fault, frames, maps } of cases)
    expect(bytesIn(shown.splice(0, frames.length), "thor.map.data"), fault).toEqual(maps);
});
