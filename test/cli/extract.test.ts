import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { podwire, scratch, scratchFile, start } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { CONSOLE, eggChunks, makeEgg, POD, Wire } from "../support/l4.js";

const MISSION = "captures/l4/mission.pcapng";
const cavern = readFileSync("captures/l4/eggs/cavern.egg");

test("lists an egg, and with -o saves it exactly", () => {
  expect(podwire(["extract", MISSION]).stdout).toMatch(
    /^frame 38 .*200\.0\.0\.113.* 7514 bytes .*map=cavern scenario=freeforall .*sha256=499a52/,
  );
  const folder = join(scratch(), "new", "eggs");
  expect(podwire(["extract", MISSION, "-o", folder]).status).toBe(0);
  expect(readdirSync(folder)).toEqual(["20270102-163043_200.0.0.113_cavern_freeforall_frame38.egg"]);
  expect(readFileSync(join(folder, readdirSync(folder)[0]))).toEqual(cavern);
});

test("a second run adds nothing, and other content is never overwritten", () => {
  const folder = scratch();
  const extract = () => podwire(["extract", MISSION, "-o", folder, "--format", "json"]).json()[0].files[0];
  const path = extract();
  expect(extract()).toBe(path);
  writeFileSync(path, "edited by the user");
  expect(readFileSync(extract())).toEqual(cavern);
  expect(readFileSync(path, "utf8")).toBe("edited by the user");
  expect(readdirSync(folder)).toHaveLength(2);
});

test("an incomplete egg becomes .partial, with its bytes in place and its holes named", () => {
  const folder = scratch();
  const { status, stdout } = podwire(["extract", "captures/l4/dropped-segment.pcapng", "-o", folder]);
  expect(status).toBe(1);
  expect(stdout).toContain("missing: 2560-3999");
  const [partial] = readdirSync(folder).filter((name) => name.endsWith(".partial"));
  expect(readFileSync(join(folder, partial))).toEqual(Buffer.from(cavern).fill(0, 2560, 4000));
});

test("names are safe whatever the egg says, and each delivery has its own file", () => {
  const wire = new Wire({ console: "2001:db8::1", pod: "2001:db8::2" });
  const chunks = eggChunks(makeEgg(90, 1, '../..\\CON:*?"<>|\x8e '));
  const folder = scratch();
  podwire(["extract", "-", "-o", folder], {
    input: pcapngFile([...wire.open(), ...wire.send(CONSOLE, [...chunks, ...chunks], 3000)]),
  });
  expect(readdirSync(folder).sort()).toEqual([
    expect.stringMatching(/^[\w-]+_CON-e_freeforall_frame4\.2\.egg$/),
    expect.stringMatching(/^[\w-]+_CON-e_freeforall_frame4\.egg$/),
  ]);
});

test("--streams saves any TCP, and leaves out what is missing", () => {
  const wire = new Wire({ podPort: 80 });
  const frames = [...wire.open(), ...wire.send(CONSOLE, Buffer.from("aaabbbccc"), 3).filter((_, n) => n !== 1)];
  const run = podwire(["extract", "-", "-o", scratch(), "--streams", "--format", "json"], {
    input: pcapngFile(frames),
  });
  expect(run.status).toBe(1);
  expect(run.json()).toMatchObject([{ complete: false, gaps: [{ offset: 3, size: 3 }] }]);
  expect(readFileSync(run.json()[0].files[0], "utf8")).toBe("aaaccc");
});

test("--streams saves the copy that the receiver took, and names what is in doubt", () => {
  const wire = new Wire({ podPort: 80, isReal: true });
  const text = (words: string, place: number) => wire.segment(CONSOLE, Buffer.from(words), undefined, place);
  const start = [...wire.open(), ...wire.send(CONSOLE, new Uint8Array(49_150).fill(46)), wire.segment(POD)];
  const [place] = wire.sequences;
  const refusals = [text("wrong", place), wire.segment(POD), wire.segment(POD), text("right", place)];
  const input = pcapngFile([...start, ...refusals, text(" one", place + 5), text(" two", place + 5)]);
  const run = podwire(["extract", "-", "-o", scratch(), "--streams", "--format", "json"], { input });
  expect(run.status).toBe(1);
  expect(run.json()).toMatchObject([{ complete: false, gaps: [], doubtful: [[49_156, 49_159]] }]);
  expect(run.json()[0].files[0]).toMatch(/_doubtful.stream$/);
  expect(readFileSync(run.json()[0].files[0], "utf8")).toBe(`${".".repeat(49_150)}right one`);
});

test("a folder that cannot be made gets one line", () => {
  const run = podwire(["extract", MISSION, "-o", scratchFile("a file", "")]);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringMatching(/^podwire: cannot save in [^\n]+\n$/) });
});

test("a resend that differs from its first copy makes the status 1", () => {
  const wire = new Wire();
  const opening = wire.open();
  const [at] = wire.sequences;
  const [chunk, other] = [1, 2].map((seed) => eggChunks(makeEgg(90, seed))[0]);
  const input = pcapngFile([...opening, wire.segment(CONSOLE, chunk), wire.segment(CONSOLE, other, undefined, at)]);
  const run = podwire(["extract", "-", "-o", scratch()], { input });
  expect(run).toMatchObject({ status: 1, stderr: expect.stringContaining("frame 5") });
  expect(run.stdout).toMatch(/_egg_doubtful_\d+-\d+.partial/);
});

test("a pause in a piped capture changes nothing", async () => {
  const wire = new Wire();
  const [first, second, ...rest] = wire.send(CONSOLE, eggChunks(cavern));
  const frames = [second, first, ...rest].map((bytes) => ({ bytes, seconds: 1e9 }));
  const [head, whole] = [pcapngFile(frames.slice(0, 1)), pcapngFile(frames)];
  const run = start(["extract", "-"]);
  run.child.stdin.write(head);
  await new Promise((resolve) => setTimeout(resolve, 700));
  run.child.stdin.end(whole.subarray(head.length));
  expect([await run.exited, run.stdout]).toEqual([0, expect.stringContaining("sha256=499a52")]);
});

test("an egg that Notepad saved with a byte-order mark keeps its map and its pilots", () => {
  const wire = new Wire();
  const egg = Buffer.from("\ufeff[mission]\nmap=café\n[pilots]\npilot=a\n[a]\nname=Zoë\n");
  const input = pcapngFile([...wire.open(), ...wire.send(CONSOLE, eggChunks(egg))]);
  expect(podwire(["extract", "-"], { input }).stdout).toContain("map=café");
  expect(podwire(["summary", "-"], { input }).stdout).toContain("Zoë");
});
