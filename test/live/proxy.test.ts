import { createHash } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { type Edit, loadProtocols, type Message, protocolNamed, proxyTcp, proxyUdp, Wiretap } from "../../src/index.js";
import { DatagramEditor } from "../../src/live/proxy/datagram-editor.js";
import { listening, scratchFile } from "../support/cli.js";
import { l4Message, query, response } from "../support/l4.js";
import { chat, input, ipxPacket, NODES, netchanPacket, reliable, unreliable } from "../support/netchan.js";
import { concat, pattern, u32 } from "../support/packets.js";
import {
  addressIn,
  closedPort,
  finished,
  kept,
  tcpClient,
  tcpServer,
  udpSocket,
  until,
  watched,
} from "../support/sockets.js";
import { withFields } from "../support/yaml.js";

const when = (name: string, edit: Edit) => (message: Message) => (message.message === name ? edit : undefined);
const bytesOf = (...parts: ArrayLike<number>[]) => Buffer.from(concat(...parts));

/** The two sockets on either side of a proxy. */
async function joined(options = {}) {
  const accepted: ReturnType<typeof watched>[] = [];
  const target = await tcpServer((socket) => accepted.push(watched(socket)));
  const caller = await tcpClient((await kept(proxyTcp({}, target.address, options))).address);
  await until(() => expect(accepted).toHaveLength(1));
  return { caller, answerer: accepted[0] };
}

async function joinedOnUdp(options) {
  const [caller, answerer] = [await udpSocket(), await udpSocket()];
  const { address } = await kept(proxyUdp({}, answerer.address, options));
  let back = address;
  answerer.socket.on("message", (_, from) => {
    back = { host: from.address, port: from.port };
  });
  return {
    caller,
    answerer,
    call: (packet: Uint8Array) => caller.send(packet, address),
    answer: (packet: Uint8Array) => answerer.send(packet, back),
  };
}

test("a field changes in flight, and every other byte stays", async () => {
  const { caller, answerer } = await joined({ edit: when("StateResponse", { set: { applicationState: 7 } }) });
  const others = [l4Message({ messageID: 9 }, [1, 2, 3]), pattern(3000)];
  const stream = bytesOf(response(1), ...others, response(2), query());
  for (let at = 0; at < stream.length; at += 501) answerer.socket.write(stream.subarray(at, at + 501));
  answerer.socket.end();
  await until(() => expect(caller.ending).toBe("closed"));
  expect(caller.bytes).toEqual(bytesOf(response(7), ...others, response(7), query()));
});

test("a dropped message is gone, and a delayed one keeps its place, ahead of the close", async () => {
  const edit = ({ message }: Message) => ({ Unknown: { drop: true }, StateQuery: { delay: 0.05 } })[message];
  const { caller, answerer } = await joined({ edit });
  caller.socket.end(bytesOf(query(), l4Message({ messageID: 9 }), response()));
  await until(() => expect(answerer.ending).toBe("closed"));
  expect(answerer.bytes).toEqual(bytesOf(query(), response()));
});

test("a half-close leaves the other direction open", async () => {
  const { caller, answerer } = await joined();
  caller.socket.end("request");
  await until(() => expect(answerer.ending).toBe("closed"));
  answerer.socket.end("late answer");
  await until(() => expect([caller.ending, String(caller.bytes)]).toEqual(["closed", "late answer"]));
});

test("a reset passes in either direction, even right behind data", async () => {
  const first = await joined();
  first.caller.socket.resetAndDestroy();
  await until(() => expect(first.answerer.ending).toBe("reset"));
  const { caller, answerer } = await joined();
  // Node shows such a reset as an end, and the next write finds it.
  caller.socket.on("end", () => caller.socket.write(""));
  answerer.socket.write("last words", () => answerer.socket.resetAndDestroy());
  await until(() => expect([caller.ending, String(caller.bytes)]).toEqual(["reset", "last words"]));
});

test("a target that refuses resets the caller, and gets one line", async () => {
  const problems: string[] = [];
  const proxy = await kept(proxyTcp({}, await closedPort(), { onProblem: ({ problem }) => problems.push(problem) }));
  const caller = watched(connect(proxy.address.port, proxy.address.host));
  await until(() => expect(caller.ending).toBe("reset"));
  expect(problems).toEqual(["refused the connection: nothing listens on that port"]);
});

test("a reader that stops holds the sender back, and later gets every byte", async () => {
  const [sent, received] = [createHash("sha1"), createHash("sha1")];
  const target = await tcpServer(() => undefined);
  const { socket } = await tcpClient((await kept(proxyTcp({}, target.address))).address);
  const block = bytesOf(l4Message({ messageID: 9 }, pattern(60_000)));
  const reader = once(target.server, "connection");
  let blocks = 0;
  for (let isFlowing = true; isFlowing && blocks < 2000; blocks++) {
    sent.update(block);
    if (!socket.write(block))
      isFlowing = await Promise.race([once(socket, "drain").then(() => true), sleep(200, false)]);
  }
  expect(blocks).toBeLessThan(2000);
  socket.end();
  for await (const bytes of (await reader)[0]) received.update(bytes);
  expect(received.digest("hex")).toBe(sent.digest("hex"));
});

test("text messages grow and shrink between their terminators", async () => {
  const edit = when("Pline", { set: { text: "a longer line" } });
  const { caller, answerer } = await joined({ protocol: protocolNamed("tetrinet"), edit });
  answerer.socket.write("playernum 1\xffpline 1 hi", "latin1");
  await until(() => expect(caller.bytes.toString("latin1")).toBe("playernum 1\xff"));
  answerer.socket.end("\xffwinlist \xff", "latin1");
  await until(() => expect(caller.ending).toBe("closed"));
  expect(caller.bytes.toString("latin1")).toBe("playernum 1\xffpline 1 a longer line\xffwinlist \xff");
});

test.each(["netchan", "ipx"])("on %s, the lengths of the outer layers follow an edit, resends too", async (outer) => {
  const wrap = (packet: Uint8Array, side = 0) =>
    outer === "ipx" ? ipxPacket(NODES[side], NODES[1 - side], packet) : packet;
  const edit = ({ message }: Message) => ({ Chat: { set: { text: "farewell" } }, Input: { drop: true } })[message];
  const { caller, answerer, call, answer } = await joinedOnUdp({ protocol: protocolNamed(outer), edit });
  const [syn, synAck] = [wrap(netchanPacket(0, 1, 0, u32(11))), wrap(netchanPacket(11, 2, 0, u32(22)), 1)];
  call(syn);
  await until(() => expect(answerer.heard).toEqual([syn]));
  answer(synAck);
  await until(() => expect(caller.heard).toEqual([synAck]));
  const data = wrap(netchanPacket(22, 4, 0, unreliable(input()), reliable(0, chat("hi"))));
  for (const packet of [data, wrap(netchanPacket(22, 4, 0, unreliable(input()))), data]) call(packet);
  const edited = wrap(netchanPacket(22, 4, 0, reliable(0, chat("farewell"))));
  await until(() => expect(answerer.heard).toEqual([syn, edited, edited]));
});

test("on TCP too, an edit inside a carrier mends its length and checksum", async () => {
  const schema = `version: 1
protocols:
  - name: outer
    endian: big
    on: { tcp: [7000] }
    header: [{ name: size, type: u8 }, { name: sum, type: u8, checksum: { algorithm: sum, from: 2, to: packetSize } }]
    length: { field: size }
    messages: [{ name: Wrap, fields: [{ name: data, type: bytes, size: rest }], payload: { field: data, as: inner } }]
  - name: inner
    endian: big
    on: { udp: [] }
    messages: [{ name: Say, fields: [{ name: text, type: text, size: rest }] }]`;
  const protocols = await loadProtocols(scratchFile("nested.yaml", schema));
  const { caller, answerer } = await joined({
    protocol: protocolNamed("outer", protocols),
    wiretap: new Wiretap({ protocols }),
    edit: when("Say", { set: { text: "AB" } }),
  });
  caller.socket.end(bytesOf([3, 0x41, 0x41], [3, 0x42, 0x42]));
  await until(() => expect(answerer.ending).toBe("closed"));
  expect(answerer.bytes).toEqual(bytesOf([4, 0x83, 0x41, 0x42], [4, 0x83, 0x41, 0x42]));
});

test("a delayed datagram is overtaken, and junk and empty ones pass", async () => {
  const { answerer, call } = await joinedOnUdp({
    protocol: protocolNamed("l4"),
    edit: when("StateQuery", { delay: 0.3 }),
  });
  const others = [response(), Uint8Array.of(1, 2, 3), new Uint8Array(0)];
  for (const packet of [query(), ...others]) call(packet);
  await until(() => expect(answerer.heard).toEqual([...others, query()]));
});

test("--sweep tries each value in turn on what the filter matches", async () => {
  const pod = await tcpServer((socket) => socket.write(bytesOf(...[1, 1, 9, 1, 1].map((state) => response(state)))));
  const rule = ["-Y", 'l4.applicationState == "waiting"', "--sweep", "l4.applicationState=3..5"];
  const { address, run } = await listening(["proxy", "--to", pod.text, ...rule]);
  const caller = await tcpClient(addressIn(address));
  await until(() => expect(caller.bytes).toEqual(bytesOf(...[3, 4, 9, 5, 3].map((state) => response(state)))));
  await until(() => expect(run.stderr).toContain(`StateResponse from ${pod.text}: setting l4.applicationState=5`));
});

test.each([
  [["--set", "aplicationState=2"], "aplicationState=2: no message has such a field"],
  [["--set", "applicationState=busy"], "applicationState takes a whole number or one of waiting"],
  [["--set", "applicationState=4294967296"], "applicationState takes a whole number from"],
  [["--drop"], "--drop needs -Y"],
])("%j is refused before any traffic", async (words, line) => {
  const { text } = await tcpServer(() => undefined);
  const run = await finished(["proxy", "--listen", "0", "--to", text, ...words]);
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(line) });
});

test("-t says how the times in the proxy's filter are meant", async () => {
  const { run } = await listening(["proxy", "--to", "127.0.0.1:9", "-t", "r", "-Y", "frame.time > 5", "--drop"]);
  expect(run.child.exitCode).toBeNull();
});

test("datagrams between an IPv4 end and an IPv6 one are decoded and edited", () => {
  const [caller, target] = [
    { host: "127.0.0.1", port: 4000 },
    { host: "::1", port: 4001 },
  ];
  const protocols = withFields("{ name: x, type: u8 }");
  const game = protocolNamed("game", protocols);
  const wiretap = new Wiretap({ protocols });
  expect(wiretap.datagram(game, caller, target, Uint8Array.of(1))).toMatchObject([
    { src: "[::ffff:7f00:1]:4000", dst: "[::1]:4001", fields: { x: 1 } },
  ]);
  wiretap.close();
  const editor = new DatagramEditor(game, protocols, { edit: () => ({ set: { x: 2 } }) }, () => wiretap.nextMoment());
  expect(editor.edit(target, caller, Uint8Array.of(1)).bytes).toEqual(Buffer.of(2));
});
