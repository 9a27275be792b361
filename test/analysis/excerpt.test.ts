import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { excerptOf } from "../../src/analysis/excerpt/excerpt.js";
import { FrameChoice } from "../../src/analysis/excerpt/frame-choice.js";
import { widen } from "../../src/analysis/excerpt/widen.js";
import { readInTimeOrder } from "../../src/capture/merge.js";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { readChunks } from "../../src/input/chunks.js";
import { podwire, scratch, scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { bytesOf, pcapngFile, readFrames } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, query, Wire } from "../support/l4.js";
import { CLIENT, chat, Match, reliable } from "../support/netchan.js";
import { arpFrame, tcpFrame, udpFrame } from "../support/packets.js";

const MISSION = "captures/l4/mission.pcapng";
const SAMPLES = readdirSync("captures", { recursive: true, encoding: "utf8" }).filter((name) =>
  /\.pcap(ng)?$/.test(name),
);

async function cut(capture: Uint8Array, filter) {
  const choice = new FrameChoice({ filter });
  const { events } = decode(capture, {}, { owner: choice.onPacket });
  for (const event of events) choice.onEvent(event);
  choice.settle();
  const readAgain = (taker) => readInTimeOrder([{ name: "", open: () => readChunks(capture) }], taker);
  await widen(choice, readAgain, builtInProtocols());
  const pieces = [];
  for await (const piece of excerptOf(choice.frames, readAgain)) pieces.push(piece.slice());
  return { excerpt: Buffer.concat(pieces), frames: [...choice.frames], chosen: events.filter(filter ?? Boolean) };
}

/** All that a user sees of whole messages and files, but for their frames. */
const contentsOf = (events) =>
  events.flatMap((event) => {
    if (event.kind === "transfer") return event.complete ? [Buffer.from(event.data).toString("base64")] : [];
    if (event.kind !== "message" || event.missing) return [];
    return [
      JSON.stringify([event.src, event.dst, event.message, event.fields], (_, v) =>
        typeof v === "bigint" ? `${v}` : v,
      ),
    ];
  });

test.each(SAMPLES)("whatever is chosen from %s comes out of the excerpt unchanged", async (name) => {
  const capture = readFileSync(join("captures", name));
  const filters = [({ kind }) => kind === "transfer", ({ kind, frame }) => kind === "message" && frame % 23 === 15];
  for (const filter of filters) {
    const { excerpt, chosen } = await cut(capture, filter);
    const found = new Set(contentsOf(decode(excerpt).events));
    expect(contentsOf(chosen).filter((content) => !found.has(content))).toEqual([]);
  }
});

test("a message that needs nothing else is one frame", async () => {
  const wire = new Wire();
  const capture = pcapngFile([...wire.open(), ...wire.poll(), ...wire.poll(2), ...wire.poll()]);
  expect((await cut(capture, ({ fields }) => fields?.applicationState === 2)).frames).toEqual([7]);
});

test("on another port, the handshake that shows the protocol comes along, and little else", async () => {
  const match = new Match({ plain: true, port: 5555 });
  const lines = Array.from({ length: 50 }, (_, n) => match.data(CLIENT, 0, reliable(n, chat(`line ${n}`))));
  const { excerpt, frames } = await cut(
    pcapngFile([...match.open(), ...lines.flat()]),
    ({ fields }) => fields?.text === "line 30",
  );
  expect(decode(excerpt).messages.map(({ fields }) => fields.text)).toContain("line 30");
  expect(frames.length).toBeLessThan(8);
});

describe("cut", () => {
  const secret = Buffer.from("password=hunter2 and more of it");
  const [wire, other] = [new Wire(), new Wire({ pod: "200.0.0.114" })];
  const egg = makeEgg(5000);
  const games = [
    ...wire.open(),
    ...other.open(),
    ...wire.send(CONSOLE, [query(), ...eggChunks(egg)], 500),
    ...other.poll(),
  ];
  const unrelated = [
    tcpFrame({ source: "200.0.0.1", destination: "200.0.0.113", destinationPort: 23, payload: secret }),
    udpFrame({ destinationPort: 53, payload: secret }),
    arpFrame("request", "02:00:00:00:00:0a", "10.0.0.1", "10.0.0.2"),
  ];
  const mixed = pcapngFile(games.flatMap((frame) => [frame, ...unrelated]));

  function run(words: string[], name = "out.pcapng", input: Uint8Array = mixed) {
    const path = join(scratch(), name);
    const { status, stderr } = podwire(["cut", ...words, "-o", path], { input });
    return { status, stderr, file: existsSync(path) ? readFileSync(path) : undefined };
  }

  test("without a filter, keeps the games' frames and no other, from a pipe too", () => {
    for (const source of [scratchFile("mixed.pcapng", mixed), "-"]) {
      const { status, file } = run([source]);
      expect([status, readFrames(file).frames.map(bytesOf)]).toEqual([0, games]);
    }
  });

  test("keeps an egg that starts inside a segment, and nothing of another pod", () => {
    const { events, files } = decode(gunzipSync(run(["-", "-Y", "l4.egg"], "out.pcapng.gz").file));
    expect(files).toEqual([egg]);
    expect(events.filter(({ src, dst }) => `${src}${dst}`.includes("200.0.0.114"))).toEqual([]);
  });

  test("a time range keeps its acknowledgements, so that it decodes without a gap", () => {
    const { codes, names } = decode(run([MISSION, "--from", "2", "--to", "5"]).file);
    expect([codes, names]).toEqual([[], ["StateQuery", "StateResponse", "StateQuery", "StateResponse"]]);
  });

  test("a filter on addresses keeps all of the game's frames with them", () => {
    const { frames } = readFrames(run(["-", "-Y", "!(ip.addr == 200.0.0.114)"]).file);
    expect(frames.map(bytesOf)).toEqual(games.filter((_, n) => n < 3 || (n >= 6 && n < games.length - 2)));
  });

  test("writes nothing if nothing matches", () => {
    expect(run([MISSION, "--from", "9999"])).toMatchObject({ status: 1, file: undefined });
  });
});

describe("-Y, --from and --to narrow", () => {
  const TWO_EGGS = "captures/l4/two-eggs.pcapng";

  test("what extract saves", () => {
    const listed = (...words: string[]) => podwire(["extract", TWO_EGGS, "--format", "json", ...words]).json();
    const [first, second] = listed();
    expect(listed("-Y", `frame.number <= ${first.frame}`)).toEqual([first]);
    expect(listed("--from", second.time)).toEqual([second]);
  });

  test("what summary counts, and raise no false alarm", () => {
    const [summary] = podwire([
      "summary",
      MISSION,
      "--format",
      "json",
      "--to",
      "5",
      "-Y",
      "l4.message == StateQuery",
    ]).json();
    expect(summary).toMatchObject({ messages: [{ message: "StateQuery", count: 3 }], missions: [], findings: [] });
  });

  test("what discover looks at", () => {
    const layouts = (...words: string[]) =>
      podwire(["discover", "captures/l4/unknown-messages.pcapng", "--format", "json", ...words]).lines;
    expect(layouts().length).toBeGreaterThan(1);
    expect(layouts("-Y", "l4.clientID == 5 && l4.messageID == 17")).toHaveLength(1);
  });
});
