import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Ini } from "../../src/analysis/ini.js";
import { checkEgg } from "../../src/dissectors/l4/egg/check.js";
import { diffEggs } from "../../src/dissectors/l4/egg/diff.js";
import { EggEditor, toMacRoman } from "../../src/dissectors/l4/egg/edit.js";
import { readMission } from "../../src/dissectors/l4/egg/mission.js";
import { foreignEncodingOf, iniOf } from "../../src/dissectors/l4/mac-text.js";
import { readPods } from "../../src/dissectors/l4/roster.js";
import { caseCount } from "../support/cases.js";

const bytesOf = (text: string) => Buffer.from(text, "latin1");
const ini = (text: string) => new Ini(bytesOf(text), "macroman");
const cavern = readFileSync("captures/l4/eggs/cavern.egg", "latin1");
const renee = cavern.replace("pilot1", "Renée");

function edit(text: string, change: (editor: EggEditor) => void) {
  const editor = new EggEditor(ini(text));
  change(editor);
  return Buffer.from(editor.bytes).toString("latin1");
}

describe("editing", () => {
  const set = (path: string, value: string) => (editor: EggEditor) => editor.set(editor.pathOf(path), value);
  const remove = (path: string, value?: string) => (editor: EggEditor) => editor.remove(editor.pathOf(path), value);

  test.each([
    ["keeps spaces and case", "[A]\r Key = 1 \rb=2\r", set("a.key", "x=y"), "[A]\r Key = x=y \rb=2\r"],
    ["writes Mac Roman", "[a]\nk=1", set("a.k", "é"), "[a]\nk=\x8e"],
    ["adds a key before blank lines", "[a]\0k=1\0\0[b]\0", set("a.j", "2"), "[a]\0k=1\0j=2\0\0[b]\0"],
    ["keeps a final NUL last", "[a]\r\nk=1\0", set("b.j", "2"), "[a]\r\nk=1\r\n[b]\r\nj=2\0"],
    ["finds a section with dots", "[1.2]\nx.y=1\n", set("1.2.x.y", "2"), "[1.2]\nx.y=2\n"],
    ["leaves comments alone", "[a]\n//k=1\n;k=2\n", set("a.k", "3"), "[a]\n//k=1\n;k=2\nk=3\n"],
    ["removes every line of a key", "[a]\nk=1\nk=2\nj=0\nk=3", remove("a.k"), "[a]\nj=0"],
    ["removes one value", "[a]\nk=1\nk=2\n[b]\nk=2\n", remove("a.k", "2"), "[a]\nk=1\n[b]\nk=2\n"],
    ["tells long values apart", `[a]\nk=${"x".repeat(300)}1\nk=2`, remove("a.k", `${"x".repeat(300)}1`), "[a]\nk=2"],
  ])("%s", (_, before, change, after) => {
    expect(edit(before, change)).toBe(after);
  });

  test.each([
    [set("a.k", "3"), "more than once"],
    [set("a.j", "1\n[b]"), "holds a line end"],
    [set("a.j", "日"), 'Mac Roman has no character "日"'],
    [set("map", "x"), "is not SECTION.KEY"],
    [remove("a.j"), "the egg has no j in [a]"],
    [(editor: EggEditor) => editor.removePilot("10.0.0.1"), "is not a pilot"],
  ])("refusal %#", (change, words) => {
    expect(() => edit("[a]\nk=1\nk=2\n", change)).toThrow(words);
  });

  test.each(["\r\n", "\r", "\n", "\0"])("a pilot is added whole and removed without a trace, with %j", (end) => {
    const before = cavern.replaceAll("\r\n", end);
    const added = edit(before, (editor) => editor.addPilot("200.0.0.11"));
    const { pilots } = readMission(bytesOf(added));
    expect(pilots.map(({ address }) => address)).toEqual(["200.0.0.113", "200.0.0.11"]);
    expect(pilots[1].settings).toEqual(pilots[0].settings);
    expect(checkEgg(bytesOf(added))).toEqual([]);
    expect(edit(added, (editor) => editor.removePilot("200.0.0.11"))).toBe(before);
  });

  test("a key that is added shows as the only difference, and its removal gives the same bytes again", () => {
    const line = fc.constantFrom("[a]", "[b]", "k=1", " j = 2 ", "", "// k=3", "junk");
    const ends = fc.constantFrom("\r\n", "\r", "\n", "\0");
    const property = fc.property(fc.array(line), ends, fc.constantFrom("", "\0"), (lines, end, last) => {
      const before = ["[a]", "x=0", ...lines].join(end) + last;
      const after = edit(before, set("a.new", "5"));
      expect(diffEggs(ini(before), ini(after))).toEqual([{ section: "a", key: "new", change: "added", after: "5" }]);
      expect(edit(after, remove("a.new"))).toBe(before);
    });
    fc.assert(property, { seed: 1, numRuns: caseCount(300) });
  });
});

describe("checking", () => {
  const found = (bytes: Uint8Array) => checkEgg(bytes).map(({ code, line }) => [code, line].join(" ").trim());
  const SAVED = [
    ["UTF-8", Buffer.from(renee)],
    ["UTF-8", Buffer.from(`\ufeff${renee}`)],
    ["UTF-16", Buffer.from(`\ufeff${renee}`, "utf16le")],
    ["UTF-16", Buffer.from(renee, "utf16le")],
    ["UTF-16", Buffer.from(`\ufeff${renee}`, "utf16le").swap16()],
  ] as const;

  test.each(readdirSync("captures/l4/eggs"))("%s has no problem", (name) => {
    expect(found(readFileSync(`captures/l4/eggs/${name}`))).toEqual([]);
  });

  test.each(SAVED)("an egg saved as %s is an error, and can be converted", (name, bytes) => {
    expect(checkEgg(bytes)).toMatchObject([{ severity: "error", text: expect.stringContaining(`saved as ${name},`) }]);
    const converted = toMacRoman(iniOf(bytes, foreignEncodingOf(bytes)));
    expect(Buffer.from(converted).toString("latin1")).toBe(renee.replace("é", "\x8e"));
  });

  test.each([
    ["[200.0.0.113]", "[200.0.0.114]", ["egg-pilot-without-section 10", "egg-pilot-not-listed 11"]],
    ["[mission]", "[misson]", ["egg-no-mission"]],
    ["pilot=200", "//pilot=200", ["egg-no-pilots", "egg-pilot-not-listed 11"]],
    [/200\.0\.0\.113/g, "Puck", ["egg-pilot-address 10"]],
    ["length=120", "length=2 min", ["egg-value 8"]],
    ["time=night", "time=night\r\nTIME=day", ["egg-repeated 6"]],
    ["map=cavern", "map cavern", ["egg-missing-key 1", "egg-stray-line 3"]],
    ["night\r\n", "night\n", ["egg-line-ends 5"]],
    ["pilot1", "Ren\xe9e", ["egg-value 12"]],
    ["pilot1", "l\xd5\x8ecole", []],
    [/$/, "\0", []],
  ])("with %s as %j", (from, to, problems) => {
    expect(found(bytesOf(cavern.replace(from, to)))).toEqual(problems);
  });
});

describe("a large egg", () => {
  const rows = Array.from({ length: 20_000 }, (_, n) => `rows=${n}\n`).join("");

  test("is compared line by line, however far apart its changes are", () => {
    expect(diffEggs(ini(`[b]\n${rows}rows=x\n`), ini(`[b]\nrows=y\n${rows}`))).toEqual([
      { section: "b", key: "rows", change: "changed", before: "x", after: "y" },
    ]);
  });

  test("that differs everywhere is refused", () => {
    expect(() => diffEggs(ini(`[b]\n${rows}`), ini(`[b]\n${rows.replaceAll("=", "=x")}`))).toThrow("10,000");
  });

  test("gives the first settings of a pilot whose section is bulky", () => {
    const { pilots, covered } = readMission(bytesOf(`[pilots]\npilot=a\n[a]\nname=Zoe\n${rows}`));
    expect([pilots[0].settings[0], pilots[0].settings.length, [...covered]]).toEqual([["name", "Zoe"], 100, [1]]);
  });
});

describe("a roster", () => {
  const pods = (...sections: string[]) =>
    readPods(ini(sections.map((lines, n) => `[NetworkEndpoint::Cockpit::P${n}] // [${n}]\n${lines}\n`).join("")));

  test.each([
    ["a comment", ["//ip=10.0.0.9\nip=10.0.0.2 // was 10.0.0.8"]],
    ["a gateway", ["gateway=10.0.0.254\nip=10.0.0.2\nmask=255.0.0.0"]],
    ["an address that other sections share", ["x=10.0.0.1\ny=10.0.0.2", "x=10.0.0.1\ny=10.0.0.3"]],
    ["a key that the others lack", ["old=10.0.0.9\ny=10.0.0.2", "y=10.0.0.3"]],
  ])("finds a pod's own address beside %s", (_, sections) => {
    expect(pods(...sections)[0]).toMatchObject({ name: "P0", host: "10.0.0.2", doubt: undefined });
  });

  test("says which address it took where nothing decides", () => {
    expect(pods("a=10.0.0.2\nb=10.0.0.3\ndefaultPort=1501\nhostType=2")).toEqual([
      { name: "P0", host: "10.0.0.2", port: 1501, hostType: 2, doubt: expect.stringContaining("10.0.0.2, 10.0.0.3") },
    ]);
  });
});
