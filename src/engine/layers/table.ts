import { codecOf, signatureOf } from "../../schema/codec.js";
import { type MessageType, NO_CONTEXT, type Protocol } from "../../schema/model.js";
import type { Links } from "../link/links.js";
import type { Datagram } from "./datagram.js";
import { FLAWLESS, fitOf, SOUND } from "./fit.js";

const NONE: readonly Protocol[] = [];

/** The protocols that ride under one name, such as "udp", by the keys that they are bound to. */
export class Table {
  private readonly bound = new Map<number, readonly Protocol[]>();
  /** Keys at which a protocol has been found by its content. It serves its other clients there too. */
  private readonly learnt = new Map<number, Protocol>();
  private readonly withSignatures: readonly Protocol[];
  /** Those that only a whole handshake can show. */
  private readonly withHandshakes: readonly Protocol[];

  constructor(
    private readonly name: string,
    protocols: readonly Protocol[],
    private readonly links: Links,
  ) {
    const riders = protocols.filter(({ schema }) => Object.hasOwn(schema.on, name));
    for (const protocol of riders) {
      for (const key of protocol.schema.on[name] ?? []) this.bound.set(key, [...this.boundTo(key), protocol]);
    }
    const detectable = riders.filter(({ schema }) => schema.detect);
    this.withSignatures = detectable.filter(({ schema }) => schema.signatures);
    this.withHandshakes = detectable.filter(({ schema }) => schema.connection && !schema.signatures);
  }

  boundTo(key: number): readonly Protocol[] {
    return this.bound.get(key) ?? NONE;
  }

  /** Whether the receiver's key or the sender's marks the server: 0 or 1 for the sender's role, if just one does. */
  senderBy({ schema }: Protocol, to: number, from: number | undefined): number | undefined {
    // A single key, such as a channel, is the same in both directions.
    if (from === undefined) return undefined;
    const [isToServer, isFromServer] = [to, from].map((key) => schema.on[this.name]?.includes(key));
    return isToServer === isFromServer ? undefined : Number(isFromServer);
  }

  /** The protocol that a datagram shows, if any. `keys` start with the receiver's and the sender's. */
  recognise(datagram: Datagram, keys: readonly number[]): Protocol | undefined {
    for (const key of keys) {
      for (const protocol of this.boundTo(key)) if (isWelcome(protocol, datagram)) return protocol;
    }
    for (const protocol of this.withSignatures) {
      if (hasSignature(protocol, datagram) && fitOf(protocol, datagram) >= SOUND) return this.learn(protocol, keys[0]);
    }
    for (const protocol of this.withHandshakes) {
      if (this.links.answersRequest(protocol, datagram, keys[0]) && fitOf(protocol, datagram) === FLAWLESS)
        return this.learn(protocol, keys[1]);
    }
    for (const key of keys) {
      const protocol = this.learnt.get(key);
      if (protocol && fitOf(protocol, datagram) === FLAWLESS) return protocol;
    }
    return undefined;
  }

  /** For a datagram that `recognise` refused: the request that an answer could yet show it to be. */
  possibleRequest(datagram: Datagram): MessageType | undefined {
    for (const protocol of this.withHandshakes) {
      const type = codecOf(protocol).identify(datagram.bytes, datagram.start, datagram.end);
      if (type.handshake === "request" && fitOf(protocol, datagram) === FLAWLESS) return type;
    }
    return undefined;
  }

  private learn(protocol: Protocol, key: number | undefined): Protocol {
    // A tunnel shows itself in every packet, so a key would add only false finds.
    if (key !== undefined && !protocol.schema.addressing && this.learnt.size < 0x10000) this.learnt.set(key, protocol);
    return protocol;
  }
}

function hasSignature(protocol: Protocol, { bytes, start, end, missing }: Datagram): boolean {
  // A signature can ask for the size on the wire, but must find the header in the capture.
  return end - start >= protocol.headerSize && signatureOf(protocol)(bytes, start, end + missing, NO_CONTEXT);
}

/** Whether a protocol takes a datagram on a key that it is bound to. */
function isWelcome(protocol: Protocol, datagram: Datagram): boolean {
  if (protocol.schema.detect) return fitOf(protocol, datagram) >= (hasSignature(protocol, datagram) ? SOUND : FLAWLESS);
  return codecOf(protocol).isValid(datagram.bytes, datagram.start, datagram.end);
}
