import { expect, test, vi } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { type Edit, type Message, protocolNamed, ReplayEnd, readScript, ScriptError } from "../../src/index.js";
import { DatagramEditor } from "../../src/live/proxy/datagram-editor.js";
import { StreamEditor } from "../../src/live/proxy/stream-editor.js";
import { scriptOfJson } from "../../src/live/replay/from-json.js";
import { caseCount } from "../support/cases.js";
import { podwire } from "../support/cli.js";
import { converse } from "../support/ends.js";
import { eggChunks, l4Message, makeEgg, query, response } from "../support/l4.js";
import { type Random, seeded } from "./mutate.js";

vi.setConfig({ testTimeout: 60_000 + 30 * caseCount(0) });

const protocols = builtInProtocols();
const ENDS = [40000, 40001].map((port) => ({ host: "127.0.0.1", port }));
const moment = () => ({ frame: 1, time: null });
const pick = <Item>(items: readonly Item[], random: Random) => items[random(items.length)];
const junk = (random: Random, size: number) =>
  Uint8Array.from({ length: size }, () => pick([0, 0, 1, 12, 255, random(256)], random));

function forEachSeed(usualCount: number, check: (random: Random) => void) {
  const first = Number(process.env.FUZZ_FROM ?? 0);
  for (let seed = first; seed < first + caseCount(usualCount); seed++) {
    try {
      check(seeded(Math.imul(seed + 1, 0x85ebca6b)));
    } catch (cause) {
      throw new Error(`seed ${seed}`, { cause });
    }
  }
}

function damaged(original: Uint8Array, random: Random) {
  const at = random(original.length);
  return Buffer.concat([original.subarray(0, at), junk(random, random(6)), original.subarray(at + random(6))]);
}

/** What comes out of the proxy when the stream goes in as random pieces, with pauses of up to `maxPause` seconds. */
function throughProxy(
  protocol: string,
  stream: Uint8Array,
  edit: (message: Message) => Edit | undefined,
  random: Random,
  maxPause: number,
) {
  const editor = new StreamEditor(protocolNamed(protocol), protocols, ENDS, { edit }, moment);
  const [passage, out] = [editor.passages[1], [] as Uint8Array[]];
  let now = 0;
  for (let at = 0, size = 0; at < stream.length; at += size) {
    size = 1 + random(pick([3, 50, 3000], random));
    editor.receive(1, stream.subarray(at, at + size), now);
    now += (random(100) / 100) * maxPause;
    out.push(passage.release(now).bytes);
  }
  passage.close("closed", now);
  const last = passage.release(now + 10);
  expect([last.closing, passage.queuedBytes]).toEqual(["closed", 0]);
  return Buffer.concat([...out, last.bytes]).toString("latin1");
}

const text = (line: string) => Buffer.from(`${line}\xff`, "latin1");
const [chunk] = eggChunks(makeEgg(700));
/** For each protocol: edits by message name, and makers of a message with what it should become. */
const STREAMS = {
  l4: {
    edits: { StateResponse: { set: { applicationState: 77 } }, StateQuery: { drop: true }, Unknown: { delay: 1 } },
    makers: [
      (random: Random) => [response(random(9)), response(77)],
      () => [query(), new Uint8Array(0)],
      () => [chunk, chunk],
      (random: Random) => new Array(2).fill(l4Message({ messageID: 9 }, junk(random, random(80)))),
    ],
  },
  tetrinet: {
    edits: { Pline: { set: { text: "changed" } }, PlayerNum: { drop: true }, Team: { delay: 1 } },
    makers: [
      (random: Random) => [text(`pline 1 ${"x ".repeat(random(20))}`), text("pline 1 changed")],
      () => [text("playernum 2"), new Uint8Array(0)],
      () => [text("team 1 red"), text("team 1 red")],
    ],
  },
};

test.each(Object.entries(STREAMS))(
  "the proxy edits exactly the chosen %s messages, however the stream is cut",
  (name, { edits, makers }) => {
    forEachSeed(300, (random) => {
      const pairs = Array.from({ length: 1 + random(12) }, () => pick(makers, random)(random));
      const [stream, wanted] = [0, 1].map((column) => Buffer.concat(pairs.map((pair) => pair[column])));
      expect(throughProxy(name, stream, ({ message }) => edits[message], random, 0.9)).toBe(wanted.toString("latin1"));
    });
  },
);

test.each(Object.entries(STREAMS))(
  "the proxy loses no byte of a damaged %s stream that it only delays",
  (name, { makers }) => {
    forEachSeed(300, (random) => {
      const parts = Array.from({ length: 1 + random(12) }, () => pick(makers, random)(random)[0]);
      const stream = Buffer.concat(parts.map((part) => (random(3) ? part : damaged(part, random))));
      const edit = () => pick([undefined, { delay: 2 }, { set: {} }], random);
      expect(throughProxy(name, stream, edit, random, 2)).toBe(stream.toString("latin1"));
    });
  },
);

test.each([
  "netchan/plain-udp.pcapng",
  "netchan/two-players-client.pcapng",
  "games/netchan-udp.pcap",
  "games/chocolate-doom.pcap",
])("the proxy's rebuilding of the datagrams of %s, damaged or not, changes nothing by itself", async (name) => {
  const { protocol, packets } = await readScript(`captures/${name}`);
  forEachSeed(40, (random) => {
    const editor = new DatagramEditor(protocol, protocols, { edit: () => ({ set: {} }) }, moment);
    for (const { side, bytes } of packets.slice(0, 10 + random(40))) {
      const datagram = random(4) ? Buffer.from(bytes) : damaged(bytes, random);
      expect(Buffer.from(editor.edit(ENDS[side], ENDS[1 - side], datagram).bytes ?? []).toString("hex")).toBe(
        datagram.toString("hex"),
      );
    }
  });
});

const ODD_VALUES = [
  null,
  true,
  -1,
  0,
  1.5,
  255,
  1e10,
  1e300,
  "",
  "waiting",
  "ff",
  "__proto__",
  "\u20ac",
  [],
  [[]],
  {},
  { 0: 1 },
];

function mutatedLine(line: string, random: Random): string[] {
  const object = JSON.parse(line);
  const owner = random(2) && object.fields ? object.fields : object;
  const key = pick([...Object.keys(owner), "constructor", "unclaimed"], random);
  owner[key] = random(4) ? pick(ODD_VALUES, random) : undefined;
  return pick(
    [[], [line, line], [line.slice(0, random(line.length))], ...new Array(5).fill([JSON.stringify(object)])],
    random,
  );
}

test.each(["l4/mission.pcapng", "games/tetrinet.pcap", "games/chocolate-doom.pcap"])(
  "an edited script of %s is refused with its line, or plays to an end against the original",
  (name) => {
    const lines = podwire(["decode", `captures/${name}`, "--format", "json"]).lines.slice(0, 40);
    const original = scriptOfJson(lines.join("\n"), protocols);
    forEachSeed(80, (random) => {
      const changed = lines.flatMap((line) => (random(20) ? [line] : mutatedLine(line, random)));
      let script = original;
      try {
        script = scriptOfJson(changed.join("\n"), protocols);
      } catch (error) {
        if (!(error instanceof ScriptError)) throw error;
        expect(error.message).toMatch(/^line \d+: [^\n]+$/);
        return;
      }
      const [first, second] = random(2) ? [script, original] : [original, script];
      const ends = [new ReplayEnd(first), new ReplayEnd(second, { side: "answerer" })];
      expect(converse(ends, original.transport).problems[0]).not.toBe("unfinished");
    });
  },
);
