import type { Message } from "../../engine/events.js";
import { encoderOf, encodeTransfer } from "../../schema/encoder.js";
import {
  type Fields,
  type MessageType,
  messageType,
  type Protocol,
  type TransferType,
  unknownType,
} from "../../schema/model.js";
import { protocolNamed } from "../protocols.js";

/** The real rate is not recorded. This is a classic Mac's. */
const TICKS_PER_SECOND = 60;

const stamp = (now: number): Fields => ({ timeStamp: Math.floor(now * TICKS_PER_SECOND) >>> 0 });

/** What the stand-in console and pod send, from the schema in use. */
export class L4Messages {
  readonly protocol: Protocol;
  readonly query: MessageType;
  readonly response: MessageType;
  readonly egg: TransferType;
  /** The acknowledgement's own type, if a user's schema has pinned it. */
  readonly pinnedAcknowledgement: MessageType | undefined;

  constructor(protocols?: readonly Protocol[]) {
    this.protocol = protocolNamed("l4", protocols);
    this.query = messageType(this.protocol, "StateQuery");
    this.response = messageType(this.protocol, "StateResponse");
    [this.egg] = this.protocol.transfers;
    const name = this.egg.schema.acknowledgement?.name;
    this.pinnedAcknowledgement = this.protocol.messages.find((type) => type.name === name);
  }

  encode(type: MessageType, now: number, values: Fields = {}): Uint8Array {
    return encoderOf(type)({ ...stamp(now), ...values });
  }

  eggChunks(egg: Uint8Array, now: number, header: Fields = {}): Generator<Uint8Array> {
    return encodeTransfer(this.egg, egg, { ...stamp(now), ...header });
  }

  acknowledgement(now: number): Uint8Array {
    const { match, guess } = this.egg.schema.acknowledgement ?? {};
    return this.pinnedAcknowledgement
      ? this.encode(this.pinnedAcknowledgement, now)
      : this.encode(unknownType(this.protocol), now, { ...guess, ...match });
  }

  isAcknowledgement({ type, inferred }: Message): boolean {
    return type.isUnknown ? inferred !== undefined : type === this.pinnedAcknowledgement;
  }
}
