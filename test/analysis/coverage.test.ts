import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { summaryRecord } from "../../src/analysis/summary/summary.js";
import { BASE_ROSTER } from "../../src/dissectors/l4/roster.js";
import { verdictText } from "../../src/output/findings-text.js";
import { SummaryText } from "../../src/output/summary-text.js";
import { alarms, summarise, times } from "../support/check.js";
import { podwire } from "../support/cli.js";
import { pcapngFile, type TestFrame } from "../support/files.js";
import { CONSOLE, POD, Wire } from "../support/l4.js";
import { ipxPacket, NODES } from "../support/netchan.js";
import { concat, ethernet, integer, ipFrame, pattern, u16, u32, udpFrame } from "../support/packets.js";

const verdict = (capture: TestFrame[] | Uint8Array) => verdictText(summarise(capture).report);
const session = (wire = new Wire()) => [...wire.open(), ...wire.poll(), ...wire.poll()];
const betweenPods = times(80, (n) =>
  udpFrame({
    source: "200.0.0.113",
    destination: "200.0.0.112",
    sourcePort: 1502,
    destinationPort: 1502,
    payload: pattern(9, n),
  }),
);

test("the all-clear says what was read", () => {
  expect(verdict(session())).toBe("No problems found. Read 4 messages of l4 in 7 frames.");
});

test("there is no all-clear if only the carrier was read", () => {
  const frames = [ethernet(0x8137, ipxPacket(NODES[0], NODES[1], [1], { socket: 0x4000 }))];
  expect(verdict(frames)).toMatch(/^No message was decoded; 1 note/);
});

test("a connection that is known only by its content counts as read from its first frame", () => {
  expect(verdict(readFileSync("captures/l4/forwarded-port.pcapng"))).not.toContain("not decoded");
});

test("traffic that was not decoded narrows the all-clear, and is no fault", () => {
  const capture = [...session(), ...betweenPods, ipFrame(1, pattern(8))];
  expect(alarms(capture)).toEqual([]);
  expect(verdict(capture)).toBe(
    "No problems found in what was read; 1 note. Read 4 messages of l4 in 88 frames. " +
      "80 datagrams between Puck and Privateer on UDP 1502 and 1 frame of other traffic (ICMP) were not decoded.",
  );
});

test("a link type that is not read is a fault", () => {
  const capture = Buffer.concat([
    pcapngFile(session()),
    pcapngFile(
      times(44, () => pattern(40)),
      { linkType: 105 },
    ),
  ]);
  expect(alarms(capture)).toEqual(["link-unread"]);
  expect(verdict(capture)).toContain("44 frames are 802.11, which podwire does not read.");
});

test("drops in a file's statistics are a fault", () => {
  const INTERFACE_STATISTICS = 5;
  const DROPPED = 5;
  const withDrops = (count: number) => {
    const body = concat(new Uint8Array(12), u16(DROPPED, true), u16(8, true), integer(count, 8, true), u32(0));
    const length = u32(body.length + 12, true);
    return concat(pcapngFile(session()), u32(INTERFACE_STATISTICS, true), length, body, length);
  };
  expect([alarms(withDrops(0)), alarms(withDrops(7))]).toEqual([[], ["capture-drops"]]);
});

test("decode says on standard error what it left out, and still exits 0", () => {
  expect(
    podwire(["decode", "-", "--format", "json"], { input: pcapngFile([...session(), ...betweenPods]) }),
  ).toMatchObject({
    status: 0,
    stderr: "podwire: 80 datagrams between Puck and Privateer on UDP 1502 were not decoded\n",
  });
});

test("summary lists an unknown game's hosts and busiest conversations, and says how to start", () => {
  const wire = new Wire({ console: "10.0.0.2", pod: "10.0.0.1", consolePort: 2000, podPort: 45000 });
  const talk = times(5, () => [wire.segment(CONSOLE, pattern(10)), wire.segment(POD, pattern(30))]).flat();
  const lookUp = udpFrame({ source: "10.0.0.9", destination: "10.0.0.2", sourcePort: 53, destinationPort: 3000 });
  const summary = summarise([lookUp, ...wire.open(), ...talk]);
  expect(summaryRecord(summary)).toMatchObject({
    hosts: [{ address: "10.0.0.2" }, { address: "10.0.0.1" }, { address: "10.0.0.9" }],
    undecoded: [
      { transport: "tcp", src: "10.0.0.2:2000", dst: "10.0.0.1:45000", firstFrame: 2, frames: 13, payloadBytes: 200 },
      { transport: "udp", src: "10.0.0.2:3000", dst: "10.0.0.9:53", frames: 1 },
    ],
  });
  expect(new SummaryText(BASE_ROSTER, (_, text) => text).of(summary)).toMatch(
    /Not decoded\n +TCP 45000 +10.0.0.2:2000 > 10.0.0.1:45000 +13 packets.*\n.*\n.*podwire discover/,
  );
});

test("every undecoded datagram is counted, and a busy conversation outlasts any number of small ones", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 5000 }), fc.integer({ min: 0, max: 5000 }), (before, after) => {
      const scan = (count: number, source: string) =>
        times(count, (n) => udpFrame({ source, sourcePort: 20000 + n, destinationPort: 9 }));
      const { coverage } = summarise([...scan(before, "10.0.0.8"), ...betweenPods, ...scan(after, "10.0.0.9")]).report;
      const { conversations, unlistedFrames } = coverage;
      expect(conversations.length).toBeLessThanOrEqual(2048);
      expect(conversations[0]).toMatchObject({ frames: 80, server: { port: 1502 } });
      expect(conversations.reduce((sum, { frames }) => sum + frames, unlistedFrames)).toBe(before + 80 + after);
    }),
    { seed: 1, numRuns: 3 },
  );
});
