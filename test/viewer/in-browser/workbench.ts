import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { podwire, scratchFile } from "../../support/cli.js";
import { POD, Wire } from "../../support/l4.js";
import { ipxPacket, NODES } from "../../support/netchan.js";
import { concat, u16, udpFrame } from "../../support/packets.js";
import type { Open, User } from "../browser.js";
import { at, captureOf, report } from "../captures.js";

const UNKNOWN = "captures/l4/unknown-messages.pcapng";
const FIRST_ROW = '.stack [aria-posinset="1"]';

async function name(user: User, field: string) {
  await user.fill("Field name", field);
  await user.press("Enter");
  await user.sees(".declared").toContain(field);
}

async function drag(user: User, from: number, to: number) {
  const { mouse } = user.page;
  await (await user.find(`${FIRST_ROW} [data-offset="${from}"]`)).hover();
  const { x, y } = await (await user.find(`${FIRST_ROW} [data-offset="${to}"]`)).boundingBox();
  await mouse.down();
  await mouse.move(x + 5, y + 5);
  await mouse.up();
}

export function workbenchTests(open: Open) {
  test("leads from an unknown message to a schema and a plugin that the command agrees with", async () => {
    const user = await open(report([UNKNOWN]));
    await user.tab("Workbench");
    await user.sees(".proposed").toMatch(/u32.* f32.* f32.* f32/);
    await user.sees('.stack [aria-posinset="2"] .changed').toBe("02 ce e2 60 e7 e1 a5 9c a7 05");
    await drag(user, 4, 7);
    await user.sees(".readings label:has(:checked)").toMatch(/^f32 little 216\.698 224\.886/);
    await user.fill("Message name", "Position");
    await name(user, "x");
    await user.sees(`${FIRST_ROW} .value`).toContain("216.698");
    await user.press("n", "Enter");
    await user.page.keyboard.type("y\n");
    await user.sees(".declared").toMatch(/unknown_0 x y unknown_12$/);

    await user.reload();
    await user.select("Kind of message", "Position");
    await user.sees(".declared").toMatch(/unknown_0 x y unknown_12$/);
    const schema = scratchFile("schema.yaml", (await user.download("Download schema")).bytes);
    const positions = podwire(["decode", UNKNOWN, "--schema", schema, "-Y", "l4.x", "--format", "json"]).json();
    expect(positions).toHaveLength(120);
    expect(positions[0]).toMatchObject({
      message: "Position",
      fields: { x: expect.closeTo(216.698), y: expect.closeTo(324.198) },
    });
    expect(String((await user.download("Download Wireshark plugin")).bytes)).toBe(
      podwire(["lua", "--schema", schema]).stdout,
    );
  });

  test("edits the user's own file as text, with its mistakes in place", async () => {
    const user = await open(report([UNKNOWN, "--schema", "docs/examples/telemetry.yaml"]));
    await user.click(".rows [role=option]", "Position");
    await user.click(".inspector .link", "Compare");
    await user.sees(".declared").toMatch(/sample x y z gait$/);
    await user.click(".cm-line", "name: sample");
    await user.press("End", "Backspace", "Backspace", "Backspace", "Backspace", "Backspace");
    await user.page.keyboard.type("flot }");
    await user.sees(".schema [role=alert]").toMatch(/telemetry\.yaml:\d+: .*flot/);
    await user.sees(".cm-lintRange-error").toContain("flot");
    await user.sees(".schema .obstacle").toBe("Mend the mistake first.");
    await user.press("Backspace", "Backspace", "Backspace", "Backspace", "Backspace", "Backspace");
    await user.page.keyboard.type("ipv4 }");
    await user.sees(`${FIRST_ROW} .value`).toMatch(/^1\.0\.0\.0 216\.698/);
    const original = readFileSync("docs/examples/telemetry.yaml", "utf8");
    expect(String((await user.download("Download schema")).bytes)).toBe(
      original.replace("sample, type: u32", "sample, type: ipv4"),
    );
    await user.click(".link", "Revert");
    await user.sees(`${FIRST_ROW} .value`).toMatch(/^1 216\.698/);
    await user.drop({
      "saved.yaml": Buffer.from(`\ufeff${original.replace("name: sample", "name: count")}`, "utf16le"),
    });
    await user.sees(".declared").toMatch(/count x y z gait$/);
  });

  test("plots unnamed bytes over time and as a path, and a point leads to its message", async () => {
    const user = await open(report([UNKNOWN]));
    await user.tab("Workbench");
    await user.click(".proposed button", "f32");
    await user.click("button", "Plot it");
    expect(await user.attribute(".chart", "aria-label")).toBe("f32 little at byte 4 over capture time, from 1 sender");
    await user.select("Over", "f32 little at byte 8");
    const pointAtSecond = async () => {
      await (await user.find(".chart:has(canvas)")).focus();
      await user.press("ArrowRight", "ArrowRight");
    };
    await pointAtSecond();
    await user.sees(".chart-caption").toMatch(/^Puck, frame 19: .* 224\.886, .* 331\.765$/);
    await user.select("Over", "capture time");
    await pointAtSecond();
    await user.sees(".chart-caption").toMatch(/time 2\.02/);
    const { x, y, width, height } = await (await user.find(".chart-point")).boundingBox();
    await user.page.mouse.click(x + width / 2, y + height / 2);
    await user.sees(".inspector h2").toContain("frame 19,");

    await user.tab("Workbench");
    const plot = await (await user.find(".u-over")).boundingBox();
    await user.page.mouse.move(plot.x + 100, plot.y + 100);
    await user.page.mouse.down();
    await user.page.mouse.move(plot.x + 300, plot.y + 300, { steps: 3 });
    await user.page.mouse.up();
    await user.click("button", "Zoom out");
    await user.sees(".chart-zoom").toBe("");
  });
}

export function anyProtocolTests(open: Open) {
  test("makes a protocol of a game on an unknown socket, and splits it by a type byte and by length", async () => {
    const tunnelled = (payload: Uint8Array) =>
      udpFrame({ destinationPort: 213, payload: ipxPacket(NODES[0], NODES[1], payload, { socket: 0x4242 }) });
    const frames = Array.from({ length: 60 }, (_, n) =>
      at(n / 10, [tunnelled(n % 3 ? concat([9], u16(n), n === 1 ? [0] : []) : concat([7], u16(1000 + n), [1, 2]))]),
    );
    const capture = scratchFile("game.pcapng", captureOf(frames.flat()));
    const user = await open(report([capture]));
    await user.tab("Workbench");
    await user.click(`${FIRST_ROW} [data-offset="0"]`);
    await user.click("label", "Only messages where it is 7");
    await user.fill("Message name", "Move");
    await name(user, "kind");
    expect(await user.options("Kind of message")).toMatch(/\(40 messages\).*Move \(20 messages\)/);
    await user.press("ArrowRight", "Shift+ArrowRight");
    await user.click(".readings label", "u16 big");
    await user.fill("Field name", "kind");
    await user.press("Enter");
    await user.sees(".naming [role=alert]").toContain("kind");
    await name(user, "tick");
    await user.select("Kind of message", "Unknown");
    await user.select("Length", "3 bytes");
    await user.click(`${FIRST_ROW} [data-offset="2"]`);
    await name(user, "step");
    expect(await user.options("Kind of message")).toMatch(/Unknown \(1 message\).*Message_3 \(39 messages\)/);
    const schema = scratchFile("schema.yaml", (await user.download("Download schema")).bytes);
    const moves = podwire(["decode", capture, "--schema", schema, "--format", "json"])
      .json()
      .filter(({ message }) => message === "Move");
    expect(moves.map(({ fields }) => fields.tick)).toEqual(Array.from({ length: 20 }, (_, n) => 1000 + 3 * n));
  });

  test("names the payloads of a channel, whether they came whole or in fragments", async () => {
    const capture = "captures/games/netchan-udp-lossy.pcap";
    const user = await open(report([capture]));
    await user.tab("Workbench");
    await user.select("Kind of message", "payload on netchan_udp 0x1 ");
    const [count] = /(?<=netchan_udp 0x1 \()\d+/.exec(await user.options("Kind of message"));
    await drag(user, 0, 1);
    await user.click(".readings label", "u16 big");
    await name(user, "first");
    const schema = scratchFile("schema.yaml", (await user.download("Download schema")).bytes);
    const named = podwire([
      "decode",
      capture,
      "--schema",
      schema,
      "-Y",
      "netchan_udp_1.first",
      "--format",
      "json",
    ]).json();
    expect(named).toHaveLength(Number(count));
    expect(named[0].fields.first).toBe(0xb448);
  });

  test("names a field of a text protocol's unknown command", async () => {
    const wire = new Wire({ podPort: 31457 });
    const lines = ["playernum 1", "pline 1 hello", "wave 12ab", "wave 13cd", "playerleave 1"];
    const frames = [...wire.open(), ...lines.map((line) => wire.segment(POD, Buffer.from(`${line}\xff`, "latin1")))];
    const capture = scratchFile("game.pcapng", captureOf(at(0, frames)));
    const user = await open(report([capture]));
    await user.tab("Workbench");
    await user.sees(`${FIRST_ROW} .bytes`).toBe("31 32 61 62");
    await drag(user, 0, 1);
    await user.click(".readings label", "text");
    await name(user, "height");
    await user.sees(".stack .value").toMatch(/"12".*"13"/);
  });

  test("says why a shipped field cannot be named", async () => {
    const user = await open(report(["captures/netchan/lossy.pcapng"]));
    await user.tab("Workbench");
    await user.select("Kind of message", "thor State");
    await user.click(".declared button", "tick");
    await user.sees(".naming .obstacle").toContain("belong to tick");
  });
}
