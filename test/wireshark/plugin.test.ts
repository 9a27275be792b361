import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { builtInProtocols } from "../../src/dissectors/protocols.js";
import { resolveProtocol } from "../../src/schema/resolve.js";
import type { FieldSchema } from "../../src/schema/types.js";
import { clashesOf, takenNames } from "../../wireshark-lua-gen/clashes.js";
import { generatePlugin } from "../../wireshark-lua-gen/generate.js";
import { IS_FULL_RUN } from "../support/cases.js";
import { scratch, scratchFile } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { CONSOLE, query, Wire } from "../support/l4.js";
import { udpFrame } from "../support/packets.js";
import { hasProgram } from "../support/programs.js";
import { column, hasTshark, runTshark, WIRESHARKS } from "../support/wireshark.js";

const plugin = generatePlugin(builtInProtocols());
const sample = (name: string) => readFileSync(`captures/${name}.pcapng`);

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

test.skipIf(!hasProgram("luacheck"))("the plugin passes luacheck, with all protocols or few", () => {
  for (const names of [IS_FULL_RUN ? [] : ["l4"], ["ipx"]]) {
    const { stdout, status } = spawnSync(
      "luacheck",
      [scratchFile("podwire.lua", generatePlugin(builtInProtocols(), names))],
      { encoding: "utf8" },
    );
    expect(status, stdout).toBe(0);
  }
});

describe("names", () => {
  const protocolOf = (name: string, port: number, ...fields: FieldSchema[]) =>
    resolveProtocol({
      name,
      endian: "big",
      on: { udp: [port] },
      header: [{ name: "op", type: "u8" }],
      messages: fields.map((field, op) => ({ name: `M${op}`, match: { op }, fields: [field] })),
    });
  const x: FieldSchema = { name: "x", type: "u8" };
  // One of Wireshark's protocols, a word of its filters, a page of its preferences, and a name that is too short.
  const taken = ["quake", "and", "gui", "q"].map((name, n) => protocolOf(name, 51000 + n, x));
  const mixed = protocolOf("mixed", 51010, x, { name: "x", type: "text", size: 1 }, { name: "message", type: "u8" });

  test.each(WIRESHARKS.slice(0, 2))("that %s cannot take as they are get another spelling", async (_, dissect) => {
    const frames = [
      ...taken.map((_, n) => udpFrame({ destinationPort: 51000 + n, payload: [0, n] })),
      ...[0, 1, 2].map((op) => udpFrame({ destinationPort: 51010, payload: [op, 65] })),
    ];
    const names = [...taken.map(({ name }) => `podwire_${name}.x`), "mixed.x", "mixed.x_text", "mixed.message_number"];
    const shown = await dissect(generatePlugin([...taken, mixed]), pcapngFile(frames), names);
    expect(names.map((name) => column(shown, name).join())).toEqual(["0", "1", "2", "3", "65", "A", "65"]);
  });

  test.skipIf(!hasTshark)("are told to the user, and no shipped one is among them", () => {
    expect(clashesOf([taken[0], mixed, ...builtInProtocols()], takenNames())).toEqual([
      expect.stringContaining("taken the name quake, so the plugin uses podwire_quake"),
      expect.stringContaining("x is called mixed.x_text"),
      expect.stringContaining("message is called mixed.message_number"),
    ]);
  });
});
