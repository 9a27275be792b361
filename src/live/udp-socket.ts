// Opens UDP sockets, for the ends and for the proxy.
import { createSocket, type Socket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import type { Address } from "../engine/live-end.js";
import { type ListenAddress, LOOPBACK, PeerError, problemOf } from "./sockets.js";

const RECEIVE_BUFFER_SIZE = 1 << 20;

export async function bindUdp({ host = LOOPBACK, port = 0 }: ListenAddress): Promise<Socket> {
  const socket = createSocket({ type: isIPv6(host) ? "udp6" : "udp4", recvBufferSize: RECEIVE_BUFFER_SIZE });
  try {
    await once(socket.bind(port, host), "listening");
    return socket;
  } catch (error) {
    socket.close();
    throw error;
  }
}

/** The address with its host as numbers. Rejects with a PeerError. */
export async function resolveUdp(address: Address): Promise<Address> {
  try {
    return { host: (await lookup(address.host, { family: isIPv6(address.host) ? 6 : 4 })).address, port: address.port };
  } catch (error) {
    throw new PeerError(address, problemOf(error));
  }
}

/** A socket for talking to an address from `resolveUdp`. Rejects with a PeerError. */
export async function dialUdp(peer: Address, hearsAnyone = false): Promise<Socket> {
  const [loopback, anywhere] = isIPv6(peer.host) ? ["::1", "::"] : [LOOPBACK, "0.0.0.0"];
  let socket: Socket | undefined;
  try {
    socket = await bindUdp({ host: peer.host === "::1" || peer.host.startsWith("127.") ? loopback : anywhere });
    if (hearsAnyone) socket.setBroadcast(true);
    else {
      socket.connect(peer.port, peer.host);
      await once(socket, "connect");
    }
    return socket;
  } catch (error) {
    socket?.close();
    throw new PeerError(peer, problemOf(error));
  }
}
