import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { callUdp, RelayEnd, serveUdp, ThorClientEnd, Wiretap } from "../../src/index.js";
import { scratch } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { BROADCAST, ipxPacket } from "../support/netchan.js";
import { finished, kept, textOf, udpSocket, until } from "../support/sockets.js";
import { MAP, ThorHost } from "../support/thor-host.js";

const NOBODY = "00:00:00:00:00:00";
const nodeAt = (packet: Uint8Array, at: number) =>
  Buffer.from(packet.subarray(at, at + 6))
    .toString("hex")
    .replace(/..(?!$)/g, "$&:");

function ticking(host: ThorHost) {
  const timer = setInterval(() => host.tick(), 15);
  onTestFinished(() => clearInterval(timer));
  return host;
}

async function hostOnUdp(options = {}, bindTo = "127.0.0.1") {
  const { socket, send, address } = await udpSocket(bindTo);
  let client = address;
  const host = ticking(new ThorHost((packet) => send(packet, client), options));
  socket.on("message", (packet, from) => {
    client = { host: from.address, port: from.port };
    host.receive(packet);
  });
  return { host, address };
}

async function hostOnRelay(options = {}) {
  const relay = await kept(serveUdp({}, new RelayEnd()));
  const { socket, send, heard } = await udpSocket();
  send(ipxPacket(NOBODY, NOBODY, [], { socket: 2 }), relay.address);
  await until(() => expect(heard).toHaveLength(1));
  const node = nodeAt(heard[0], 10);
  let client = NOBODY;
  const host = ticking(new ThorHost((packet) => send(ipxPacket(node, client, packet), relay.address), options));
  socket.on("message", (packet) => {
    client = nodeAt(packet, 22);
    host.receive(packet.subarray(30));
  });
  return { host, node, heard, address: relay.address };
}

async function play(address, options, callOptions = {}) {
  const maps: Uint8Array[] = [];
  const wiretap = new Wiretap({ onEvent: (event) => event.kind === "transfer" && maps.push(event.data) });
  const client = new ThorClientEnd({ duration: 0, ...options });
  client.say("hail");
  await callUdp(address, client, { wiretap, ...callOptions });
  return maps;
}

test("join takes the map, chats, steers and leaves, with 10% loss", async () => {
  const { host, address } = await hostOnUdp({ loss: 10 });
  const [folder, record] = [scratch(), join(scratch(), "join.pcapng")];
  const words = ["join", textOf(address), "--no-relay", "--save", folder, "--record", record];
  const run = await finished(
    [...words, "--say", "façade", "--fire", "East", "--duration", "0.5"],
    "typed line\n/move south\n/move sideways\n",
  );
  expect(run.stderr).toMatch(/joined as player 1\n.*line 3: "sideways" is no direction; there are north, /s);
  expect(run.stdout).toContain('player 1: "typed line"');
  expect(host.chat).toEqual(["fa\x87ade", "typed line"]);
  expect([host.inputs.at(-1), host.hasLeft]).toEqual([0x24, true]);
  const saved = readdirSync(folder).filter((name) => name.endsWith(".map"));
  expect(saved.map((name) => new Uint8Array(readFileSync(join(folder, name))))).toEqual([MAP]);
  expect(decode(record).files).toEqual([MAP]);
});

test("through a relay, it finds the host by broadcast or by its node", async () => {
  for (const byNode of [false, true]) {
    const { host, node, heard, address } = await hostOnRelay({ loss: 10 });
    expect(await play(address, { relay: { node: byNode ? node : undefined } })).toEqual([MAP]);
    expect(host.chat).toEqual(["hail"]);
    expect([nodeAt(heard[1], 10), nodeAt(heard.at(-1), 10)]).toEqual([byNode ? node : BROADCAST, node]);
  }
});

test("join finds out by itself that a port is a relay's", async () => {
  const { address } = await hostOnRelay();
  const run = await finished(["join", textOf(address), "--save", scratch(), "--timeout", "2"], "/quit\n");
  expect(run).toMatchObject({ status: 0, stderr: expect.stringContaining("through the relay") });
});

// Only Linux has a broadcast address on loopback.
test.skipIf(process.platform !== "linux")("on UDP, it finds the host by broadcast", async () => {
  const broadcasts = await udpSocket("127.255.255.255");
  const own = await udpSocket();
  let client = own.address;
  const host = ticking(new ThorHost((packet) => own.send(packet, client)));
  for (const { socket } of [broadcasts, own])
    socket.on("message", (packet, from) => {
      client = { host: from.address, port: from.port };
      host.receive(packet);
    });
  expect(await play(broadcasts.address, {}, { hearsAnyone: true })).toEqual([MAP]);
  expect(new Set(broadcasts.heard.map((packet) => packet[4]))).toEqual(new Set([1]));
});

test("a full game, and silence, each get one line", async () => {
  await expect(play((await hostOnUdp({ player: -1 })).address, {})).rejects.toThrow("has no room: the game is full");
  const { address } = await udpSocket();
  await expect(play(address, { timeout: 0.05 })).rejects.toThrow("timed out after 0.05 s: no Thor host answered");
  await expect(play(address, { timeout: 0.05, relay: {} })).rejects.toThrow("no relay answered");
  const relay = await kept(serveUdp({}, new RelayEnd()));
  await expect(play(relay.address, { timeout: 0.3, relay: {} })).rejects.toThrow("no Thor host answered on the relay");
});

/** Runs a client against a host on a made-up clock, until it finishes or `seconds` have passed. */
function simulate(client: ThorClientEnd, options, seconds: number, isHostAlive = (_now: number) => true) {
  const toClient: Uint8Array[] = [];
  const host = new ThorHost((packet) => toClient.push(packet), options);
  const from = { host: "127.0.0.1", port: 1 };
  client.open(0);
  for (let step = 0; step < seconds * 20; step++) {
    const now = step / 20;
    if (isHostAlive(now)) host.tick();
    for (const bytes of toClient.splice(0)) client.receive({ bytes, from, events: [] }, now);
    const { send, outcome } = client.poll(now);
    for (const { bytes } of send) host.receive(bytes);
    if (outcome) return { host, outcome, now };
  }
  return { host, outcome: undefined, now: seconds };
}

test("under any loss up to 30%, every line arrives once and in order, and so does the map", () => {
  fc.assert(
    fc.property(fc.nat(), fc.nat(30), fc.nat(40), (seed, loss, count) => {
      const offsets: unknown[] = [];
      const client = new ThorClientEnd({ onMessage: (name, { offset }) => name === "Map" && offsets.push(offset) });
      const lines = Array.from({ length: count }, (_, n) => `line ${n}`.padEnd(40, "."));
      for (const line of lines) client.say(line);
      client.leave();
      const { host, outcome } = simulate(client, { seed, loss }, 60);
      expect([outcome, host.chat]).toEqual([{}, lines]);
      expect(offsets).toEqual(Array.from({ length: 12 }, (_, n) => 512 * n));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("it keeps a quiet connection alive, and gives up a silent host after 10 s", () => {
  const waiting = simulate(new ThorClientEnd(), {}, 5.5, () => false);
  expect([waiting.host.keepAlives, waiting.outcome]).toEqual([5, undefined]);
  const { outcome, now } = simulate(new ThorClientEnd(), {}, 60, (time) => time <= 2);
  expect([outcome, now]).toEqual([{ problem: "timed out: it has been silent for 10 s" }, 12]);
});
