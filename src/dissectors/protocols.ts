import type { Protocol } from "../schema/model.js";
import { lazyProtocol } from "../schema/resolve.js";
import type { ProtocolSchema } from "../schema/types.js";
import { box86 } from "./box86/schema.js";
import { chocolateDoom } from "./chocolate-doom/schema.js";
import { doom } from "./doom/schema.js";
import { ipx } from "./ipx/schema.js";
import { ipxwrapper } from "./ipxwrapper/schema.js";
import { l4 } from "./l4/schema.js";
import { netchan } from "./netchan/schema.js";
import { netchanUdp } from "./netchan-udp/schema.js";
import { rott } from "./rott/schema.js";
import { tetrinet } from "./tetrinet/schema.js";
import { thor } from "./thor/schema.js";

export const BUILT_IN_SCHEMAS: readonly ProtocolSchema[] = [
  l4,
  ipx,
  netchan,
  thor,
  netchanUdp,
  doom,
  rott,
  chocolateDoom,
  tetrinet,
  ipxwrapper,
  box86,
];

let builtIn: readonly Protocol[] | undefined;

export function builtInProtocols(): readonly Protocol[] {
  builtIn ??= BUILT_IN_SCHEMAS.map(lazyProtocol);
  return builtIn;
}

export function protocolNamed(name: string, protocols: readonly Protocol[] = builtInProtocols()): Protocol {
  const found = protocols.find((protocol) => protocol.name === name);
  if (!found) throw new RangeError(`no protocol ${name}; there are ${protocols.map((each) => each.name).join(", ")}`);
  return found;
}
