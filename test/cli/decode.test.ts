import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { podwire, scratch, scratchFile, start } from "../support/cli.js";
import { PcapngBlocks, pcapFile, pcapngFile } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, query, Wire } from "../support/l4.js";
import { concat } from "../support/packets.js";

const MISSION = "captures/l4/mission.pcapng";
const mission = readFileSync(MISSION);

test("JSON lines have the documented shape", () => {
  const { lines, status, stderr } = podwire(["decode", MISSION, "--format", "json", "--frames"]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(lines).toContain(
    '{"kind":"message","frame":6,"time":"2027-01-02T16:30:37.379444746Z","src":"200.0.0.1:60824","dst":"200.0.0.113:1501","protocol":"l4","message":"StateQuery","fields":{"clientID":4,"gameID":0,"fromHost":1,"timeStamp":25860,"messageLength":16,"messageID":3,"messageFlags":0,"requestingHost":1}}',
  );
  expect(
    lines.filter((line) =>
      /^{"kind":"frame","frame":\d+,"time":"[^"]{30}","capturedLength":\d+,"wireLength":\d+}$/.test(line),
    ),
  ).toHaveLength(55);
});

test("a file without times gives null", () => {
  const blocks = new PcapngBlocks();
  const input = concat(blocks.section(), blocks.interface(), blocks.simple(new Wire().segment(CONSOLE, query())));
  expect(
    podwire(["decode", "-", "--format", "json"], { input })
      .json()
      .map(({ time }) => time),
  ).toEqual([null, null]);
});

test("the timeline is aligned, and coloured only when asked", () => {
  const { lines, stdout } = podwire(["decode", "captures/l4/ten-pods.pcapng"]);
  expect(new Set(lines.map((line) => line.search(/ (opened|closed|State|Receive|Unknown|egg )/))).size).toBe(1);
  expect(stdout).not.toContain("\x1b");
  expect(podwire(["decode", MISSION], { env: { FORCE_COLOR: "1" } }).stdout).toContain("\x1b[");
  expect(podwire(["decode", MISSION], { env: { FORCE_COLOR: "1", NO_COLOR: "1" } }).stdout).not.toContain("\x1b");
});

test("-V shows the fields and -x the bytes", () => {
  const { stdout } = podwire(["decode", MISSION, "-V", "-x"]);
  expect(stdout).toContain("    clientID: 4 (Application)\n");
  expect(stdout).toContain("    messageFlags: 1 (reliable)\n");
  expect(stdout).toContain("    0010  10 00 00 00 03 00 00 00 00 00 00 00 01 00 00 00  ................\n");
});

test("CSV has a header and a row per event", () => {
  const { lines } = podwire(["decode", MISSION, "--format", "csv"]);
  expect(lines[0]).toBe("kind,frame,time,src,dst,protocol,message,summary");
  expect(lines[2]).toBe(
    "message,6,2027-01-02T16:30:37.379444746Z,200.0.0.1:60824,200.0.0.113:1501,l4,StateQuery,host=1",
  );
  expect(lines).toHaveLength(1 + podwire(["decode", MISSION]).lines.length);
});

test("text from a capture cannot drive the terminal", () => {
  const wire = new Wire();
  const input = pcapngFile([...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(200, 1, "\x1b[2Jx\x07")))]);
  expect(podwire(["decode", "-"], { input }).stdout).toContain("map=\\x1b[2Jx\\x07 ");
});

test("gzip, standard input and -o give the same timeline", () => {
  const plain = podwire(["decode", MISSION]).stdout;
  expect(podwire(["decode", "-"], { input: gzipSync(mission) }).stdout).toBe(plain);
  const path = join(scratch(), "out.txt");
  expect(podwire(["decode", MISSION, "-o", path]).stdout).toBe("");
  expect(readFileSync(path, "utf8")).toBe(plain);
});

test("an egg may span the files of a ring buffer, named by a wildcard", () => {
  const wire = new Wire();
  const frames = [...wire.open(), ...wire.send(CONSOLE, eggChunks(makeEgg(5000)), 700)];
  const first = scratchFile("ring_00001.pcapng", pcapngFile(frames.slice(0, 6)));
  writeFileSync(join(dirname(first), "ring_00002.pcapng"), pcapFile(frames.slice(6)));
  const rows = podwire(["decode", join(dirname(first), "ring_*.pcapng"), "--format", "json"]).json();
  expect(rows.at(-1)).toMatchObject({ kind: "transfer", frame: frames.length, complete: true, size: 5000 });
});

test.each([
  ["empty", new Uint8Array(0), /empty/],
  ["foreign", Buffer.from("[mission]\nmap=cavern\nand so on, at length"), /not a pcap/],
  ["UTF-16", Buffer.from(`\ufeff${mission.toString("latin1")}`, "utf16le"), /UTF-16/],
  ["missing", undefined, /no such file/],
])("a file that is %s gets one line and status 2, and -o is left alone", (_, content, cause) => {
  const kept = scratchFile("kept.txt", "earlier work");
  const { status, stdout, stderr } = podwire([
    "decode",
    content ? scratchFile("cap", content) : "nowhere",
    "--format",
    "csv",
    "-o",
    kept,
  ]);
  expect({ status, stdout, kept: readFileSync(kept, "utf8") }).toEqual({ status: 2, stdout: "", kept: "earlier work" });
  expect(stderr).toMatch(cause);
  expect(stderr.trimEnd()).not.toContain("\n");
});

test("a cut file yields all before the cut, names the offset and exits 1", () => {
  const { status, stdout, stderr } = podwire(["decode", "captures/l4/killed.pcapng"]);
  expect(status).toBe(1);
  expect(stdout).toContain("egg complete");
  expect(stderr).toContain("byte 12220");
});

test("-o never overwrites a capture", () => {
  const path = scratchFile("cap.pcapng", mission);
  expect(podwire(["decode", MISSION, "-o", path])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("is a capture"),
  });
  expect(readFileSync(path)).toEqual(mission);
});

test.each([[[]], [["decod"]], [["decode"]], [["decode", MISSION, "--format", "xml"]], [["decode", MISSION, "--nope"]]])(
  "wrong usage %j gets one line and status 2",
  (words) => {
    expect(podwire(words)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(/^podwire: [^\n]+\n$/),
    });
  },
);

test("a reader that leaves ends the run quietly", async () => {
  const wire = new Wire();
  const run = start([
    "decode",
    scratchFile("long.pcap", pcapFile(Array.from({ length: 5000 }, () => wire.poll()).flat())),
    "--format",
    "json",
  ]);
  run.child.stdout.once("data", () => run.child.stdout.destroy());
  expect([await run.exited, run.stderr]).toEqual([0, ""]);
});
