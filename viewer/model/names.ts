import { integers, isType } from "../../src/analysis/known-messages.js";
import type { Roster } from "../../src/analysis/roster.js";
import type { CaptureEvent } from "../../src/engine/events.js";
import { BROADCAST_NODE, type Endpoint } from "../../src/net/address.js";

/** Names ends by the roster, or by the part they play: an IPX address is too long for a list. */
export function namerOf(events: readonly CaptureEvent[], roster: Roster): (end: Endpoint) => string {
  const parts = new Map<string, string>();
  const hosts = new Set<string>();
  for (const event of events) {
    if (event.kind !== "message") continue;
    if (isType(event.type, "ipx", "RegistrationReply")) parts.set(event.src, "relay");
    else if (isType(event.type, "thor", "State")) hosts.add(event.src);
    else if (isType(event.type, "thor", "Welcome") && integers(event.fields).player >= 0) {
      hosts.add(event.src);
      parts.set(event.dst, `player ${integers(event.fields).player}`);
    }
  }
  for (const [index, host] of [...hosts].entries()) parts.set(host, hosts.size > 1 ? `host ${index + 1}` : "host");
  return (end) => roster.nameOf(end) ?? parts.get(end.text) ?? (end.host === BROADCAST_NODE ? "everyone" : end.text);
}
