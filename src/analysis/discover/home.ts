// Which protocol a group's messages belong to in a draft, and what is known of that protocol already.
import type { Protocol } from "../../schema/model.js";
import type { Bindings, Values } from "../../schema/types.js";
import type { Habits } from "./style.js";
import type { Framing } from "./traffic/framing.js";
import type { Group } from "./traffic/groups.js";

export interface Home {
  readonly name: string;
  /** The protocol, if it exists. */
  readonly protocol?: Protocol;
  /** The messages are among its `items`. */
  readonly isItems?: boolean;
  /** Where a new protocol is. */
  readonly on?: Bindings;
  readonly framing?: Framing;
  /** It has no fields yet, so a draft can give it a header and a trailer. */
  readonly isBlank: boolean;
  /** The header's values in all of the group's messages. */
  readonly match: Values;
}

function isBlank({ own, schema, framing }: Protocol): boolean {
  return (
    own === schema &&
    !own.header?.length &&
    !own.trailer?.length &&
    own.messages.length === 0 &&
    framing.kind === "whole"
  );
}

/** `protocols` are all that are loaded. A new one does not take the name of any. */
export function homeOf({ origin }: Group, protocols: readonly Protocol[]): Home {
  const newHome = (stem: string, on: Bindings): Home => {
    let name = stem.toLowerCase();
    while (protocols.some((each) => each.name === name)) name += "_2";
    return { name, on, isBlank: true, match: {} };
  };
  if ("port" in origin) {
    const { transport, port, framing } = origin;
    return { ...newHome(`${transport}_${port}`, { [transport]: [port] }), framing };
  }
  const { type, match } = origin;
  const { protocol, payload } = type;
  const [path, key] = Object.entries(match)[0] ?? [];
  // A carrier's payload is a protocol of its own, bound to the socket or channel that it came on.
  if (payload && path && typeof key === "number") {
    const keyText = protocol.schema.addressing ? key.toString(16) : key;
    return newHome(`${path.replace(/.*\./, "").replace(/\W/g, "")}_${keyText}`, { [payload.table]: [key] });
  }
  return {
    name: protocol.name,
    protocol,
    isItems: protocol.own !== protocol.schema,
    isBlank: isBlank(protocol),
    match,
  };
}

/** What a protocol's schema says of how its unknown messages are likely to be laid out. */
export function habitsIn(protocol: Protocol): Habits {
  const { header, schema } = protocol;
  if (isBlank(protocol)) return { likelyEndian: schema.endian };
  return { endian: schema.endian, isInWords: header.length > 2 && header.every(({ width }) => width === 4) };
}

export function habitsOf({ protocol, framing }: Home): Habits {
  if (framing?.by === "length") return { likelyEndian: framing.size > 1 ? framing.endian : undefined, length: framing };
  return protocol ? habitsIn(protocol) : {};
}
