import { ipEndpoint } from "../../net/address.js";
import type { Packet } from "../../net/packet.js";
import type { Protocol } from "../../schema/model.js";
import { Flow } from "../events.js";
import { LinkDissector } from "../link/dissector.js";
import { IpxDissector } from "./addressed.js";
import { type Conversation, Conversations } from "./conversations.js";
import type { Datagram, DatagramContext } from "./datagram.js";
import { PayloadRouter } from "./payload-router.js";

const EXPIRY_SECONDS = 1;

/** Everything that is not on TCP. */
export class DatagramDissector {
  private readonly conversations = new Conversations();
  private readonly links: LinkDissector;
  private readonly payloads: PayloadRouter;
  private readonly ipxPackets: IpxDissector;
  private nextExpiry = 0;

  constructor(private readonly context: DatagramContext) {
    const { protocols } = context;
    this.links = new LinkDissector(protocols.find(({ schema }) => schema.link) as Protocol, context);
    this.payloads = new PayloadRouter("udp", context, this.links);
    const ipx = protocols.find(({ schema }) => schema.addressing) as Protocol;
    this.ipxPackets = new IpxDissector(ipx, context, new PayloadRouter("ipx", context, this.links));
  }

  ipx(packet: Packet): void {
    this.ipxPackets.packet(packet);
  }

  /** A live end knows its protocol, and passes it as `known`. */
  udp(packet: Packet, known?: Protocol): Conversation | undefined {
    const { conversations, payloads } = this;
    conversations.key.loadPacket(packet);
    const { side } = conversations.key;
    let conversation = conversations.find(packet.frame.frame);
    if (!conversation?.protocol) {
      const datagram = datagramOf(packet, undefined);
      const protocol =
        known ?? payloads.recognise(datagram, packet.sourcePort, packet.destinationPort) ?? this.tunnelIn(packet);
      if (!protocol && !payloads.mayBeRequest(datagram)) return undefined;
      conversation ??= conversations.open(flowOf(packet), packet.frame.frame);
      conversation.protocol = protocol;
    }
    if (conversation.protocol === this.ipxPackets.codec.protocol) this.ipxPackets.packet(packet, conversation, side);
    else this.plain(packet, conversation, side);
    return conversation;
  }

  /** Ends what has been silent for long. */
  expire(): void {
    const { seconds } = this.context.clock;
    if (seconds < this.nextExpiry) return;
    this.nextExpiry = seconds + EXPIRY_SECONDS;
    this.links.expire(false);
  }

  finish(): void {
    this.links.expire(true);
  }

  private tunnelIn({ bytes, start, end, missing }: Packet): Protocol | undefined {
    const { codec } = this.ipxPackets;
    return end - start >= codec.headerSize && codec.hasSignature(bytes, start, end + missing)
      ? codec.protocol
      : undefined;
  }

  private plain(packet: Packet, conversation: Conversation, side: number): void {
    const isCopy = conversation.copies[side].isCopy(packet, packet.start, undefined);
    if (isCopy && !this.context.showsRepeats) return;
    const datagram = datagramOf(packet, isCopy ? "copy" : undefined);
    if (conversation.protocol) this.payloads.deliver(conversation.protocol, conversation, side, datagram);
    else this.payloads.holdRequest(conversation, side, datagram);
  }
}

function datagramOf({ frame: moment, bytes, start, end, missing }: Packet, repeat: Datagram["repeat"]): Datagram {
  return { moment, bytes, start, end, missing, carrier: undefined, hop: undefined, repeat };
}

function flowOf({ bytes, sourceAt, destinationAt, addressSize, sourcePort, destinationPort }: Packet): Flow {
  return new Flow(
    "udp",
    ipEndpoint(bytes, sourceAt, addressSize, sourcePort),
    ipEndpoint(bytes, destinationAt, addressSize, destinationPort),
  );
}
