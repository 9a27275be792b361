import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { scratch, scratchFile } from "../support/cli.js";
import { decode, ofKind } from "../support/decode.js";
import { pcapngFile, sliced, type TestFrame } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, response, Wire } from "../support/l4.js";
import { CLIENT, chat, gameState, HOST, Match, netchanPacket, reliable, unreliable } from "../support/netchan.js";
import { concat, ethernet, ipFrame, pattern, UDP } from "../support/packets.js";
import { hasProgram } from "../support/programs.js";
import { bytesIn, column, framesWith, hasTshark, runTshark, WIRESHARKS } from "../support/wireshark.js";

const plugin = generatePlugin(builtInProtocols());
const sample = (name: string) => readFileSync(`captures/${name}.pcapng`);

describe.each(WIRESHARKS)("%s", (name, dissect) => {
  const run = (frames: TestFrame[], ...fields: string[]) => dissect(plugin, pcapngFile(frames), fields);

  test("links queries and responses", async () => {
    const wire = new Wire();
    const frames = await run([...wire.open(), ...wire.poll()], "l4.request_in", "l4.response_in", "l4.response_time");
    expect([column(frames, "l4.request_in"), column(frames, "l4.response_time").map(Number)]).toEqual([["4"], [0.001]]);
    expect(column(frames, "l4.response_in")).toEqual(name.includes("one pass") ? [] : ["5"]);
  });

  test("shows an egg's lines and chunks", async () => {
    const frames = await dissect(plugin, sample("l4/relaunch"), ["l4.egg.line", "l4.egg.chunk"]);
    expect(column(frames, "l4.egg.line")).toEqual(expect.arrayContaining(["map=cavern", "name=Renée"]));
    expect(column(frames, "l4.egg.chunk")).toHaveLength(4);
  });

  test.each(["l4/dropped-segment", "l4/mid-stream", "l4/sliced"])("flags the egg with a hole in %s", async (file) => {
    const frames = await dissect(plugin, sample(file), ["l4.egg.data", "l4.expert.egg.incomplete"]);
    expect(framesWith(frames, "l4.expert.egg.incomplete")).not.toEqual([]);
    expect(bytesIn(frames, "l4.egg.data").map(({ length }) => length)).toEqual(file.endsWith("sliced") ? [] : [12406]);
  });

  test("does not join the head of one egg to the tail of the next across a gap", async () => {
    const wire = new Wire();
    const opening = wire.open();
    const segments = wire.send(
      CONSOLE,
      [1, 2].flatMap((seed) => eggChunks(makeEgg(4000, seed))),
      100,
    );
    const frames = await run([...opening, ...segments.slice(0, 21), ...segments.slice(62)], "l4.egg.data");
    expect(column(frames, "l4.egg.data")).toEqual([]);
  });

  test.each([1501, 51111])(
    "finds the next message after junk that reads as a long header, on port %d",
    async (podPort) => {
      const junk = new Uint8Array(40).fill(0x41);
      junk.set([0x50, 0xc3, 0, 0], 16);
      const wire = new Wire({ podPort, consolePort: 52222 });
      const frames = await run(
        [wire.segment(CONSOLE, concat(junk, query())), wire.segment(POD, response())],
        "l4.message",
      );
      expect(column(frames, "l4.message")).toEqual(["StateQuery", "StateResponse"]);
    },
  );

  test("reads messages that are split at any size", async () => {
    const messages = [query(), l4Message({ clientID: 2 }, pattern(9)), query()];
    const wires = Array.from({ length: 40 }, (_, n) => new Wire({ consolePort: 52000 + n }));
    const frames = await run(
      wires.flatMap((wire, n) => wire.send(CONSOLE, messages, n + 2)),
      "l4.message",
    );
    expect(column(frames, "l4.message")).toEqual(wires.flatMap(() => ["StateQuery", "Unknown", "StateQuery"]));
  });

  test("keeps a long unknown message whole, though its body reads as messages", async () => {
    const wire = new Wire();
    const long = l4Message({ clientID: 2 }, concat(...new Array(2000).fill(query())));
    const frames = await run([...wire.open(), ...wire.poll(), ...wire.send(CONSOLE, [long, query()])], "l4.message");
    expect(column(frames, "l4.message")).toEqual(["StateQuery", "StateResponse", "Unknown", "StateQuery"]);
  });

  test("an ICMP error that quotes a packet is neither a gap nor a resend", async () => {
    const [wire, match, egg] = [new Wire(), new Match({ plain: true }), makeEgg(4000)];
    const sent = [
      ...wire.open(),
      ...wire.send(CONSOLE, eggChunks(egg), 700),
      ...match.open(),
      ...match.data(HOST, 0, reliable(0, chat("hi"))),
    ];
    const quoting = (frame: Uint8Array) => ipFrame(1, concat([3, 4, 0, 0, 0, 0, 2, 0], frame.subarray(14, 554)));
    const frames = await run(
      sent.flatMap((frame) => (frame.length > 60 || frame[23] === UDP ? [frame, quoting(frame)] : [frame])),
      "l4.egg.data",
      "netchan.resend_of",
    );
    expect([bytesIn(frames, "l4.egg.data"), column(frames, "netchan.resend_of")]).toEqual([[egg], []]);
  });

  test("judges a frame by what came before it, not after", async () => {
    const wire = new Wire();
    const swapped = new Uint8Array(Buffer.from(query()).swap32());
    const frames = await run([wire.segment(CONSOLE, swapped), ...wire.poll()], "l4.expert.byte_order");
    expect(framesWith(frames, "l4.expert.byte_order")).toEqual([1]);
  });

  test("follows the port preference", async () => {
    const wire = new Wire({ podPort: 51111, consolePort: 52222 });
    const capture = pcapngFile([...wire.open(), ...wire.send(CONSOLE, query(), 10)]);
    expect(column(await dissect(plugin, capture, ["l4.message"]), "l4.message")).toEqual([]);
    expect(column(await dissect(plugin, capture, ["l4.message"], { "l4.tcp_ports": "51111" }), "l4.message")).toEqual([
      "StateQuery",
    ]);
  });

  test.each(["four-players", "lossy", "stalled"])("marks as many resends in %s as podwire counts", async (file) => {
    const frames = await dissect(plugin, sample(`netchan/${file}`), ["netchan.resend_of"]);
    const connections = ofKind(decode(sample(`netchan/${file}`)).events, "connection");
    expect(column(frames, "netchan.resend_of")).toHaveLength(
      connections.reduce((sum, { sent, received }) => sum + (sent?.resends ?? 0) + (received?.resends ?? 0), 0),
    );
  });

  test.each([
    { socket: 0x4567, port: 51111 },
    { plain: true, port: 51111 },
  ])("finds Thor after a handshake on %j", async (options) => {
    const match = new Match(options);
    const frames = await run(
      [...match.open(), ...match.data(HOST, 0, reliable(0, chat("hi"))).slice(0, 1)],
      "thor.text",
    );
    expect(column(frames, "thor.text")).toEqual(["hi"]);
  });

  test("reads raw 802.3", async () => {
    const match = new Match();
    const packets = [...match.open(), ...match.data(HOST, 0, reliable(0, chat("hi"))).slice(0, 1)].map((frame) =>
      frame.subarray(42),
    );
    expect(
      column(
        await run(
          packets.map((packet) => ethernet(packet.length, packet, { padTo: 60 })),
          "thor.text",
        ),
        "thor.text",
      ),
    ).toEqual(["hi"]);
  });

  test("gives expert info for malformed and sliced packets", async () => {
    const match = new Match({ plain: true });
    const state = unreliable(gameState(7));
    const faults = [
      ...match.data(HOST, 0, state.subarray(0, 12)),
      ...match.data(HOST, 0, unreliable(gameState(8).subarray(0, 12))),
      ...match.raw(HOST, netchanPacket(match.ids[CLIENT], 77)),
    ];
    const [whole] = match.data(HOST, 0, state);
    const cuts = Array.from({ length: whole.length - 42 }, (_, n) => sliced(whole, 42 + n));
    const frames = await run(
      [...match.open(), ...faults, ...cuts],
      "netchan.expert.malformed",
      "thor.expert.malformed",
      "thor.expert.sliced",
    );
    expect([framesWith(frames, "netchan.expert.malformed"), framesWith(frames, "thor.expert.malformed")]).toEqual([
      [4, 6],
      [5],
    ]);
    expect(framesWith(frames, "thor.expert.sliced")).toContain(frames.length);
  });
});

describe.skipIf(!hasTshark)("tshark", () => {
  test("saves eggs, and a second run adds nothing", () => {
    const folder = scratch();
    for (const _ of [1, 2]) runTshark(plugin, sample("l4/mission"), ["-o", `l4.egg_folder:${folder}`]);
    expect(readdirSync(folder)).toEqual(["200.0.0.113_frame38.egg"]);
    expect(readFileSync(join(folder, "200.0.0.113_frame38.egg"))).toEqual(readFileSync("captures/l4/eggs/cavern.egg"));
  });

  test("filters on value names and bits, and takes Decode As", () => {
    const count = (file: string, filter: string) =>
      runTshark(plugin, sample(file), ["-Y", filter]).split("\n").length - 1;
    expect(count("l4/mission", 'l4.application == "BattleTech" && l4.messageFlags.reliable == 1')).toBe(6);
    expect(count("netchan/two-players-client", "thor.player == 1 && ipx")).toBe(3);
    const wire = new Wire({ podPort: 51111, consolePort: 52222 });
    expect(
      runTshark(plugin, pcapngFile([...wire.open(), ...wire.send(CONSOLE, query(), 10)]), ["-d", "tcp.port==51111,l4"]),
    ).toContain("StateQuery host=1");
  });

  test("a second plugin steps back, and says so if its schemas differ", () => {
    const withSecond = (second) => {
      const scripts = [plugin, second].flatMap((text) => ["-X", `lua_script:${scratchFile("podwire.lua", text)}`]);
      return spawnSync("tshark", ["-r", "captures/l4/mission.pcapng", ...scripts], { encoding: "utf8" }).stderr;
    };
    expect(withSecond(plugin)).not.toContain("podwire");
    expect(withSecond(generatePlugin(builtInProtocols(), ["l4"]))).toContain("a plugin with other schemas is loaded");
  });

  test("resent segments change nothing when sequence analysis is off", () => {
    const words = ["-o", "tcp.analyze_sequence_numbers:FALSE", "-T", "fields", "-e", "l4.egg.size"];
    expect(runTshark(plugin, sample("l4/cooked"), words).trim()).toBe("7514");
  });
});

test("the committed plugin is current", () => {
  expect(readFileSync("wireshark/podwire.lua", "utf8") === plugin, "run: npm run generate").toBe(true);
});

test.skipIf(!hasProgram("luacheck"))("each choice of protocols passes luacheck", () => {
  for (const names of [[], ["l4"], ["ipx"], ["thor"]]) {
    const { stdout, status } = spawnSync(
      "luacheck",
      [scratchFile("podwire.lua", generatePlugin(builtInProtocols(), names))],
      { encoding: "utf8" },
    );
    expect(status, stdout).toBe(0);
  }
});

test("a name with two types is refused", () => {
  const messages = (["u8", "text"] as const).map((type) => ({
    name: `M${type}`,
    fields: [{ name: "x", type, size: type === "text" ? 2 : undefined }],
  }));
  expect(() => generatePlugin([resolveProtocol({ name: "p", endian: "big", on: { udp: [9] }, messages })])).toThrow(
    "p.x is u8 in Mu8 and text in Mtext",
  );
});
