// What a protocol is called in Wireshark.
import { alternateName, tunnelName } from "../src/analysis/filter/wireshark-names.js";
import type { Protocol } from "../src/schema/model.js";

/** Wireshark's own IPX has this EtherType. */
const STOCK_ETHER_TYPE = 0x8137;
/** Words of its filter language, and pages of its preferences. It stops at once if a protocol has such a name. */
const RESERVED = new Set(
  `all all_eq all_ne and any any_eq any_ne bitand bitwise_and contains eq false ge gt in inf le lt matches nan ne not or
  true xor capture conv console extcap gui nameres print protocols statistics`.split(/\s+/),
);

/** Whether the protocol stands in front of Wireshark's own dissector of it. */
export function isStock({ schema }: Protocol): boolean {
  return schema.addressing !== undefined && schema.on.ethertype?.includes(STOCK_ETHER_TYPE) === true;
}

/** The plugin takes the preferred name if there is one and Wireshark has it free, and otherwise the alternate. */
export function wiresharkNames(protocol: Protocol): { preferred: string | undefined; alternate: string } {
  const { name } = protocol;
  const isUsable = /^[a-z]\w/.test(name) && !RESERVED.has(name);
  return {
    preferred: isStock(protocol) ? tunnelName(name) : isUsable ? name : undefined,
    alternate: alternateName(name),
  };
}
