import { expect, test } from "vitest";
import { wordsOf } from "../../src/cli/live/typed-lines.js";
import { callTcp, callUdp, PodEnd, protocolNamed, SenderEnd, serveTcp } from "../../src/index.js";
import { parseAssignments } from "../../src/live/typed-values.js";
import { scratchFile } from "../support/cli.js";
import { l4Message, query, response } from "../support/l4.js";
import { concat } from "../support/packets.js";
import { closedPort, finished, kept, tcpServer, textOf, udpSocket, watched } from "../support/sockets.js";

function typed(protocol: string, line: string) {
  const [message, ...words] = wordsOf(line);
  const { send } = new SenderEnd(protocolNamed(protocol)).add(message, parseAssignments(words)).poll(0);
  return new Uint8Array(send[0].bytes);
}

test("names, enum names, flags, hex and quotes become the right bytes", () => {
  expect(typed("l4", "statequery timeStamp=26100")).toEqual(query());
  expect(typed("l4", "StateResponse applicationState=Waiting timeStamp=0x65f4")).toEqual(response(1));
  expect(typed("l4", "Unknown clientID=Application messageID=-5 messageFlags=reliable body=01:ff")).toEqual(
    l4Message({ clientID: 4, fromHost: 0, timeStamp: 0, messageID: -5, flags: 1 }, [1, 255]),
  );
  expect(typed("thor", `Chat text="it's on"`)).toEqual(concat([4, 0, 7], Buffer.from("it's on")));
  expect(typed("netchan_udp", "Ping token=7 connectionID=1 packetNumber=3")).toEqual(
    concat([2, 0, 0, 0, 1, 0, 3], [5, 0, 0, 0, 7]),
  );
  expect(typed("tetrinet", "Pline slot=2 text='a b'")).toEqual(concat(Buffer.from("pline 2 a b"), [0xff]));
  expect(typed("thor", "Input move=east fire=none")).toEqual(concat([5, 0xf2]));
  expect(typed("thor", 'State players[1].hp=9 shots=[{"x":1,"y":2,"direction":"west"}]')).toEqual(
    concat([6, 0, 0], new Uint8Array(11), [9], new Uint8Array(16), [0, 1, 1, 2, 6]),
  );
});

test.each([
  ["StateQuerry", "l4 has no message StateQuerry; there are ReceiveEggFile, "],
  ["StateQuery host=1", "there is no field host; there are clientID, "],
  ["StateQuery requestingHost", 'write FIELD=VALUE, not "requestingHost"'],
  ["StateQuery requestingHost=", 'requestingHost takes a whole number, not ""'],
  ["StateQuery requestingHost=1.5", "requestingHost takes a whole number"],
  ["StateQuery requestingHost=1 requestingHost=2", "requestingHost is given twice"],
  ["StateQuery requestingHost=3000000000", "requestingHost takes a whole number from"],
  ["StateResponse applicationState=busy", 'or one of waiting, not "busy"'],
  ["Unknown body=123", "body takes bytes in hex"],
  ['Unknown body="12', 'a " is not closed'],
])("%s is refused", (line, reason) => expect(() => typed("l4", line)).toThrow(reason));

test("send prints the exchange", async () => {
  const pod = await kept(serveTcp({}, () => new PodEnd()));
  const run = await finished(["send", textOf(pod.address), "StateQuery"]);
  expect(run).toMatchObject({ status: 0, stderr: "" });
  expect(run.stdout).toMatch(/StateQuery +host=1\n.*StateResponse +host=0 state=waiting/);
});

test("with -, a bad line gets one line, and the others are sent", async () => {
  const peers: ReturnType<typeof watched>[] = [];
  const { text } = await tcpServer((socket) => peers.push(watched(socket.on("end", () => socket.end()))));
  const lines = "\ufeff# start\r\nmessageID=7 body=aa\r\n\r\nNonsense\r\nUnknown messageID=8";
  const run = await finished(["send", text, "-", "--wait", "0"], lines);
  expect(run).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^podwire: line 4: l4 has no message [^\n]*\n$/),
  });
  const header = { fromHost: 0, timeStamp: 0 };
  expect(new Uint8Array(peers[0].bytes)).toEqual(
    concat(l4Message({ ...header, messageID: 7 }, [0xaa]), l4Message({ ...header, messageID: 8 })),
  );
});

test("a user's own protocol on UDP is chosen by its message's name", async () => {
  const schema = scratchFile(
    "echo.yaml",
    `version: 1
protocols:
  - name: echo
    endian: big
    on: { udp: [7] }
    header: [{ name: type, type: u8 }]
    messages:
      - { name: Knock, match: { type: 1 }, fields: [{ name: token, type: u16 }], response: Welcome }
      - { name: Welcome, match: { type: 2 }, fields: [{ name: token, type: u16 }] }`,
  );
  const { socket, address } = await udpSocket();
  socket.on("message", (packet, from) => socket.send(packet.fill(2, 0, 1), from.port, from.address));
  const run = await finished(["send", textOf(address), "Knock", "token=513", "--schema", schema]);
  expect(run).toMatchObject({ status: 0, stdout: expect.stringMatching(/Knock +token=513\n.*Welcome +token=513/) });
});

test("a refusal, silence and a hang-up each name their cause", async () => {
  const poll = () => new SenderEnd(protocolNamed("l4"), { timeout: 0.05 }).add("StateQuery").done();
  await expect(callTcp(await closedPort(), poll())).rejects.toThrow("refused the connection");
  await expect(callUdp((await udpSocket()).address, poll())).rejects.toThrow(
    "did not answer StateQuery with StateResponse",
  );
  const rude = await tcpServer((socket) => socket.once("data", () => socket.end()));
  const patient = new SenderEnd(protocolNamed("l4")).add("StateQuery").done();
  await expect(callTcp(rude.address, patient)).rejects.toThrow("closed the connection without answering StateQuery");
});
