import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ConsoleEnd, PodEnd, serveTcp } from "../../src/index.js";
import { listening, podwire, scratch, scratchFile, soon, start } from "../support/cli.js";
import { decode } from "../support/decode.js";
import { eggChunks, makeEgg, query, response } from "../support/l4.js";
import { concat, pattern } from "../support/packets.js";
import { closedPort, finished, kept, tcpServer, textOf, until, watched } from "../support/sockets.js";
import { hasTshark, runTshark } from "../support/wireshark.js";

const LARGE = "captures/l4/eggs/large.egg";
const filesIn = (folder: string) => readdirSync(folder).map((name) => readFileSync(join(folder, name)));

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
  const mute = await tcpServer((socket) => socket.resume().on("end", () => socket.end()));
  expect(await finished(["console", mute.text, "--timeout", "0.3"])).toMatchObject(
    oneLine("timed out after 0.3 s: it does not answer polls"),
  );
  await new Promise((closed) => mute.server.close(closed));
  expect(await finished(["console", mute.text, "--egg", LARGE])).toMatchObject(oneLine("refused the connection"));

  const crashing = await tcpServer((socket) =>
    socket.once("data", () => socket.once("data", () => socket.resetAndDestroy()).write(response())),
  );
  expect((await finished(["console", crashing.text, "--egg", LARGE])).stderr).toMatch(
    /(reset|closed|failed).* after the egg\n$/,
  );
});

test("there is no default target, and no recording is overwritten", async () => {
  expect(podwire(["console", "--egg", LARGE]).status).toBe(2);
  const old = scratchFile("old.pcapng", "precious");
  expect((await finished(["pod", "--listen", "0", "--save", scratch(), "--record", old])).status).toBe(2);
  expect(readFileSync(old, "utf8")).toBe("precious");
});

const rosterOf = (pods: Record<string, { host: string; port: number }>) =>
  scratchFile(
    "Console.ini",
    Object.entries(pods)
      .map(([name, { host, port }]) => `[NetworkEndpoint::Cockpit::${name}]\raddress=${host}\rdefaultPort=${port}\r`)
      .join(""),
  );

test("a roster's pods get the egg in its order, each after the one before has acknowledged or failed", async () => {
  const log: string[] = [];
  const pod = async (name: string, milliseconds: number) => {
    const onEgg = async () => {
      log.push(`${name} loads`);
      await new Promise((done) => setTimeout(done, milliseconds));
      return log.push(`${name} is done`) > 0;
    };
    return (await kept(serveTcp({}, () => new PodEnd({ onEgg })))).address;
  };
  const roster = rosterOf({ Puck: await pod("Puck", 100), Gypsy: await closedPort(), Icarus: await pod("Icarus", 0) });
  const run = await finished(["console", "--roster", roster, "--egg", LARGE]);
  expect(log).toEqual(["Puck loads", "Puck is done", "Icarus loads", "Icarus is done"]);
  expect(run).toMatchObject({ status: 1, stderr: expect.stringMatching(/Gypsy \(127\S+\) refused the connection/) });

  expect((await finished(["console", "icarus", "--roster", roster, "--egg", LARGE])).status).toBe(0);
  expect(log.slice(4)).toEqual(["Icarus loads", "Icarus is done"]);
});

test("--hold waits for a pod, resends an egg that was lost in a crash, and follows a relaunch", async () => {
  const address = await closedPort();
  const run = start(["console", textOf(address), "--egg", LARGE, "--hold", "--interval", "0.03"]);
  await until(() => expect(run.stderr).toContain("refused the connection: nothing listens on that port; reconnecting"));
  const eggs: number[] = [];
  const launch = (acknowledges: boolean) =>
    kept(serveTcp(address, () => new PodEnd({ onEgg: ({ size }) => eggs.push(size) > 0 && acknowledges })));

  const crashing = await launch(false);
  await until(() => expect(eggs).toHaveLength(1));
  await crashing.close();
  const sound = await launch(true);
  await until(() => expect(run.stderr).toContain("answered the egg"));
  await sound.close();
  await launch(true);
  await until(() => expect(run.stderr).toMatch(/answered the egg.*reconnecting.*answered the poll/s));
  expect(eggs).toEqual([40123, 40123]);
});

test("a holding console notices a pod that stops answering", () => {
  const end = new ConsoleEnd({ holds: true });
  const from = { host: "127.0.0.1", port: 1501 };
  const [answer] = decode("captures/l4/mission.pcapng").messages.filter(({ message }) => message === "StateResponse");
  end.poll(0);
  end.receive({ bytes: response(), from, events: [answer] });
  expect([2, 11.9].map((now) => end.poll(now).outcome)).toEqual([undefined, undefined]);
  expect(end.poll(12).outcome?.problem).toBe("timed out after 10 s: it no longer answers polls");
});

test("an egg that fails its check is not sent, unless it is forced", async () => {
  const peers: ReturnType<typeof watched>[] = [];
  const { text } = await tcpServer((socket) => peers.push(watched(socket)));
  const utf16 = scratchFile("saved.egg", Buffer.from(`\ufeff${readFileSync(LARGE, "latin1")}`, "utf16le"));
  const run = await finished(["console", text, "--egg", utf16]);
  expect([run.status, peers]).toEqual([2, []]);
  expect(run.stderr).toMatch(/^podwire: .*UTF-16.*Nothing was sent[^\n]*\n$/);
  const pod = await kept(serveTcp({}, () => new PodEnd()));
  expect((await finished(["console", textOf(pod.address), "--egg", utf16, "--force"])).status).toBe(0);
});

test("the pod's states have the schema's names", async () => {
  const schema = ["--schema", "docs/examples/telemetry.yaml"];
  const { address } = await listening([
    "pod",
    "--save",
    scratch(),
    "--state",
    "loading",
    "--after-egg",
    "waiting",
    ...schema,
  ]);
  const run = start(["console", address, "--egg", LARGE, "--hold", "--interval", "0.03"]);
  await until(() => expect(run.stdout).toMatch(/state=2 .*AcknowledgeEggFile.*state=waiting/s));
  expect(await finished(["pod", "--listen", "0", "--state", "loading"])).toMatchObject({
    status: 2,
    stderr: 'podwire: --state: applicationState takes a whole number or one of waiting, not "loading"\n',
  });
});
