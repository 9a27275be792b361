import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listening, scratch, soon } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { BROADCAST, ipxPacket } from "../support/netchan.js";
import { hasProgram } from "../support/programs.js";

const NOBODY = "00:00:00:00:00:00";

async function client(relay: string) {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  onTestFinished(() => void socket.close());
  const { port } = socket.address();
  const heard: Uint8Array[] = [];
  socket.on("message", (packet) => heard.push(new Uint8Array(packet)));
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

test("drops a client that answers no ping", async () => {
  const { address, run } = await listening(["relay", "--idle-timeout", "0.6"]);
  const quiet = await client(address);
  quiet.register();
  await soon(() => expect(run.stderr).toContain("dropped"));
  expect(quiet.heard.length).toBeGreaterThan(1);
});

test.skipIf(!hasProgram("dosbox"))("serves the real DOSBox, and keeps it while it is idle", async () => {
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
