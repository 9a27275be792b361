import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  ConsoleEnd,
  callTcp,
  callUdp,
  loadProtocols,
  PodEnd,
  protocolNamed,
  ReplayEnd,
  readScript,
  SenderEnd,
  serveTcp,
  serveUdp,
} from "../../src/index.js";
import { listening, podwire, scratch, scratchFile } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { converse } from "../support/ends.js";
import { pcapngFile } from "../support/files.js";
import { eggChunks, makeEgg, query, response } from "../support/l4.js";
import { concat, tcpFrame, udpFrame } from "../support/packets.js";
import { addressIn, finished, kept, tcpClient, textOf, until } from "../support/sockets.js";
import { withFile } from "../support/yaml.js";

const MISSION = "captures/l4/mission.pcapng";
const mission = await readScript(MISSION);
const missionLines = podwire(["decode", MISSION, "--format", "json"]).lines;
const egg = readFileSync("captures/l4/eggs/cavern.egg");

const caller = (script = mission, options = {}) => new ReplayEnd(script, options);
const answerer = (script = mission, options = {}) => new ReplayEnd(script, { side: "answerer", ...options });
const fromLines = (lines: string[], options = {}) => readScript(Buffer.from(lines.join("\n")), options);
const sentBy = (side: number, packets) =>
  packets.filter((each) => each.side === side).map(({ bytes }) => Buffer.from(bytes).toString("hex"));
const edited = (from: string | RegExp, to: string) => missionLines.map((line) => line.replace(from, to));

test("a mission is recorded through the proxy, and each of its sides is played against the other", async () => {
  const record = join(scratch(), "mission.pcapng");
  const pod = await kept(serveTcp({}, () => new PodEnd({ stateAfterEgg: { applicationState: 2 } })));
  const proxy = await listening(["proxy", "--to", textOf(pod.address), "--record", record]);
  await callTcp(addressIn(proxy.address), new ConsoleEnd({ egg }));
  await until(() => expect(proxy.run.stdout).toMatch(/egg complete.*closed/s));
  proxy.run.child.kill("SIGKILL");
  await proxy.run.exited;
  expect(decode(record).files.map(Buffer.from)).toEqual([egg]);

  const actor = await listening(["replay", record]);
  // A check that the port is open does not use the play up.
  (await tcpClient(addressIn(actor.address))).socket.end();
  const run = await finished(["replay", record, "--to", actor.address, "--speed", "5"]);
  expect(run).toMatchObject({ status: 0, stderr: "podwire: the live peer did not differ from the recording\n" });
  expect([await actor.run.exited, actor.run.stdout]).toEqual([0, expect.stringContaining("egg complete")]);
});

test("the manual's worked example shows what the commands print", async () => {
  const page = readFileSync("docs/talking-back.md", "utf8");
  const blocks = (language: string) =>
    [...page.matchAll(/^```(\w*)\n(.*?)^```/gms)]
      .filter((match) => match[1] === language)
      .map((match) => match[2].trim());
  const [timeline, verdict] = blocks("");
  const { stdout } = podwire(["decode", MISSION]);
  for (const line of timeline.split("\n")) expect(stdout).toContain(line);

  const protocols = await loadProtocols(scratchFile("console.yaml", blocks("yaml")[0]));
  const pod = answerer(await readScript(MISSION, { protocols }));
  const [, problem] = converse([new ConsoleEnd({ protocols, egg }), pod], "tcp", protocols).problems;
  expect(verdict.replace(/frame \d+/, "frame 45")).toContain(problem);
});

test.each([
  "l4/mission.pcapng",
  "l4/relaunch.pcapng",
  "l4/two-eggs.pcapng",
  "l4/ten-pods.pcapng",
  "l4/pod-crash.pcapng",
  "games/tetrinet.pcap",
  "games/chocolate-doom.pcap",
  "games/chocolate-doom-lowres.pcap",
  "games/netchan-udp.pcap",
  "netchan/plain-udp.pcapng",
])("the two sides of %s send each other exactly the recorded bytes", async (name) => {
  const script = await readScript(`captures/${name}`);
  const { log, problems } = converse([caller(script), answerer(script)], script.transport);
  expect(problems).toEqual([undefined, undefined]);
  for (const side of [0, 1]) expect(sentBy(side, log)).toEqual(sentBy(side, script.packets));
});

test.each([
  "l4/mission.pcapng",
  "l4/unknown-messages.pcapng",
  "games/tetrinet.pcap",
  "games/chocolate-doom-lowres.pcap",
])("the JSON lines of %s give the bytes of the capture", async (name) => {
  const script = await readScript(`captures/${name}`);
  const { lines } = podwire(["decode", `captures/${name}`, "--format", "json"]);
  const fromJson = await fromLines(lines, { conversation: script.ends[0] });
  for (const side of [0, 1]) expect(sentBy(side, fromJson.packets)).toEqual(sentBy(side, script.packets));
});

test("a pod's own stream of messages goes on between its answers", async () => {
  const script = await readScript("captures/l4/unknown-messages.pcapng");
  const { log, problems } = converse([caller(script), answerer(script)]);
  expect(problems).toEqual([undefined, undefined]);
  // The recorded pod answered one poll late, and the replay answers it at once.
  expect(sentBy(1, log).sort()).toEqual(sentBy(1, script.packets).sort());
});

test("it keeps the recorded pace, or goes faster", () => {
  for (const speed of [1, 20]) {
    const { now } = converse([caller(mission, { speed }), answerer(mission, { speed })]);
    expect(now * speed).toBeCloseTo(13.59, 1);
  }
});

test("the recorded pod answers any number of polls, and moves on only with the egg", async () => {
  const pod = await kept(serveTcp({}, () => answerer(mission, { speed: 1000 })));
  const peer = await tcpClient(pod.address);
  peer.socket.write(concat(...new Array(50).fill(query())));
  await until(() => expect(peer.bytes).toHaveLength(50 * 40));
  expect(new Set(Array.from({ length: 50 }, (_, n) => peer.bytes.readInt32LE(40 * n + 32)))).toEqual(new Set([1]));
  // This egg has more chunks than the recorded one.
  const chunks = eggChunks(makeEgg(20_000));
  peer.socket.write(concat(...chunks.slice(0, -1), query()));
  await until(() => expect(peer.bytes).toHaveLength(51 * 40));
  peer.socket.write(chunks[19]);
  await until(() => expect(peer.bytes).toHaveLength(51 * 40 + 28));
  peer.socket.write(query());
  await until(() => expect(peer.bytes.subarray(-8)).toEqual(Buffer.from(response(2).subarray(-8))));
});

test("the recorded pod needs no poll before the egg, but does not act as if an egg had come", () => {
  const heardBy = (sender: SenderEnd) =>
    converse([sender.done(), answerer()]).log.flatMap(({ side, names }) => (side ? names : []));
  const sender = () => new SenderEnd(protocolNamed("l4"));
  const chunk = { notationFileLength: 1, thisMessageLength: 1 };
  expect(heardBy(sender().add("ReceiveEggFile", chunk))).toEqual(["Unknown"]);
  expect(heardBy(sender().add("Unknown", { clientID: 4, messageID: 5 }))).toEqual([]);
});

describe("it ends with where the live peer first differed", () => {
  const problemWith = async (lines: string[], options = {}) =>
    converse([caller(), answerer(await fromLines(lines), options)]).problems[0];

  test("a field, but not a time stamp", async () => {
    expect(await problemWith(edited(/"timeStamp":\d+/, '"timeStamp":1'))).toBeUndefined();
    expect(await problemWith(edited('"applicationState":2', '"applicationState":5'))).toBe(
      "first differed from the recording at frame 43: in its StateResponse, applicationState is 5, not 2",
    );
  });

  test("a state that never changes; one that changes late is waited for", async () => {
    expect(await problemWith(edited('"applicationState":2', '"applicationState":"waiting"'), { timeout: 99 })).toMatch(
      /at frame 43: in its StateResponse, applicationState is waiting, not 2$/,
    );
    const late = missionLines.map((line) =>
      line.includes('"frame":43,') ? line.replace('State":2', 'State":1') : line,
    );
    const withoutStart = late.filter((line) => !line.includes('"frame":45,'));
    const { log } = converse([caller(), answerer(await fromLines(withoutStart))]);
    const states = log.map(({ names, bytes }) => (names[0] === "StateResponse" ? bytes[32] : names[0]));
    expect(states.lastIndexOf("Unknown")).toBeGreaterThan(states.indexOf(2));
  });

  test("a message that does not come", async () => {
    expect(
      await problemWith(
        missionLines.filter((line) => !line.includes('"frame":40,')),
        { timeout: 99 },
      ),
    ).toBe("timed out after 10 s: it did not send AcknowledgeEggFile (frame 40)");
  });

  test("another message, another egg, and a peer that leaves early", async () => {
    const other = await fromLines(edited('"messageID":5', '"messageID":6'));
    expect(converse([caller(other), answerer()]).problems[1]).toMatch(
      /frame 45: it sent Unknown \(.*messageID=6.*\), not Unknown \(.*messageID=5/,
    );
    const changed = await fromLines(
      missionLines.map((line) => (line.includes('"frame":23,') ? line.replace(/(Data":")../, "$100") : line)),
    );
    expect(converse([caller(changed), answerer()]).problems[1]).toMatch(/frame 38: its egg differs from byte 2000$/);
    expect(converse([new ConsoleEnd(), answerer()]).problems[1]).toMatch(/it closed the connection before egg$/);
  });
});

test("on UDP, a poll's token is echoed, whatever it is", async () => {
  const schema = `version: 1
protocols:
  - name: echo
    endian: big
    on: { udp: [7] }
    header: [{ name: type, type: u8 }]
    messages:
      - { name: Ping, match: { type: 1 }, fields: [{ name: token, type: u8, volatile: true }], response: Pong, routine: [] }
      - { name: Pong, match: { type: 2 }, fields: [{ name: token, type: u8, volatile: true }], routine: [] }`;
  const protocols = await loadProtocols(scratchFile("echo.yaml", schema));
  const line = (src, dst, message) => JSON.stringify({ src, dst, protocol: "echo", message, fields: { token: 3 } });
  const script = await fromLines([line("a", "b", "Ping"), line("b", "a", "Pong")], { protocols });
  const sender = new SenderEnd(protocolNamed("echo", protocols)).add("Ping", { token: 77 }).done();
  expect(sentBy(1, converse([sender, answerer(script)], "udp", protocols).log)).toEqual(["024d"]);
});

test("a game on UDP is played over real sockets", async () => {
  const script = await readScript("captures/games/chocolate-doom.pcap");
  const start = { ...script, packets: script.packets.slice(0, 60) };
  const server = await kept(serveUdp({}, answerer(start, { speed: 200, timeout: 0.5 })));
  await expect(
    Promise.all([callUdp(server.address, caller(start, { speed: 200 })), server.closed]),
  ).resolves.toHaveLength(2);
});

test("an edited text may change its length, and the file may be saved by any editor", async () => {
  const lines = edited('"body":""', '"body":"0102"');
  const script = await fromLines(lines);
  expect(sentBy(1, script.packets)[3]).toMatch(/^.{32}0e000000.{16}0102$/);
  const text = `\ufeff${lines.join("\r\n")}\r\n`;
  for (const encoding of ["utf8", "utf16le"] as const)
    expect((await readScript(Buffer.from(text, encoding))).packets).toEqual(script.packets);
});

test.each([
  ['"fields":{', '"fields":{,', /^line 2: it is not valid JSON/],
  ['"StateQuery"', '"StateQuerry"', /^line 2: l4 has no message StateQuerry/],
  [
    '"applicationState":2',
    '"applicationState":"busy"',
    /^line 19: applicationState takes a whole number or one of waiting/,
  ],
  ['"protocol":"l4"', '"protocol":"thor"', /^line 2: thor travels under headers that JSON lines leave out/],
  [/"time":"[^"]*"/, '"time":"noon"', /^line 1: "time" takes a time such as/],
])("a bad line is named: %s as %s", (from, to, message) =>
  expect(fromLines(edited(from, to))).rejects.toThrow(message),
);

test("a conversation with a gap is refused, and one of several can be chosen", async () => {
  await expect(readScript("captures/l4/dropped-segment.pcapng")).rejects.toThrow(
    /^frame \d+: .*cannot be played as it was/,
  );
  const { lines } = podwire(["decode", "captures/l4/dropped-segment.pcapng", "--format", "json"]);
  await expect(fromLines(lines)).rejects.toThrow(/^line \d+: the recording has a gap here/);
  expect(await readScript("captures/l4/ten-pods.pcapng", { conversation: "200.0.0.117" })).toMatchObject({
    ends: [expect.stringContaining("200.0.0.1:"), "200.0.0.117:1501"],
  });
});

test.each([tcpFrame, udpFrame])(
  "two equal carriers in one frame are both played, and each only once",
  async (frameOf) => {
    const protocols = withFile(`version: 1
protocols:
  - name: bundle
    endian: big
    on: { tcp: [7000], udp: [7000] }
    header: [{ name: size, type: u8 }]
    length: { field: size, add: 1 }
    messages: [{ name: Bundle, fields: [{ name: keys, type: bytes, size: rest }], payload: { field: keys, as: items } }]
    items: { messages: [{ name: Key, fields: [{ name: code, type: u8 }] }] }`);
    const payload = [2, 7, 8, 2, 7, 8];
    const { packets } = await readScript(pcapngFile([frameOf({ destinationPort: 7000, payload })]), { protocols });
    expect(packets.flatMap(({ bytes }) => [...bytes])).toEqual(payload);
  },
);
