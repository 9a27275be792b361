import type { Address } from "../engine/live-end.js";
import { type Endpoint, endpointAt } from "../net/address.js";

/** The two ends of a packet. A proxy can join an IPv4 end to an IPv6 one, and the IPv4 address then takes its mapped form. */
export function endpointsOf(from: Address, to: Address): [Endpoint, Endpoint] {
  const isIpv6 = from.host.includes(":") || to.host.includes(":");
  const endpointOf = ({ host, port }: Address): Endpoint =>
    endpointAt({ host: isIpv6 && !host.includes(":") ? `::ffff:${host}` : host, port });
  return [endpointOf(from), endpointOf(to)];
}
