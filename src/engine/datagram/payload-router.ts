import { codecOf } from "../../schema/codec.js";
import type { Protocol } from "../../schema/model.js";
import type { Message } from "../events.js";
import type { LinkDissector } from "../link/dissector.js";
import type { Conversation } from "./conversations.js";
import { type Datagram, type DatagramContext, messageIn } from "./datagram.js";

export const swapBytes = (socket: number): number => ((socket & 0xff) << 8) | (socket >> 8);

/** Finds the protocol of UDP or IPX payloads, and hands them to it. */
export class PayloadRouter {
  private readonly expected = new Map<number, Protocol>();

  constructor(
    transport: "udp" | "ipx",
    private readonly context: DatagramContext,
    private readonly links: LinkDissector,
  ) {
    const { protocol: link } = links.layout.codec;
    // A DOS program that forgets to swap the socket's bytes is still worth reading.
    if (transport === "ipx") for (const socket of link.schema.on.ipx ?? []) this.expected.set(swapBytes(socket), link);
    for (const protocol of context.protocols.toReversed()) {
      for (const port of protocol.schema.on[transport] ?? []) this.expected.set(port, protocol);
    }
  }

  /** The protocol that a conversation's first datagram shows, if any. */
  recognise(datagram: Datagram, sourcePort: number, destinationPort: number): Protocol | undefined {
    for (const protocol of [this.expected.get(destinationPort), this.expected.get(sourcePort)]) {
      if (protocol && this.fits(protocol, datagram)) return protocol;
    }
    if (!this.links.completesHandshake(datagram, destinationPort)) return undefined;
    // The host's port serves its other clients too.
    const { protocol } = this.links.layout.codec;
    if (!this.expected.has(sourcePort)) this.expected.set(sourcePort, protocol);
    return protocol;
  }

  /** A datagram that `recognise` refused, but that an answer could show to be netchan's. */
  mayBeRequest(datagram: Datagram): boolean {
    return this.links.layout.flawlessType(datagram) === this.links.layout.request;
  }

  holdRequest(conversation: Conversation, side: number, datagram: Datagram, otherwise?: Message): void {
    this.links.tentativeRequest(conversation, side, datagram, otherwise);
  }

  deliver(protocol: Protocol, conversation: Conversation, side: number, datagram: Datagram): void {
    if (protocol.record) {
      this.links.packet(conversation, side, datagram);
      return;
    }
    const codec = codecOf(protocol);
    const { bytes, end } = datagram;
    // With a length field, a datagram can hold several messages.
    for (let { start } = datagram; ; ) {
      const length = protocol.length && codec.isValid(bytes, start, end) ? codec.lengthAt(bytes, start) : 0;
      const stop = length >= Math.max(1, codec.headerSize) ? Math.min(end, start + length) : end;
      const message = messageIn(
        start === datagram.start ? datagram : { ...datagram, start },
        codec,
        conversation.flows[side],
        stop,
      );
      if (start + length > end)
        message.malformed ??= `it claims ${length} bytes, but its packet has only ${end - start} left`;
      this.context.emit(message);
      if (stop === end) return;
      start = stop;
    }
  }

  private fits(protocol: Protocol, datagram: Datagram): boolean {
    if (protocol.record) return this.links.layout.flawlessType(datagram) !== undefined;
    const { bytes, start, end, missing } = datagram;
    const codec = codecOf(protocol);
    if (!codec.isValid(bytes, start, end)) return false;
    return !protocol.signatures.length || codec.lengthAt(bytes, start) === end + missing - start;
  }
}
