import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listening, podwire, scratch, scratchFile, soon, start } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { eggChunks, makeEgg, query, response } from "../support/l4.js";
import { concat, pattern } from "../support/packets.js";
import { hasTshark, runTshark } from "../support/wireshark.js";

const LARGE = "captures/l4/eggs/large.egg";
const filesIn = (folder: string) => readdirSync(folder).map((name) => readFileSync(join(folder, name)));

async function finished(words: string[]) {
  const run = start(words);
  return { status: await run.exited, stdout: run.stdout, stderr: run.stderr };
}

async function fakePod(serve: (socket: Socket) => void) {
  const server = createServer((socket) => serve(socket.on("error", () => undefined))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("an egg goes from console to two pods, and comes out of each recording exact, even after a kill", async () => {
  const [folders, records] = [
    [scratch(), scratch()],
    ["pod", "console"].map((name) => join(scratch(), `${name}.pcapng`)),
  ];
  const pods = [
    await listening(["pod", "--save", folders[0], "--record", records[0]]),
    await listening(["pod", "--save", folders[1]]),
  ];
  const run = await finished([
    "console",
    ...pods.map(({ address }) => address),
    "--egg",
    LARGE,
    "--record",
    records[1],
  ]);
  expect(run).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/guessing the egg's messageID 3.*answered the egg.*answered the egg/s),
  });
  expect(run.stdout).toContain("egg complete");
  pods[0].run.child.kill("SIGKILL");
  await pods[0].run.exited;

  const egg = readFileSync(LARGE);
  expect(folders.map(filesIn)).toEqual([[egg], [egg]]);
  expect(records.map((path) => decode(path).files.map(Buffer.from))).toEqual([[egg], [egg, egg]]);
  expect(podwire(["check", records[1]]).status).toBe(0);
  if (!hasTshark) return;
  const checked = [
    "-o",
    "tcp.check_checksum:TRUE",
    "-o",
    "ip.check_checksum:TRUE",
    "-Y",
    "l4.egg || _ws.expert.severity >= 0x00600000",
  ];
  expect(runTshark(podwire(["lua"]).stdout, readFileSync(records[0]), checked)).toMatch(
    /^[^\n]*egg complete, 40123 bytes[^\n]*\n$/,
  );
});

test("the pod answers as a real one, takes any message ID, and survives junk and reconnects", async () => {
  const folder = scratch();
  const { address, run } = await listening(["pod", "--save", folder, "--state", "7"]);
  const exchange = async (bytes: Uint8Array, expected: number) => {
    const socket = connect(Number(address.split(":")[1]), "127.0.0.1");
    let answer = Buffer.alloc(0);
    socket.on("data", (data) => {
      answer = Buffer.concat([answer, data]);
    });
    await new Promise((sent) => socket.write(bytes, sent));
    await soon(() => expect(answer).toHaveLength(expected));
    socket.resetAndDestroy();
    return new Uint8Array(answer.fill(0, 12, Math.min(16, expected) || 12));
  };
  expect(await exchange(concat(pattern(5000), query()), 40)).toEqual(response(7, { timeStamp: 0 }));
  await exchange(concat(query(), eggChunks(makeEgg(3000))[0]), 40);
  await exchange(concat(...eggChunks(makeEgg(2500), { messageID: 77 })), 28);
  await soon(() =>
    expect(
      readdirSync(folder)
        .map((name) => name.split(".").at(-1))
        .sort(),
    ).toEqual(["egg", "partial"]),
  );
  expect(run.child.exitCode).toBeNull();
});

test("--like takes the message ID from a capture, and --hold goes on polling", async () => {
  const { address } = await listening(["pod", "--save", scratch()]);
  const like = "captures/l4/relaunch.pcapng";
  const run = start([
    "console",
    address,
    "--egg",
    LARGE,
    "--like",
    like,
    "--hold",
    "--interval",
    "0.05",
    "--format",
    "json",
  ]);
  await soon(() => expect(run.stdout).toMatch(/AcknowledgeEggFile.*StateResponse.*StateResponse/s));
  const real = decode(like).messages.find(({ message }) => message === "ReceiveEggFile");
  expect(real?.fields.messageID).not.toBe(3);
  expect(
    JSON.parse(run.stdout.split("\n").find((line) => line.includes("ReceiveEggFile")) ?? "").fields.messageID,
  ).toBe(real?.fields.messageID);
  expect(run.stderr).not.toContain("guessing");
});

test("a refusal, a time-out and a crash each get one line", async () => {
  const oneLine = (words: string) => ({
    status: 1,
    stderr: expect.stringMatching(new RegExp(`^podwire: 127\\S+ ${words}[^\\n]*\\n$`)),
  });
  const mute = await fakePod((socket) => socket.resume());
  expect(await finished(["console", mute.address, "--timeout", "0.3"])).toMatchObject(
    oneLine("timed out after 0.3 s: it does not answer polls"),
  );
  await new Promise((closed) => mute.server.close(closed));
  expect(await finished(["console", mute.address, "--egg", LARGE])).toMatchObject(oneLine("refused the connection"));

  const crashing = await fakePod((socket) =>
    socket.once("data", () => socket.once("data", () => socket.resetAndDestroy()).write(response())),
  );
  expect((await finished(["console", crashing.address, "--egg", LARGE])).stderr).toMatch(
    /(reset|closed|failed).* after the egg\n$/,
  );
});

test("there is no default target, and no recording is overwritten", async () => {
  expect(podwire(["console", "--egg", LARGE]).status).toBe(2);
  const old = scratchFile("old.pcapng", "precious");
  expect((await finished(["pod", "--listen", "0", "--save", scratch(), "--record", old])).status).toBe(2);
  expect(readFileSync(old, "utf8")).toBe("precious");
});
