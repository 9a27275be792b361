import type { Socket } from "node:dgram";
import { isType } from "../analysis/known-messages.js";
import { BROADCAST_NODE, formatMac } from "../net/address.js";
import { codecOf } from "../schema/codec.js";
import { encoderOf } from "../schema/encoder.js";
import { fieldAt, messageType, type Protocol } from "../schema/model.js";
import { type Address, addressText, hostBytes, udpPacket } from "./ip-packets.js";
import type { Wiretap } from "./wiretap.js";

const CHECKS_PER_TIMEOUT = 6;

export interface RelayOptions {
  readonly ipx: Protocol;
  readonly maxClients: number;
  readonly idleSeconds: number;
  readonly tell: (news: string) => void;
}

interface Client {
  readonly address: Address;
  lastHeard: number;
}

/** As in DOSBox, a node is the client's IPv4 address and UDP port. */
function nodeOf({ host, port }: Address): string {
  return formatMac(Buffer.concat([hostBytes(host), Buffer.of(port >> 8, port)]), 0);
}

/** Relays IPX between registered clients. Returns the function that stops it. */
export function serveRelay(
  socket: Socket,
  wiretap: Wiretap,
  { ipx, maxClients, idleSeconds, tell }: RelayOptions,
): () => void {
  const codec = codecOf(ipx);
  const own = { host: socket.address().address, port: socket.address().port };
  const ownNode = nodeOf(own);
  const destinationAt = fieldAt(ipx.header, "destination.node").offset as number;
  const clients = new Map<string, Client>();
  let hasToldOfLimit = false;

  const send = ({ address }: Client, packet: Uint8Array): void => {
    // A client that has gone is dealt with by its silence.
    socket.send(packet, address.port, address.host, () => undefined);
    wiretap.packet(udpPacket(own, address, packet));
  };
  const tunnelPacket = (message: string, node: string): Uint8Array =>
    encoderOf(messageType(ipx, message))({ source: { node: ownNode }, destination: { node } });

  const register = (address: Address, node: string): void => {
    if (!clients.has(node) && clients.size >= maxClients) {
      if (!hasToldOfLimit)
        tell(`turned away ${addressText(address)}: the relay has its ${maxClients} clients (see --max-clients)`);
      hasToldOfLimit = true;
      return;
    }
    const client = { address, lastHeard: performance.now() };
    clients.set(node, client);
    send(client, tunnelPacket("RegistrationReply", node));
  };

  socket.on("message", (packet, { address: host, port }) => {
    const address = { host, port };
    const node = nodeOf(address);
    const isWhole = packet.length >= codec.headerSize && port !== 0;
    const type = codec.identify(packet, 0, packet.length);
    const sender = clients.get(node);
    wiretap.packet(udpPacket(address, own, packet));
    if (isWhole && isType(type, "ipx", "Registration")) register(address, node);
    else if (isWhole && sender) {
      sender.lastHeard = performance.now();
      const destination = formatMac(packet, destinationAt);
      const receivers =
        destination === BROADCAST_NODE
          ? [...clients.values()].filter((client) => client !== sender)
          : [clients.get(destination)];
      for (const receiver of receivers) if (receiver) send(receiver, packet);
      if (isType(type, "ipx", "Ping") && destination === BROADCAST_NODE) send(sender, tunnelPacket("PingReply", node));
    }
  });

  const sweep = setInterval(
    () => {
      for (const [node, client] of clients) {
        const silence = (performance.now() - client.lastHeard) / 1000;
        if (silence > idleSeconds) {
          clients.delete(node);
          hasToldOfLimit = false;
          tell(`dropped ${addressText(client.address)} after ${idleSeconds} s of silence`);
        }
        // DOSBox says nothing while its user sits in a menu, but it answers a ping to the broadcast node.
        else if (silence > idleSeconds / 2) send(client, tunnelPacket("Ping", BROADCAST_NODE));
      }
    },
    (idleSeconds * 1000) / CHECKS_PER_TIMEOUT,
  );

  return () => {
    clearInterval(sweep);
    socket.close();
  };
}
