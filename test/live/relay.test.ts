import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { RelayEnd } from "../../src/index.js";
import { IS_FULL_RUN } from "../support/cases.js";
import { listening, scratch, soon } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { BROADCAST, ipxPacket } from "../support/netchan.js";
import { hasProgram } from "../support/programs.js";
import { udpSocket } from "../support/sockets.js";

const NOBODY = "00:00:00:00:00:00";

async function client(relay: string) {
  const { socket, heard, address } = await udpSocket();
  const { port } = address;
  const send = (packet: Uint8Array) => socket.send(packet, Number(relay.split(":")[1]), "127.0.0.1");
  const node = `7f:00:00:01:${port.toString(16).padStart(4, "0").replace(/../, "$&:")}`;
  const register = () => send(ipxPacket(NOBODY, NOBODY, [], { socket: 2 }));
  return { node, heard, send, register };
}

test("registers, forwards and broadcasts, and ignores strangers and junk", async () => {
  const record = join(scratch(), "relay.pcapng");
  const { address, run } = await listening(["relay", "--record", record, "--max-clients", "3"]);
  const [a, b, c, stranger] = await Promise.all([1, 2, 3, 4].map(() => client(address)));
  for (const each of [a, b, c]) {
    each.register();
    await soon(() => expect(each.heard).toHaveLength(1));
    expect(Buffer.from(each.heard.pop() ?? []).toString("hex", 10, 16)).toBe(each.node.replaceAll(":", ""));
  }
  stranger.register();
  stranger.send(ipxPacket(stranger.node, BROADCAST, [9], { socket: 0x4000 }));
  stranger.send(Uint8Array.of(1, 2, 3));
  const [toB, toAll] = [b.node, BROADCAST].map((node) => ipxPacket(a.node, node, [1, 2], { socket: 0x4000 }));
  a.send(toB);
  a.send(toAll);
  await soon(() => expect([a.heard, b.heard, c.heard, stranger.heard]).toEqual([[], [toB, toAll], [toAll], []]));
  await soon(() => expect(run.stderr).toContain("turned away"));
  await soon(() => expect(decode(record).messages.filter(({ src }) => src.startsWith(a.node))).toHaveLength(2));
});

/** A relay on a made-up clock. Clients are known by their ports. */
function simulated(options = {}) {
  const news: string[] = [];
  const relay = new RelayEnd({ ...options, onNews: (line) => news.push(line) });
  relay.open(0, { host: "127.0.0.1", port: 213 });
  const receivers = (now: number) => relay.poll(now).send.map(({ to }) => to?.port);
  const hear = (port: number, bytes: Uint8Array, now: number) => {
    relay.receive({ bytes, from: { host: "127.0.0.1", port }, events: [] }, now);
    return receivers(now);
  };
  return {
    news,
    receivers,
    hear,
    register: (port: number, now: number) => hear(port, ipxPacket(NOBODY, NOBODY, [], { socket: 2 }), now),
    broadcast: (port: number, now: number) => hear(port, ipxPacket(NOBODY, BROADCAST, [1]), now),
  };
}

test("keeps a quiet client for good, and does not ping it", () => {
  const { register, receivers, broadcast } = simulated();
  for (const port of [1, 2]) register(port, 0);
  expect([receivers(86_400), broadcast(1, 86_400)]).toEqual([[], [2]]);
});

test("it forwards a packet whose length field is wrong", () => {
  const { register, hear } = simulated();
  for (const port of [1, 2]) register(port, 0);
  for (const length of [0, 30, 200])
    expect(hear(1, ipxPacket(NOBODY, BROADCAST, [1]).fill(length, 3, 4), 0)).toEqual([2]);
});

test("when it is full, a newcomer replaces the longest silent client, but not one that is playing", () => {
  const { register, broadcast, news } = simulated({ maxClients: 2 });
  for (const port of [1, 2]) register(port, 0);
  broadcast(1, 30);
  expect([register(3, 40), register(3, 70), broadcast(3, 71)]).toEqual([[], [3], [1]]);
  expect(news).toEqual([
    expect.stringContaining("turned away 127.0.0.1:3"),
    expect.stringContaining("dropped 127.0.0.1:2"),
  ]);
});

test("with an idle time-out, it pings a quiet client and then drops it", () => {
  const { register, receivers, news } = simulated({ idleTimeout: 60 });
  register(1, 0);
  expect([receivers(20), receivers(40), news]).toEqual([[], [1], []]);
  expect([receivers(61), news]).toEqual([[], ["dropped 127.0.0.1:1 after 60 s of silence"]]);
});

test.runIf(hasProgram("dosbox") && IS_FULL_RUN)("serves the real DOSBox, and keeps it while it is idle", async () => {
  const folder = scratch();
  const record = join(folder, "dosbox.pcapng");
  const { address, run } = await listening(["relay", "--record", record, "--idle-timeout", "2"]);
  const dosbox = (...commands: string[]) => {
    const words = [
      "mount c .",
      'config -set "ipx ipx=true"',
      `ipxnet connect ${address.replace(":", " ")}`,
      ...commands,
    ].flatMap((command) => ["-c", command]);
    const child = spawn("dosbox", words, {
      cwd: folder,
      env: { ...process.env, HOME: folder, SDL_VIDEODRIVER: "dummy", SDL_AUDIODRIVER: "dummy" },
      stdio: "ignore",
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    return once(child, "exit");
  };
  dosbox().catch(() => undefined);
  // Two of the relay's own pings, answered, take it past the idle time-out.
  await soon(() => expect(run.stdout.match(/PingReply/g)?.length).toBeGreaterThanOrEqual(2));
  await dosbox("ipxnet ping > c:\\ping.txt", "exit");
  expect(run.stderr).not.toContain("dropped");
  // One answer from the relay, and one from the other DOSBox.
  expect(readFileSync(join(folder, "PING.TXT"), "latin1").match(/Response from/g)?.length).toBeGreaterThanOrEqual(2);
  expect(decode(record).names).toEqual(
    expect.arrayContaining(["Registration", "RegistrationReply", "Ping", "PingReply"]),
  );
});
