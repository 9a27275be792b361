import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { podwire, scratchFile } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { chat, HOST, Match, reliable } from "../support/netchan.js";

const MISSION = "captures/l4/mission.pcapng";
const CAVERN = "captures/l4/eggs/cavern.egg";
const cavern = readFileSync(CAVERN, "latin1");
const eggFile = (text: string) => scratchFile("edited.egg", Buffer.from(text, "latin1"));

test("check explains a fault and exits 1, and passes a healthy capture", () => {
  expect(podwire(["check", "captures/l4/pod-crash.pcapng"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/error pod-lost-after-egg +frame 37\n +Puck .*\n +Try: /),
  });
  expect(podwire(["check", MISSION])).toMatchObject({ status: 0, stdout: "No problems found.\n" });
});

test("summary fits one screen, and has a JSON form", () => {
  for (const path of ["l4/ten-pods", "netchan/four-players"]) {
    const { lines } = podwire(["summary", `captures/${path}.pcapng`]);
    expect(lines.length).toBeLessThan(24);
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(120);
  }
  const summary = (path: string) => podwire(["summary", path, "--format", "json"]).json()[0];
  expect(summary(MISSION)).toMatchObject({
    pods: [
      {
        name: "Puck",
        changes: [
          { state: 1, frame: 8 },
          { state: 2, frame: 43 },
        ],
      },
    ],
    missions: [
      {
        map: "cavern",
        pilots: [{ name: "pilot1", vehicle: "madcat" }],
        deliveries: [{ seconds: expect.closeTo(0.0716, 3) }],
      },
    ],
  });
  expect(summary("captures/netchan/lossy.pcapng").matches).toMatchObject([
    { players: 2, resends: 19, tickHertz: expect.closeTo(6.05, 1) },
  ]);
});

test("-e picks columns in each format, and keeps a formula from running", () => {
  const columns = (...more: string[]) =>
    podwire([
      "decode",
      "captures/netchan/four-players.pcapng",
      "-Y",
      'thor.text contains "=1"',
      "-e",
      "thor.message",
      "-e",
      "thor.text",
      ...more,
    ]);
  expect(columns().lines[0]).toBe('Chat\t=1+1 <b>"hi"</b> 1');
  expect(columns("--format", "csv").lines.slice(0, 2)).toEqual([
    "thor.message,thor.text",
    `Chat,"'=1+1 <b>""hi""</b> 1"`,
  ]);
  expect(columns("--format", "json").json()[0].fields).toEqual({
    "thor.message": "Chat",
    "thor.text": '=1+1 <b>"hi"</b> 1',
  });
});

test("-d forces a protocol where the capture misses the handshake", () => {
  const input = pcapngFile(new Match({ socket: 0x4567 }).data(HOST, 0, reliable(9, chat("late"))));
  expect(podwire(["decode", "-"], { input }).stdout).not.toContain("Chat");
  expect(podwire(["decode", "-", "-d", "ipx.socket==0x4567,netchan"], { input }).stdout).toContain('"late"');
  expect(podwire(["decode", "-", "-d", "tcp.port==1,thor"], { input }).status).toBe(2);
});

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

  test("an ambiguous or empty roster is refused", () => {
    const refusal = (text: string) => podwire(["decode", MISSION, "--roster", scratchFile("Console.ini", text)]).stderr;
    expect(refusal(`${ini}gateway=200.0.0.254`)).toMatch(/line 1: .* several addresses/);
    expect(refusal("[other]\nx=1")).toContain("no [NetworkEndpoint");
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

  test("a capture is not taken for an egg", () => {
    expect(podwire(["egg", "show", MISSION])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("podwire extract"),
    });
  });
});
