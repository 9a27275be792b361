// Plain sockets on loopback, as the peers of podwire's live ends.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished, vi } from "vitest";
import type { Listener } from "../../src/live/sockets.js";
import { start } from "./cli.js";

export const until = (check: () => void) => vi.waitFor(check, { timeout: 20_000, interval: 2 });
export const textOf = ({ host, port }: { host: string; port: number }) => `${host}:${port}`;
export const addressIn = (text: string) => ({ host: text.split(":")[0], port: Number(text.split(":")[1]) });

export async function finished(words: string[], input?: string | Uint8Array) {
  const run = start(words);
  run.child.stdin.end(input);
  return { status: await run.exited, stdout: run.stdout, stderr: run.stderr };
}

/** Closes the listener when the test is over. */
export async function kept(starting: Promise<Listener>) {
  const listener = await starting;
  onTestFinished(() => listener.close().catch(() => undefined));
  return listener;
}

/** Gathers what a socket receives, and how it ends. */
export function watched(socket: Socket) {
  const peer = { socket, bytes: Buffer.alloc(0), ending: undefined as string | undefined };
  socket.on("data", (bytes) => {
    peer.bytes = Buffer.concat([peer.bytes, bytes]);
  });
  socket.on("end", () => {
    peer.ending ??= "closed";
  });
  socket.on("error", () => {
    peer.ending = "reset";
  });
  return peer;
}

export async function tcpServer(serve: (socket: Socket) => void, host = "127.0.0.1", port = 0) {
  const sockets: Socket[] = [];
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.push(socket);
    serve(socket.on("error", () => undefined));
  });
  await once(server.listen(port, host), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const address = { host, port: (server.address() as AddressInfo).port };
  return { server, address, text: textOf(address) };
}

/** An address of this test's own on which nothing listens any more. */
export async function closedPort() {
  const { server, address } = await tcpServer(() => undefined);
  await new Promise((closed) => server.close(closed));
  return address;
}

export async function tcpClient({ host, port }: { host: string; port: number }) {
  const peer = watched(connect({ host, port, allowHalfOpen: true, noDelay: true }));
  onTestFinished(() => void peer.socket.destroy());
  await once(peer.socket, "connect");
  return peer;
}

export async function udpSocket(host = "127.0.0.1") {
  const socket = createSocket("udp4").bind(0, host);
  await once(socket, "listening");
  onTestFinished(() => void socket.close());
  const heard: Uint8Array[] = [];
  socket.on("message", (packet) => heard.push(new Uint8Array(packet)));
  const send = (packet: Uint8Array, to: { host: string; port: number }) => socket.send(packet, to.port, to.host);
  return { socket, heard, send, address: { host, port: socket.address().port } };
}
