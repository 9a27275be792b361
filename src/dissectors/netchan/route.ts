// The two ways by which netchan packets reach a host: straight on UDP, or as IPX through a relay.
import type { Address, Arrival, Outgoing } from "../../engine/live-end.js";
import { BROADCAST_NODE } from "../../net/address.js";
import type { Protocol } from "../../schema/model.js";
import type { IpxAddress } from "../ipx/packets.js";
import { TunnelClient } from "../ipx/tunnel-client.js";
import { protocolNamed } from "../protocols.js";

export interface Route {
  /** The outermost protocol on the wire. */
  readonly protocol: Protocol;
  /** Sends what must come before any netchan packet. Returns when to ask again, or undefined once the way is open. */
  prepare(now: number, send: (outgoing: Outgoing) => void): number | undefined;
  wrap(packet: Uint8Array): Outgoing;
  /** The netchan packet in a datagram, unless it is from another sender than the host. */
  unwrap(arrival: Arrival, send: (outgoing: Outgoing) => void): Uint8Array | undefined;
  /** Takes the sender of the last packet for the host, since the request may have been a broadcast. */
  settle(): void;
}

export class DirectRoute implements Route {
  readonly protocol: Protocol;
  private host: Address | undefined = undefined;
  private lastSender: Address | undefined = undefined;

  constructor(protocols?: readonly Protocol[]) {
    this.protocol = protocolNamed("netchan", protocols);
  }

  prepare(): undefined {}

  wrap(bytes: Uint8Array): Outgoing {
    return { bytes, to: this.host };
  }

  unwrap({ bytes, from }: Arrival): Uint8Array | undefined {
    this.lastSender = from;
    return !this.host || (from.host === this.host.host && from.port === this.host.port) ? bytes : undefined;
  }

  settle(): void {
    this.host ??= this.lastSender;
  }
}

export interface RelayRouteOptions {
  /** The host's IPX node. Without it, the request is a broadcast. */
  readonly node?: string;
  /** The game's IPX socket, if not the usual one. */
  readonly socket?: number;
}

export class RelayRoute implements Route {
  readonly protocol: Protocol;
  private readonly tunnel: TunnelClient;
  private readonly called: IpxAddress;
  private host: IpxAddress | undefined = undefined;
  private lastSender: IpxAddress | undefined = undefined;

  constructor({ node = BROADCAST_NODE, socket }: RelayRouteOptions, protocols?: readonly Protocol[]) {
    this.called = { node, socket: socket ?? protocolNamed("netchan", protocols).schema.on.ipx?.[0] ?? 0 };
    this.tunnel = new TunnelClient(this.called.socket, protocols);
    this.protocol = this.tunnel.packets.protocol;
  }

  get isRegistered(): boolean {
    return this.tunnel.node !== undefined;
  }

  prepare(now: number, send: (outgoing: Outgoing) => void): number | undefined {
    if (this.isRegistered) return undefined;
    const { request, wakeAt } = this.tunnel.register(now);
    if (request) send({ bytes: request });
    return wakeAt;
  }

  wrap(packet: Uint8Array): Outgoing {
    return { bytes: this.tunnel.wrap(packet, this.host ?? this.called) };
  }

  unwrap({ bytes }: Arrival, send: (outgoing: Outgoing) => void): Uint8Array | undefined {
    const { delivery, reply } = this.tunnel.unwrap(bytes);
    if (reply) send({ bytes: reply });
    this.lastSender = delivery?.from;
    return !this.host || delivery?.from.node === this.host.node ? delivery?.payload : undefined;
  }

  settle(): void {
    this.host ??= this.lastSender;
  }
}
