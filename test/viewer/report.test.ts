import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { podwire, scratch, scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { pcapFile, pcapngFile, readFrames } from "../support/files.js";
import { CONSOLE, eggChunks, l4Message, makeEgg, POD, query, Wire } from "../support/l4.js";
import { arpFrame, ipFrame, TCP, udpFrame } from "../support/packets.js";
import { report } from "./captures.js";

function embeddedIn(path: string) {
  const html = readFileSync(path, "utf8");
  return { html, capture: gunzipSync(Buffer.from(/id="podwire-capture">([^<]*)/.exec(html)?.[1] ?? "", "base64")) };
}

test("a filter for eggs keeps each whole, however many frames of others lie between its segments", () => {
  const wires = Array.from({ length: 20 }, (_, n) => new Wire({ pod: `200.0.0.${111 + n}` }));
  const opening = wires.flatMap((wire) => [...wire.open(), ...wire.poll()]);
  const sent = wires.map((wire) => wire.send(CONSOLE, eggChunks(makeEgg(3000)), 536));
  const input = pcapngFile([...opening, ...sent[0].flatMap((_, n) => sent.map((frames) => frames[n]))]);
  expect(decode(embeddedIn(report(["-", "-Y", "l4.egg"], input)).capture).files).toHaveLength(wires.length);
});

test("embeds our frames, even fragments and those before recognition, and no unrelated one", () => {
  const [pod, web] = [new Wire({ podPort: 51111 }), new Wire({ podPort: 80, pod: "10.9.8.7" })];
  const secret = Buffer.from("GET /secret HTTP/1.1, with a secret cookie");
  const opening = pod.open();
  const segment = pod.segment(CONSOLE, query()).subarray(34);
  const fragments = [0, 24].map((offset) =>
    ipFrame(TCP, segment.subarray(offset, offset ? undefined : 24), { ipId: 5, fragment: { offset, more: !offset } }),
  );
  const noise = [0, 1, 2].map((n) => ({
    bytes: arpFrame("request", "02:00:00:00:00:09", "10.9.8.7", "10.9.8.254"),
    seconds: 1_800_000_001 + n,
  }));
  const input = pcapngFile([
    ...web.open(),
    ...opening,
    web.segment(CONSOLE, secret),
    ...fragments,
    udpFrame({ payload: secret, destinationPort: 53 }),
    ...noise,
    web.segment(POD, secret),
  ]);
  const { html, capture } = embeddedIn(report(["-"], input.subarray(0, -4)));
  expect(readFrames(capture).frames).toHaveLength(5);
  expect(decode(capture).names).toEqual(["StateQuery"]);
  expect(html).not.toContain("10.9.8.7");
});

test("refuses a capture past the limit, and a time range narrows it", () => {
  const wire = new Wire();
  const queries = new Array(1000).fill(query());
  const frames = Array.from({ length: 301 }, (_, n) => ({
    bytes: wire.send(CONSOLE, queries, 32_000)[0],
    seconds: 1_800_000_000 + n,
  }));
  const [path, page] = [scratchFile("big.pcap", pcapFile(frames)), join(scratch(), "big.html")];
  expect(podwire(["report", path, "-o", page])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/300,000 messages.*--from.*-Y/),
  });
  expect(existsSync(page)).toBe(false);
  expect(podwire(["report", path, "-o", page, "--from", "10", "--to", "12"]).stderr).toContain("3,000 messages");
});

test("refuses more bytes than a page can carry", () => {
  const wire = new Wire();
  const large = l4Message({ clientID: 5, messageID: 40 }, new Uint8Array(60_000));
  const frames = Array.from({ length: 1700 }, () => wire.segment(CONSOLE, large));
  const [path, page] = [scratchFile("big.pcap", pcapFile(frames)), join(scratch(), "big.html")];
  expect(podwire(["report", path, "-o", page])).toMatchObject({ status: 2, stderr: expect.stringMatching(/100 MB/) });
  expect(existsSync(page)).toBe(false);
});

test("a page is under 1.5 MB before its capture, and names no folder of the user's", () => {
  const schema = scratchFile("mine.yaml", readFileSync("docs/examples/telemetry.yaml"));
  const cut = scratchFile("cut.pcapng", readFileSync("captures/l4/mission.pcapng").subarray(0, 3000));
  const { html } = embeddedIn(report([cut, "--schema", schema]));
  expect(Buffer.byteLength(html)).toBeLessThan(1_500_000);
  expect(html).toContain("cut.pcapng: ");
  expect(html).not.toContain("podwire é");
});
