import { type Address, type Arrival, End } from "../../engine/live-end.js";
import { BROADCAST_NODE, endpointAt, formatMac, hostBytes } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import { IpxPackets } from "./packets.js";

const CHECKS_PER_TIMEOUT = 6;
/** A full relay gives a newcomer the place of a client only if that one has been silent for this long. */
const REPLACEABLE_AFTER_SECONDS = 60;

export interface RelayOptions {
  readonly protocols?: readonly Protocol[];
  /** The default is 64. */
  readonly maxClients?: number;
  /** Seconds after which a client that answers no ping is dropped. Without it, a quiet client stays, as in DOSBox. */
  readonly idleTimeout?: number;
  /** Takes a line about each client that is dropped or turned away. */
  readonly onNews?: (news: string) => void;
}

interface Client {
  readonly address: Address;
  lastHeard: number;
}

/** As in DOSBox, a node is the client's IPv4 address and UDP port. */
function nodeOf({ host, port }: Address): string {
  return formatMac(Uint8Array.of(...hostBytes(host).subarray(-4), port >> 8, port), 0);
}

/** A DOSBox relay: it forwards IPX packets between the clients that have registered. */
export class RelayEnd extends End {
  private readonly packets: IpxPackets;
  private readonly clients = new Map<string, Client>();
  private ownNode = "";
  private nextCheck = 0;
  private hasToldOfLimit = false;

  constructor(private readonly options: RelayOptions = {}) {
    const packets = new IpxPackets(options.protocols);
    super(packets.protocol);
    this.packets = packets;
  }

  override open(_now: number, local: Address): void {
    this.ownNode = nodeOf(local);
  }

  receive({ bytes, from }: Arrival, now: number): void {
    const packet = this.packets.read(bytes);
    const node = nodeOf(from);
    const sender = this.clients.get(node);
    if (packet?.name === "Registration") this.register(node, { address: from, lastHeard: now });
    else if (packet && sender) {
      sender.lastHeard = now;
      const isBroadcast = packet.destination.node === BROADCAST_NODE;
      const receivers = isBroadcast
        ? [...this.clients.values()].filter((client) => client !== sender)
        : [this.clients.get(packet.destination.node)];
      for (const receiver of receivers) if (receiver) this.send(bytes, receiver.address);
      if (packet.name === "Ping" && isBroadcast) this.speak("PingReply", node, sender);
    }
  }

  protected override advance(now: number): number | undefined {
    const { idleTimeout } = this.options;
    if (idleTimeout === undefined) return undefined;
    if (now < this.nextCheck) return this.nextCheck;
    for (const [node, client] of this.clients) {
      const silence = now - client.lastHeard;
      if (silence > idleTimeout) this.drop(node, client, `after ${idleTimeout} s of silence`);
      // DOSBox says nothing while its user sits in a menu, but it answers a ping to the broadcast node.
      else if (silence > idleTimeout / 2) this.speak("Ping", BROADCAST_NODE, client);
    }
    this.nextCheck = now + idleTimeout / CHECKS_PER_TIMEOUT;
    return this.nextCheck;
  }

  private register(node: string, client: Client): void {
    if (!this.clients.has(node) && !this.makeRoom(client)) return;
    this.clients.set(node, client);
    this.speak("RegistrationReply", node, client);
  }

  private makeRoom(newcomer: Client): boolean {
    const { maxClients = 64, onNews } = this.options;
    if (this.clients.size < maxClients) return true;
    const name = endpointAt(newcomer.address).text;
    const [node, quietest] = [...this.clients].reduce((a, b) => (b[1].lastHeard < a[1].lastHeard ? b : a));
    if (newcomer.lastHeard - quietest.lastHeard >= REPLACEABLE_AFTER_SECONDS) {
      this.drop(node, quietest, `to make room for ${name}; it was the longest silent`);
      return true;
    }
    if (!this.hasToldOfLimit)
      onNews?.(`turned away ${name}: the relay has its ${maxClients} clients (see --max-clients)`);
    this.hasToldOfLimit = true;
    return false;
  }

  private drop(node: string, { address }: Client, why: string): void {
    this.clients.delete(node);
    this.hasToldOfLimit = false;
    this.options.onNews?.(`dropped ${endpointAt(address).text} ${why}`);
  }

  private speak(message: string, node: string, { address }: Client): void {
    this.send(this.packets.control(message, this.ownNode, node), address);
  }
}
