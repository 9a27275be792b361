import { type Endpoint, formatMac } from "../../net/address.js";
import type { Packet } from "../../net/packet.js";
import { type Codec, codecOf, type FieldReader, readerOf } from "../../schema/codec.js";
import { type Field, fieldAt, type MessageType, type Protocol } from "../../schema/model.js";
import type { AddressingSchema } from "../../schema/types.js";
import { counted, Flow, type Message } from "../events.js";
import { type Conversation, Conversations } from "./conversations.js";
import { type Datagram, type DatagramContext, messageIn } from "./datagram.js";
import type { PayloadRouter } from "./payload-router.js";

/** Where one of the header's two addresses lies. */
class AddressLayout {
  readonly field: Field;
  readonly socket: FieldReader;
  private readonly network: FieldReader;
  private readonly nodeAt: number;

  constructor({ header }: Protocol, { network, node, socket }: AddressingSchema, name: string) {
    this.field = fieldAt(header, name);
    this.socket = readerOf(header, `${name}.${socket}`);
    this.network = readerOf(header, `${name}.${network}`);
    this.nodeAt = fieldAt(header, `${name}.${node}`).offset as number;
  }

  /** Written as tcpdump does, but without network 0: `c0:a8:4d:03:9d:47.6000`. */
  endpoint(bytes: Uint8Array, start: number): Endpoint {
    const [network, port] = [this.network(bytes, start), this.socket(bytes, start)];
    const host = formatMac(bytes, start + this.nodeAt);
    return {
      host,
      port,
      text: `${network ? `${network.toString(16)}.` : ""}${host}.${port.toString(16).padStart(4, "0")}`,
    };
  }
}

/** Reads IPX packets, each once however many hops it is seen at. */
export class IpxDissector {
  readonly codec: Codec;
  private readonly conversations = new Conversations();
  private readonly source: AddressLayout;
  private readonly destination: AddressLayout;
  /** Messages between a client and the relay itself, whose IPX addresses are not yet those of anybody. */
  private readonly registrations: readonly MessageType[];

  constructor(
    protocol: Protocol,
    private readonly context: DatagramContext,
    private readonly payloads: PayloadRouter,
  ) {
    const addressing = protocol.schema.addressing as AddressingSchema;
    this.codec = codecOf(protocol);
    this.source = new AddressLayout(protocol, addressing, addressing.source);
    this.destination = new AddressLayout(protocol, addressing, addressing.destination);
    const { messages } = protocol;
    this.registrations = messages.filter(
      ({ name, schema }) => schema.response || messages.some((each) => each.schema.response === name),
    );
  }

  /** `tunnel` is the UDP conversation that the packet came in, on its side `tunnelSide`. */
  packet(packet: Packet, tunnel?: Conversation, tunnelSide = 0): void {
    const { codec, context } = this;
    const { frame: moment, bytes, start } = packet;
    const hop = tunnel?.flows[tunnelSide];
    const payloadAt = start + codec.headerSize;
    if (packet.end < payloadAt) {
      if (hop) context.emit(this.whole(packet, hop, undefined, undefined, codec.unknown));
      return;
    }
    const type = codec.identify(bytes, start, packet.end);
    const length = codec.lengthAt(bytes, start);
    // Ethernet pads; DOSBox-X appends to a registration.
    if (length >= codec.headerSize && start + length <= packet.end && (type.isUnknown || !tunnel)) {
      packet.end = start + length;
      packet.missing = 0;
    }

    const isForRelay = tunnel && !type.isUnknown && this.registrations.includes(type);
    const conversation = isForRelay ? tunnel : this.conversationOf(packet);
    const side = isForRelay ? tunnelSide : this.conversations.key.side;
    const flow = conversation.flows[side];
    // A router changes the hop count, which lies before the addresses.
    const repeat = conversation.copies[side].isCopy(packet, start + (this.destination.field.offset as number), hop)
      ? "copy"
      : undefined;
    const carrier = { type, bytes, start, end: payloadAt, outer: undefined };
    context.taps.ipx?.(carrier, flow, hop, moment, repeat !== undefined, tunnel ? undefined : packet.framing);
    if (repeat && !context.showsRepeats) return;

    if (type.isUnknown) {
      const { payloads } = this;
      const datagram: Datagram = {
        moment,
        bytes,
        start: payloadAt,
        end: packet.end,
        missing: packet.missing,
        carrier,
        hop,
        repeat,
      };
      conversation.protocol ??= payloads.recognise(datagram, flow.src.port, flow.dst.port);
      if (conversation.protocol) payloads.deliver(conversation.protocol, conversation, side, datagram);
      else if (payloads.mayBeRequest(datagram))
        payloads.holdRequest(conversation, side, datagram, this.whole(packet, flow, hop, repeat, type));
      else context.emit(this.whole(packet, flow, hop, repeat, type));
    } else context.emit(this.whole(packet, flow, hop, repeat, type));
  }

  private whole(
    { frame: moment, bytes, start, end, missing }: Packet,
    flow: Flow,
    hop: Flow | undefined,
    repeat: Message["repeat"],
    type: MessageType,
  ): Message {
    const message = messageIn(
      { moment, bytes, start, end, missing, carrier: undefined, hop, repeat },
      this.codec,
      flow,
      end,
      type,
    );
    const length = message.malformed ? 0 : this.codec.lengthAt(bytes, start);
    if (length > end - start) message.malformed = `it claims ${counted(length, "byte")}, but has ${end - start}`;
    return message;
  }

  private conversationOf({ frame, bytes, view, start }: Packet): Conversation {
    const { conversations, source, destination } = this;
    const [sourceAt, destinationAt] = [
      start + (source.field.offset as number),
      start + (destination.field.offset as number),
    ];
    conversations.key.load(view, sourceAt, destinationAt, source.field.width as number, 0, 0);
    return (
      conversations.find(frame.frame) ??
      conversations.open(
        new Flow("ipx", source.endpoint(bytes, start), destination.endpoint(bytes, start)),
        frame.frame,
      )
    );
  }
}
