import { BROADCAST_NODE } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import { type IpxAddress, IpxPackets } from "./packets.js";

const NO_NODE = "00:00:00:00:00:00";
const REGISTRATION_INTERVAL = 0.25;

export interface Unwrapped {
  /** A game's packet for this socket, and who sent it. */
  readonly delivery?: { readonly from: IpxAddress; readonly payload: Uint8Array };
  /** To be sent to the relay. */
  readonly reply?: Uint8Array;
}

/** One IPX socket behind a DOSBox relay, without I/O. It registers, and answers pings. */
export class TunnelClient {
  /** The node that the relay has assigned. */
  node: string | undefined = undefined;
  readonly packets: IpxPackets;
  private nextRegistration = Number.NEGATIVE_INFINITY;

  constructor(
    readonly socket: number,
    protocols?: readonly Protocol[],
  ) {
    this.packets = new IpxPackets(protocols);
  }

  /** For as long as there is no node: the request, if one is due, and when the next is. */
  register(now: number): { readonly request: Uint8Array | undefined; readonly wakeAt: number } {
    const isDue = now >= this.nextRegistration;
    if (isDue) this.nextRegistration = now + REGISTRATION_INTERVAL;
    const request = isDue ? this.packets.control("Registration", NO_NODE, NO_NODE) : undefined;
    return { request, wakeAt: this.nextRegistration };
  }

  wrap(payload: Uint8Array, to: IpxAddress): Uint8Array {
    return this.packets.data({ node: this.node ?? NO_NODE, socket: this.socket }, to, payload);
  }

  unwrap(datagram: Uint8Array): Unwrapped {
    const packet = this.packets.read(datagram);
    if (packet?.name === "RegistrationReply") this.node ??= packet.destination.node;
    if (!packet || !this.node) return {};
    const { name, source, destination, payload } = packet;
    if (name === "Ping") return { reply: this.packets.control("PingReply", this.node, source.node) };
    const isForThis = destination.socket === this.socket && [this.node, BROADCAST_NODE].includes(destination.node);
    return payload && isForThis ? { delivery: { from: source, payload } } : {};
  }
}
