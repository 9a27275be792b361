// The sentences in which `check`, `summary` and `decode` say what they read and what they did not.

import { counted } from "../../engine/events.js";
import { isBroadcast } from "../../net/address.js";
import { grouped } from "../../schema/grouped.js";
import { hexWord } from "../../schema/text.js";
import type { Roster } from "../roster.js";
import type { Coverage, FrameCount, UnreadConversation } from "./coverage.js";

const PORTS_NAMED = 3;
const KINDS_NAMED = 3;

export const HOW_TO_START =
  "If one is your game, draft a schema: podwire discover CAPTURE --draft game.yaml. Then add --schema game.yaml.";

const were = (count: number): string => (count === 1 ? "was" : "were");
const totalOf = (counts: readonly FrameCount[]): number => counts.reduce((sum, [, frames]) => sum + frames, 0);

/** "a, b and c" */
function listed(items: readonly string[]): string {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items.join("");
}

/** "UDP 1502", "IPX socket 0xabcd" */
function portText({ transport, server }: UnreadConversation): string {
  const isIp = transport === "tcp" || transport === "udp";
  return `${transport.toUpperCase()} ${isIp ? server.port : `socket ${hexWord(server.port)}`}`;
}

function packetsText(count: number, transport: UnreadConversation["transport"]): string {
  return counted(count, transport === "udp" ? "datagram" : transport === "tcp" ? "segment" : "packet");
}

/** " between Puck and Icarus", if the roster knows every host. */
function betweenText(conversations: readonly UnreadConversation[], roster: Roster): string {
  const names = new Set(
    conversations.flatMap(({ client, server }) =>
      [client, server].filter(({ host }) => !isBroadcast(host)).map((end) => roster.nameOf(end)),
    ),
  );
  if (names.has(undefined) || names.size < 2) return "";
  const [one, other, ...more] = names;
  return ` between ${more.length ? `${one}, ${other} and ${more.length} more` : `${one} and ${other}`}`;
}

/** "80 datagrams between Puck and Icarus on UDP 1502 were not decoded" */
export function undecodedText(
  { conversations, unlistedFrames, otherTraffic }: Coverage,
  roster: Roster,
): string | undefined {
  const ports = [...grouped(conversations, portText)]
    .map(([port, group]) => ({
      port,
      transport: group[0].transport,
      between: betweenText(group, roster),
      frames: group.reduce((sum, { frames }) => sum + frames, 0),
    }))
    // What the game's own machines say to each other matters more than a download beside it.
    .sort((a, b) => Math.sign(b.between.length) - Math.sign(a.between.length) || b.frames - a.frames);
  const parts = ports
    .slice(0, PORTS_NAMED)
    .map(({ port, transport, between, frames }) => `${packetsText(frames, transport)}${between} on ${port}`);
  const unnamed = ports.slice(PORTS_NAMED).reduce((sum, { frames }) => sum + frames, unlistedFrames);
  if (unnamed) parts.push(`${counted(unnamed, "packet")} on other ports`);
  const others = totalOf(otherTraffic);
  const kinds = otherTraffic.map(([what], index) => (index < KINDS_NAMED ? what : "...")).slice(0, KINDS_NAMED + 1);
  if (others) parts.push(`${counted(others, "frame")} of other traffic (${kinds.join(", ")})`);
  const total = ports.reduce((sum, { frames }) => sum + frames, unlistedFrames + others);
  return total ? `${listed(parts)} ${were(total)} not decoded` : undefined;
}

/** "44 frames are 802.11, which podwire does not read" */
export function unreadLinkText([link, frames]: FrameCount): string {
  return `${counted(frames, "frame")} ${frames === 1 ? "is" : "are"} ${link}, which podwire does not read`;
}

export function dropsText(dropped: number): string {
  return `the capturing program dropped ${counted(dropped, "packet")}`;
}

/** A sentence for each kind of traffic that was left out; none if all was read. */
export function unreadTexts(coverage: Coverage, roster: Roster): string[] {
  const undecoded = undecodedText(coverage, roster);
  const payloads = coverage.protocols
    .filter(({ unreadPayloads }) => unreadPayloads > 0)
    .map(
      ({ name, unreadPayloads }) =>
        `${counted(unreadPayloads, "payload")} inside ${name} ${were(unreadPayloads)} not decoded`,
    );
  return [...coverage.unreadLinks.map(unreadLinkText), ...(undecoded ? [undecoded] : []), ...payloads];
}

/** "18 messages of l4 (2 unknown) in 55 frames" */
export function readText({ frames, protocols }: Coverage): string {
  const messages = protocols.reduce((sum, each) => sum + each.messages, 0);
  const unknown = protocols.reduce((sum, each) => sum + each.unknown, 0);
  const names = protocols.length ? ` of ${listed(protocols.map(({ name }) => name))}` : "";
  return `${counted(messages, "message")}${names}${unknown ? ` (${unknown} unknown)` : ""} in ${counted(frames, "frame")}`;
}

export function conversationRows(conversations: readonly UnreadConversation[], roster: Roster): string[][] {
  return conversations.map((conversation) => {
    const { client, server, frames, payloadBytes } = conversation;
    const ends = `${roster.describe(client)} > ${roster.describe(server)}`;
    return [portText(conversation), ends, counted(frames, "packet"), counted(payloadBytes, "byte")];
  });
}
