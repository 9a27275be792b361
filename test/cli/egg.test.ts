import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { podwire, scratch, scratchFile } from "../support/cli.js";

const MISSION = "captures/l4/mission.pcapng";
const CAVERN = "captures/l4/eggs/cavern.egg";
const cavern = readFileSync(CAVERN, "latin1");
const eggFile = (text: string) => scratchFile("edited.egg", Buffer.from(text, "latin1"));

describe("names", () => {
  const ini =
    "[NetworkEndpoint::Cockpit::Zoë]\r\ndefaultPort=1501\r\nnetmask=255.255.255.0\r\nanyKey = 200.0.0.113 ; left\r\n";

  test("come from the base roster in text, and never in JSON", () => {
    expect(podwire(["decode", MISSION]).lines[1]).toMatch(/console +> Puck +StateQuery/);
    expect(podwire(["decode", MISSION, "--format", "json"]).stdout).not.toContain("Puck");
  });

  test.each([
    ["Mac Roman with CR", Buffer.from(ini.replace("ë", "\x91").replaceAll("\n", ""), "latin1")],
    ["UTF-8 with a mark", Buffer.from(`\ufeff${ini}`)],
    ["UTF-16", Buffer.from(`\ufeff${ini}`, "utf16le")],
  ])("come from a Console.ini in %s", (_, content) => {
    expect(podwire(["decode", MISSION, "--roster", scratchFile("Console.ini", content)]).lines[1]).toMatch(
      /console +> Zoë +StateQuery/,
    );
  });

  test("a roster that was saved as UTF-8 says so, and keeps its names", () => {
    expect(podwire(["decode", MISSION, "--roster", scratchFile("Console.ini", ini)])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Zoë"),
      stderr: expect.stringContaining("saved as UTF-8, but the console and the pods read Mac Roman"),
    });
  });

  test("a file without pods is refused", () => {
    const run = podwire(["decode", MISSION, "--roster", scratchFile("Console.ini", "[other]\nx=1")]);
    expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("no [NetworkEndpoint") });
  });
});

describe("egg", () => {
  test("show has the pilots in a table, and folds bulk", () => {
    const { stdout, lines } = podwire(["egg", "show", "captures/l4/eggs/one-chunk.egg"]);
    expect(stdout).toMatch(/Puck +200\.0\.0\.113 +Renée +madcat/);
    expect(podwire(["egg", "show", CAVERN]).stdout).toMatch(/\[Filler::Badge] folded/);
    expect(lines).toContain("  map          cavern");
  });

  test("JSON keeps order and repeated keys, whatever the line ends", () => {
    for (const end of ["\r", "\n", "\r\n", "\0"]) {
      const [{ sections }] = podwire([
        "egg",
        "show",
        eggFile(["[b::c]", "k=1", "j=a=b", "k=2", "[a.1]", "junk"].join(end)),
        "--format",
        "json",
      ]).json();
      expect(sections).toMatchObject([
        {
          name: "b::c",
          entries: [
            { key: "k", value: "1" },
            { key: "j", value: "a=b" },
            { key: "k", value: "2" },
          ],
        },
        { name: "a.1", entries: [{ text: "junk" }] },
      ]);
    }
  });

  test.each([
    ["nothing", cavern, 0, "identical"],
    [
      "line ends",
      cavern.replaceAll("\r\n", "\r"),
      1,
      "differ only in bytes: the first has CRLF line ends, and the second CR",
    ],
    ["a value", cavern.replace("night", "day"), 1, "[mission]\n  - time=night\n  + time=day\n"],
    [
      "a repeated key",
      cavern.replace("[pilots]", "[pilots]\r\npilot=200.0.0.11"),
      1,
      "[pilots]\n  + pilot=200.0.0.11\n",
    ],
    [
      "order",
      cavern.replace("time=night\r\nweather=clear", "weather=clear\r\ntime=night"),
      1,
      "the order of its keys differs",
    ],
  ])("diff tells of %s", (_, text, status, words) => {
    expect(podwire(["egg", "diff", CAVERN, eggFile(text)])).toMatchObject({
      status,
      stdout: expect.stringContaining(words),
    });
  });

  test("set writes a new egg, and never replaces one", () => {
    const [original, edited] = [eggFile(cavern), join(scratch(), "new.egg")];
    const words = [
      "egg",
      "set",
      original,
      "200.0.0.11.name=Zoë",
      "--add-pilot",
      "200.0.0.11",
      "--remove",
      "Filler::Badge",
    ];
    expect(podwire([...words, "--remove-pilot", "200.0.0.113", "-o", edited]).status).toBe(0);
    expect(readFileSync(edited, "latin1")).toBe(
      cavern.split("[Filler")[0].replaceAll("200.0.0.113", "200.0.0.11").replace("pilot1", "Zo\x91"),
    );
    expect(podwire([...words, "-o", original]).status).toBe(2);
    expect(readFileSync(original, "latin1")).toBe(cavern);
  });

  test("check names an egg that PowerShell saved", () => {
    expect(podwire(["egg", "check", scratchFile("a.egg", Buffer.from(`\ufeff${cavern}`, "utf16le"))])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^error egg-encoding\n.*saved as UTF-16.*\n.*--mac-roman/),
    });
  });

  test("a capture is not taken for an egg", () => {
    expect(podwire(["egg", "show", MISSION])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("podwire extract"),
    });
  });
});
