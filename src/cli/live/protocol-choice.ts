import type { Transport } from "../../live/sockets.js";
import { named } from "../../live/typed-values.js";
import type { Protocol } from "../../schema/model.js";
import { UsageError } from "../status.js";

export const transportOption = {
  udp: { type: "boolean", describe: "Use UDP, for a protocol that is also on TCP" },
} as const;

export const protocolOption = {
  protocol: { type: "string", requiresArg: true, describe: "The protocol to speak; the default follows from the port" },
  ...transportOption,
} as const;

export interface Choice {
  readonly protocol: Protocol;
  readonly transport: Transport;
  readonly usualPort: number | undefined;
  /** Nothing on the command line pointed to it. */
  readonly isDefault?: boolean;
}

interface Clues {
  readonly protocol?: string;
  readonly udp?: boolean;
  readonly ports: readonly (number | undefined)[];
  /** Rules out protocols that the rest of the command line does not fit, unless it would rule out all. */
  readonly fits?: (protocol: Protocol) => boolean;
}

/** The protocol that is named, else one that has one of the ports, else the first. TCP comes before UDP. */
export function chooseProtocol(protocols: readonly Protocol[], { protocol: name, udp, ports, fits }: Clues): Choice {
  const transports: Transport[] = udp ? ["udp"] : ["tcp", "udp"];
  const choices = protocols.flatMap((protocol) =>
    transports.flatMap((transport) => {
      const usualPorts = protocol.schema.on[transport];
      return usualPorts ? [{ name: protocol.name, protocol, transport, usualPorts, usualPort: usualPorts.at(0) }] : [];
    }),
  );
  if (choices.length === 0) throw new UsageError("no protocol is left to speak");
  if (name === undefined) {
    const fitting = choices.filter(({ protocol }) => fits?.(protocol));
    const likely = fitting.length ? fitting : choices;
    const [onPort] = ports.flatMap((port) => likely.filter(({ usualPorts }) => usualPorts.includes(port ?? -1)));
    return onPort ?? { ...likely[0], isDefault: fitting.length === 0 };
  }
  const choice = named(choices, name);
  if (choice) return choice;
  const names = [...new Set(choices.map((each) => each.name))].join(", ");
  throw new UsageError(`--protocol ${name}: the protocols on ${udp ? "UDP" : "TCP or UDP"} are ${names}`);
}
