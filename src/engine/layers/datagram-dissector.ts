import { ipEndpoint } from "../../net/address.js";
import type { Packet } from "../../net/packet.js";
import type { Protocol } from "../../schema/model.js";
import { Flow } from "../events.js";
import { type Conversation, Conversations } from "./conversations.js";
import { Datagram, type Surroundings } from "./datagram.js";
import { Layers } from "./layers.js";
import type { Table } from "./table.js";

const EXPIRY_SECONDS = 1;

/** Takes the packets that are not TCP to their protocols. */
export class DatagramDissector {
  readonly layers: Layers;
  /** While a frame inside a message is read: that frame. */
  wrapper: Datagram | undefined = undefined;
  private readonly conversations = new Conversations();
  private readonly ports: Table;
  private readonly etherTypes: Table;
  private nextExpiry = 0;

  constructor(private readonly surroundings: Surroundings) {
    this.layers = new Layers(surroundings);
    this.ports = this.layers.tableOf("udp");
    this.etherTypes = this.layers.tableOf("ethertype");
  }

  /** Takes a packet that lies straight on the link. Returns false if no protocol has its type. */
  onLink(etherType: number, packet: Packet): boolean {
    const [protocol] = this.etherTypes.boundTo(etherType);
    if (protocol) this.layers.readAddressed(protocol, this.payloadOf(packet, this.wrapper?.repeat));
    return protocol !== undefined;
  }

  /** Without `forced`, the ports and the content choose the protocol. */
  udp(packet: Packet, forced?: Protocol): Conversation | undefined {
    const { conversations, layers, ports } = this;
    const { frame, sourcePort, destinationPort } = packet;
    conversations.key.loadPacket(packet);
    const { side } = conversations.key;
    let conversation = conversations.find(frame.frame);
    const unread = conversation?.session ? undefined : this.payloadOf(packet, undefined);
    const protocol = unread && (forced ?? ports.recognise(unread, [destinationPort, sourcePort]));
    const request = unread && !protocol ? ports.possibleRequest(unread) : undefined;
    if (unread && !protocol && !request) return undefined;
    conversation ??= conversations.open(flowOf(packet), frame);
    if (protocol) layers.seat(protocol, conversation, side, ports.senderBy(protocol, destinationPort, sourcePort));

    const session = conversation.session ?? conversation.riders.sessionOf(request?.protocol as Protocol, side);
    // A packet with addresses of its own is told from its copies by those, across all hops.
    const isCopy =
      !session.isAddressed && session.copies[side].isCopy(packet, packet.start, packet.end, this.wrapper?.hop);
    if (isCopy && !this.surroundings.showsRepeats) return conversation;
    const datagram = this.payloadOf(packet, isCopy ? "copy" : this.wrapper?.repeat);
    if (request) layers.holdRequest(request, datagram, session.flows[side]);
    else layers.read(session, side, datagram);
    return conversation;
  }

  /** Ends what has been silent for long. */
  expire(): void {
    const { seconds } = this.surroundings.clock;
    if (seconds < this.nextExpiry) return;
    this.nextExpiry = seconds + EXPIRY_SECONDS;
    this.layers.links.expire();
  }

  finish(): void {
    this.layers.links.finish();
  }

  private payloadOf(packet: Packet, repeat: Datagram["repeat"]): Datagram {
    const { frame, bytes, start, end, missing } = packet;
    return new Datagram(frame, bytes, start, end, missing, this.wrapper?.outer, this.wrapper?.hop, repeat, packet);
  }
}

function flowOf({ bytes, sourceAt, destinationAt, addressSize, sourcePort, destinationPort }: Packet): Flow {
  return new Flow(
    "udp",
    ipEndpoint(bytes, sourceAt, addressSize, sourcePort),
    ipEndpoint(bytes, destinationAt, addressSize, destinationPort),
  );
}
