import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decode as decodePng } from "fast-png";
import { expect, test } from "vitest";
import { podwire, scratch } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { Wire } from "../support/l4.js";

const MATCH = "captures/netchan/four-players.pcapng";

test("extract saves a map and its picture for each client", () => {
  const folder = scratch();
  expect(podwire(["extract", MATCH, "-o", folder]).status).toBe(0);
  const read = (suffix: string) =>
    readdirSync(folder)
      .filter((name) => name.endsWith(suffix))
      .map((name) => readFileSync(join(folder, name)));
  const map = readFileSync("captures/netchan/maps/1e32d5ba.map");
  expect(read(".map")).toEqual([map, map, map]);
  const pictures = read(".png").map((png) => decodePng(png));
  expect(pictures.map(({ width, height }) => [width, height])).toEqual(new Array(3).fill([768, 512]));
  expect(map.map((_, n) => pictures[0].data[8 * 768 * Math.floor(n / 96) + 8 * (n % 96)])).toEqual(map);
});

test("a cut map is only a .partial", () => {
  const folder = scratch();
  expect(podwire(["extract", "captures/netchan/map-cut.pcapng", "-o", folder]).status).toBe(1);
  expect(readdirSync(folder)).toEqual([expect.stringMatching(/map_missing_2560-6143\.partial$/)]);
});

test("chat and directions are readable, and piped text keeps every message", () => {
  const { stdout, lines } = podwire(["decode", MATCH]);
  expect(stdout).toContain(': "=1+1 <b>"hi"</b> 1"');
  expect(stdout).toMatch(/Input +move=(north|south|east|west)\w* fire=none/);
  expect(lines.filter((line) => / Input /.test(line))).toHaveLength(354);
  expect(podwire(["decode", MATCH, "--format", "csv"]).stdout).toMatch(/,Chat,"player \d: ""=1\+1/);
});

test("folding accounts for every message, and shows each change of state", () => {
  const inputs = podwire(["decode", MATCH, "--fold"]).lines.filter((line) => / Input /.test(line));
  expect(inputs.length).toBeLessThan(60);
  expect(inputs.reduce((sum, line) => sum + Number(/ x(\d+) more/.exec(line)?.[1] ?? 1), 0)).toBe(354);

  const wire = new Wire();
  const input = pcapngFile([...wire.open(), ...[1, 1, 1, 1, 2, 2, 2, 1].flatMap((state) => wire.poll(state))]);
  const responses = podwire(["decode", "-", "--fold"], { input }).lines.flatMap(
    (line) => /StateResponse.*?(state=\w+|x\d+)/.exec(line)?.[1] ?? [],
  );
  expect(responses).toEqual(["state=waiting", "x3", "state=2", "x2", "state=waiting"]);
});
