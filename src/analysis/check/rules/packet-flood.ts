import type { Timestamp } from "../../../capture/frame.js";
import type { Flow } from "../../../engine/events.js";
import { memoize } from "../../../schema/memoize.js";
import { SlotCache } from "../../../schema/slot-cache.js";
import type { Rule } from "../report.js";

/** A game paced by the DOS clock sends about 18 packets a second, and Doom sends 35. */
const MAX_PACKETS_PER_SECOND = 100;
/** A flood is this many times what the peer sends. If both ends are equally fast, the game is designed that way. */
const MIN_TIMES_THE_PEER = 3;

/** One direction's totals, and what they were when its current second began. */
interface Counts {
  packets: number;
  reliable: number;
  start: Timestamp | null;
  readonly atStart: { packets: number; peerPackets: number; progress: number };
  isReported: boolean;
}

/** An end whose game loop is not paced. */
export const packetFlood: Rule = (report) => {
  const countsOf = new SlotCache(
    memoize(
      (_: Flow): Counts => ({
        packets: 0,
        reliable: 0,
        start: null,
        atStart: { packets: 0, peerPackets: 0, progress: 0 },
        isReported: false,
      }),
    ),
  );
  return {
    link({ flow, reliable }, moment): void {
      const own = countsOf.get(flow);
      const peer = countsOf.get(flow.reverse);
      const { atStart } = own;
      own.packets++;
      own.reliable = reliable;
      const progress = own.reliable + peer.reliable;
      const seconds = moment.time && own.start ? moment.time.since(own.start) : undefined;
      if (seconds === undefined || Math.abs(seconds) >= 1) {
        own.start = moment.time;
        own.isReported = false;
        atStart.packets = own.packets;
        atStart.peerPackets = peer.packets;
        atStart.progress = progress;
        return;
      }
      const packets = own.packets - atStart.packets;
      // Packets that carry or acknowledge new numbered messages are paced by the window, however fast they come.
      if (packets - (progress - atStart.progress) <= MAX_PACKETS_PER_SECOND || own.isReported || seconds <= 0) return;
      if (packets < MIN_TIMES_THE_PEER * (peer.packets - atStart.peerPackets)) return;
      own.isReported = true;
      report.add(moment, {
        code: "packet-flood",
        severity: "warning",
        about: flow.src,
        text: `${flow.src.text} sends ${Math.round(packets / seconds)} packets a second to ${flow.dst.text}`,
        hint: "Pace the game loop: send input once per tick, not once per pass.",
      });
    },
  };
};
