import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { IS_FULL_RUN } from "../support/cases.js";
import { podwire, scratch, scratchFile } from "../support/cli.js";
import { pcapFile, START_SECONDS } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, query, Wire } from "../support/l4.js";
import { chat, HOST, ipxPacket, Match, NODES, reliable } from "../support/netchan.js";
import { arpFrame, ipFrame, pattern, UDP, udpFrame } from "../support/packets.js";

// Each capture goes well past one of docs/limits.md, in an instant of capture time so that no wait runs out.

/** The goal is 128 MB. The rest is room for other versions of Node, and for extract's second thread. */
const MAX_MEGABYTES = 150;
const HEAP_CAP = "--max-old-space-size=64";
const PCAP_HEADER_SIZE = 24;
const host = (n) => `10.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;
const node = (n) => `02:00:00:${[16, 8, 0].map((shift) => ((n >> shift) & 255).toString(16)).join(":")}`;
const chunks = eggChunks(makeEgg(30_000));
const large = l4Message({ clientID: 9 }, pattern(1400));

function withHole(wire) {
  const opening = [...wire.open(), ...wire.poll()];
  wire.segment(CONSOLE, query());
  return opening;
}

function claiming(size, n) {
  const wire = new Wire({ console: host(n) });
  const [chunk] = eggChunks(pattern(1000), {}, size);
  const scattered = Array.from({ length: size >> 12 }, (_, page) => {
    const copy = Buffer.from(chunk);
    copy.writeInt32LE(4 * page, 28);
    return copy;
  });
  return [...wire.open(), ...wire.send(CONSOLE, scattered)];
}

const [oneWire, oneMatch] = [new Wire(), new Match()];
const SHAPES = [
  [
    "open connections",
    40_000,
    (n) => [new Wire({ console: host(n) })].flatMap((wire) => [...wire.open(), ...wire.poll()]),
  ],
  ["bytes behind one hole", 100_000, (n) => (n ? [oneWire.segment(CONSOLE, large)] : withHole(oneWire))],
  [
    "bytes behind many holes",
    4000,
    (n) => [new Wire({ console: host(n) })].flatMap((wire) => [...withHole(wire), ...wire.send(CONSOLE, chunks)]),
  ],
  [
    "unfinished eggs",
    5000,
    (n) =>
      [new Wire({ console: host(n) })].flatMap((wire) => [...wire.open(), ...wire.send(CONSOLE, chunks.slice(0, -1))]),
  ],
  ["the largest eggs", 16, (n) => claiming(16 << 20, n)],
  [
    "lone fragments",
    100_000,
    (n) => [ipFrame(UDP, pattern(1400), { source: host(n), fragment: { offset: 1400, more: true } })],
  ],
  [
    "IPX conversations",
    100_000,
    (n) => [
      udpFrame({ source: host(n), payload: ipxPacket(node(n), NODES[0], [1, 2], { socket: (n & 0x7fff) | 0x8000 }) }),
    ],
  ],
  [
    "netchan connections",
    30_000,
    (n) =>
      [new Match({ ids: [2 * n + 1, 2 * n + 2] })].flatMap((match) => [
        ...match.open(),
        ...match.data(HOST, 0, reliable(3, chat("x"))),
      ]),
  ],
  [
    "reliable messages behind holes",
    100_000,
    (n) => (n ? oneMatch.data(HOST, 0, reliable(2 * n, chat("x"))) : oneMatch.open()),
  ],
  ["ARP requests", 100_000, (n) => [arpFrame("request", node(n), host(n), host(n + 1e6))]],
  [
    "kinds of unknown message",
    100_000,
    (n) =>
      n ? [oneWire.segment(CONSOLE, l4Message({ clientID: 9, messageID: n % 5000 }, pattern(40, n)))] : oneWire.open(),
  ],
] as const;

function writeCapture(count, framesOf) {
  const path = join(scratch(), "capture.pcap");
  const file = openSync(path, "w");
  for (let n = 0; n < count; n++) {
    const frames = framesOf(n).map((bytes) => ({ bytes, seconds: START_SECONDS, nanos: 1000 * n }));
    writeSync(file, pcapFile(frames).subarray(n ? PCAP_HEADER_SIZE : 0));
  }
  closeSync(file);
  return path;
}

// They take over a minute, so only a full run has them.
test.runIf(IS_FULL_RUN && process.platform === "linux").each(SHAPES)(
  "memory stays bounded with too many %s",
  { timeout: 300_000 },
  (name, count, framesOf) => {
    const capture = writeCapture(count, framesOf);
    const peakFile = join(scratch(), "peak");
    // Not `resourceUsage().maxRSS`, which on Linux starts at the size of the parent process.
    const peak = String.raw`/VmHWM:\s*(\d+)/.exec(require("fs").readFileSync("/proc/self/status", "utf8"))[1]`;
    const note = `require("fs").writeFileSync(${JSON.stringify(peakFile)}, ${peak})`;
    const preload = scratchFile("peak.cjs", `process.on("exit", () => ${note});`);
    const peaks = (name.includes("unknown") ? ["discover"] : ["decode", "extract", "summary"]).map((command) => {
      const run = podwire([command, capture], {
        stdio: ["ignore", "ignore", "pipe"],
        env: { NODE_OPTIONS: `${HEAP_CAP} --require ${JSON.stringify(preload)}` },
      });
      expect([0, 1], run.stderr).toContain(run.status);
      return { command, megabytes: Math.round(Number(readFileSync(peakFile, "utf8")) / 1024) };
    });
    expect(peaks.filter(({ megabytes }) => megabytes > MAX_MEGABYTES)).toEqual([]);
  },
);
