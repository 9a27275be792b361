import { expect, test } from "vitest";
import { podwire } from "../support/cli.js";
import { pcapngFile } from "../support/files.js";
import { chat, HOST, Match, reliable } from "../support/netchan.js";

const MISSION = "captures/l4/mission.pcapng";

test("check explains a fault and exits 1, and passes a healthy capture", () => {
  expect(podwire(["check", "captures/l4/pod-crash.pcapng"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/error pod-lost-after-egg +frame 37\n +Puck .*\n +Try: /),
  });
  expect(podwire(["check", MISSION])).toMatchObject({
    status: 0,
    stdout: "No problems found. Read 22 messages of l4 (1 unknown) in 55 frames.\n",
  });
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

test("summary names the client of a match that was under way, although the host speaks first", () => {
  const input = pcapngFile(new Match().data(HOST, 0, reliable(0, [3])));
  const { stdout } = podwire(["summary", "-"], { input });
  const host = podwire(["decode", "-", "--format", "json"], { input })
    .json()
    .find(({ message }) => message).src;
  expect(stdout).toContain(`> ${host}  1 joined, 1 ended`);
});
