import { FlowKey, FlowTable } from "../net/flow-table.js";
import { ACK, FIN, type Packet, RST, SYN } from "../net/packet.js";

/** Wireshark forgets no conversation, so neither can its numbering be followed without remembering each. */
export const MAX_NUMBERED_CONVERSATIONS = 65_536;

interface Stream {
  readonly number: number;
  /** The first sequence number seen from each side. */
  readonly firstSequences: (number | undefined)[];
  hasEnded: boolean;
}

export class TooManyConversationsError extends Error {}

/** Numbers the TCP or the UDP conversations of a capture as Wireshark does, for `tcp.stream` and `udp.stream`. */
export class StreamNumbers {
  private readonly key = new FlowKey();
  private readonly streams = new FlowTable<Stream>();
  private count = 0;

  udp(packet: Packet): number {
    this.key.loadPacket(packet);
    return (this.streams.get(this.key) ?? this.open("udp")).number;
  }

  /** A SYN on ports that were used before starts a new stream, unless it only repeats the first. */
  tcp(packet: Packet): number {
    const { key } = this;
    const { flags, sequence } = packet;
    key.loadPacket(packet);
    let stream = this.streams.get(key) ?? this.open("tcp");
    const first = stream.firstSequences[key.side];
    if ((flags & (SYN | ACK)) === SYN && first !== undefined && (first !== sequence || stream.hasEnded))
      stream = this.open("tcp");
    // Without its SYN, a side is taken to have begun just before the first byte seen.
    stream.firstSequences[key.side] ??= flags & SYN ? sequence : (sequence - 1) | 0;
    if (flags & ACK) stream.firstSequences[1 - key.side] ??= (packet.acknowledgement - 1) | 0;
    stream.hasEnded ||= (flags & (FIN | RST)) !== 0;
    return stream.number;
  }

  private open(transport: string): Stream {
    const stream = { number: this.count++, firstSequences: [undefined, undefined], hasEnded: false };
    this.streams.set(this.key, stream);
    if (this.streams.size <= MAX_NUMBERED_CONVERSATIONS) return stream;
    throw new TooManyConversationsError(
      `${transport}.stream works up to ${MAX_NUMBERED_CONVERSATIONS.toLocaleString("en")} pairs of ends, and the capture has more; filter by address and port instead`,
    );
  }
}
