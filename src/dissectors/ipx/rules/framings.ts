import { BoundedMap } from "../../../analysis/bounded-map.js";
import { Places, type Rule } from "../../../analysis/check/report.js";
import type { Flow } from "../../../engine/events.js";
import { BROADCAST_NODE, type Endpoint } from "../../../net/address.js";
import { grouped } from "../../../schema/grouped.js";
import { SlotCache } from "../../../schema/slot-cache.js";

const MIN_PACKETS = 3;
/** Lower sockets are NetWare's own, whose servers announce themselves in every framing on purpose. */
const FIRST_GAME_SOCKET = 0x1000;

/** One socket of one node, with the framings that it sends in. */
interface Player {
  readonly end: Endpoint;
  readonly framings: Set<string>;
  readonly sent: Places;
  /** It has sent a packet that was no broadcast, so it must have heard that node. */
  hasAddressed: boolean;
  wasAddressed: boolean;
}

/** Nodes on one Ethernet that call on the same socket in different framings, and so do not hear each other. */
export const ipxFramings: Rule = (report) => {
  const players = new BoundedMap(
    (_: string, end: Endpoint): Player => ({
      end,
      framings: new Set(),
      sent: new Places(),
      hasAddressed: false,
      wasAddressed: false,
    }),
  );
  const senderOf = new SlotCache(({ src, dst }: Flow) => {
    const sender = players.obtain(src.text, src);
    if (dst.host !== BROADCAST_NODE) sender.hasAddressed = players.obtain(dst.text, dst).wasAddressed = true;
    return sender;
  });
  const isPlaying = ({ hasAddressed, wasAddressed }: Player): boolean => hasAddressed && wasAddressed;
  const framingText = ({ framings }: Player): string => [...framings].join(" and ");

  return {
    addressed(_header, flow, _hop, moment, _isCopy, framing): void {
      if (!framing || flow.src.port < FIRST_GAME_SOCKET) return;
      const { framings, sent } = senderOf.get(flow);
      framings.add(framing);
      sent.add(moment);
    },
    finish(): void {
      const senders = [...players.values()].filter(({ sent }) => sent.count >= MIN_PACKETS);
      for (const [socket, group] of grouped(senders, ({ end }) => String(end.port))) {
        // One node stands for all that use the same framings.
        const kinds = [...grouped(group, framingText).values()].map(([first]) => first);
        const strangerTo = ({ framings }: Player): Player | undefined =>
          kinds.find((other) => ![...other.framings].some((framing) => framings.has(framing)));
        const odd = group.filter(strangerTo);
        const player = odd.find((each) => !isPlaying(each)) ?? odd[0];
        const other = player && strangerTo(player);
        if (!other) continue;
        report.add(player.sent, {
          code: "ipx-framing",
          severity: isPlaying(player) ? "note" : "error",
          about: player.end,
          subject: socket,
          replaces: ["syn-unanswered"],
          text: `${player.end.text} sends in ${framingText(player)}, but ${other.end.text} in ${framingText(other)}`,
          hint: "An IPX driver hears only its own framing. Set the same frame type on every machine (the Frame line of NET.CFG).",
        });
      }
    },
  };
};
